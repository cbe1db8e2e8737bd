"""Counting on your own pairs, sized for a laptop. Add :vgg for the paper's model, or :full for its size.

python main.py --config=configs/own_count.py --config.data.root=DIR
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import own_count


def get_config(variant: str = "") -> ConfigDict:
    config = own_count.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
