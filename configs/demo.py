"""Counting on generated scenes, in a minute or two.

python main.py --config=configs/demo.py
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import demo


def get_config(variant: str = "") -> ConfigDict:
    config = demo.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
