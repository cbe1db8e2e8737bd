"""Pedestrian detection on your own pairs and boxes.

python main.py --config=configs/own_detect.py --config.data.root=DIR         the centre network, for a laptop
python main.py --config=configs/own_detect.py:vgg --config.data.root=DIR     the paper's model, made small
python main.py --config=configs/own_detect.py:full --config.data.root=DIR    the paper's size, for a GPU
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import own_detect


def get_config(variant: str = "") -> ConfigDict:
    config = own_detect.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
