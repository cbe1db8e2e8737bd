"""Counting on your own pairs, in about 20 minutes on two cores. Add :full for the paper's size on a GPU.

python main.py --config=configs/own_count.py --config.data.root=DIR
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import own_count


def get_config(variant: str = "") -> ConfigDict:
    config = own_count.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
