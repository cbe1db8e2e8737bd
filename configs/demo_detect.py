"""Pedestrian detection on generated scenes, with no download.

python main.py --config=configs/demo_detect.py
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import demo_detect


def get_config(variant: str = "") -> ConfigDict:
    config = demo_detect.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
