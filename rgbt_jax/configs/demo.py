"""Counting on generated scenes, with no download. `vgg` is the paper's model, with its pretraining."""

from ml_collections import ConfigDict

from rgbt_jax.configs.centres import demo_config
from rgbt_jax.configs.counting import small_counting_config


def get_config(variant: str = "") -> ConfigDict:
    return demo_config("centre_counting", variant, _vgg_config, {})


def _vgg_config() -> ConfigDict:
    config = small_counting_config()
    config.model.width = 0.125
    config.data.update(name="generated", batch_size=4)
    config.data.augment.crop = (96, 96)
    config.counting.sigma_bounds = (3.0, 6.0)
    config.pretrain.steps = 150
    config.train.steps = 900
    config.eval_every = 300
    return config
