"""RGBT-CC with the paper's recipe. The default is its best row, BL+MAT+SSP."""

from ml_collections import ConfigDict

from rgbt_jax.configs.base import apply_variant
from rgbt_jax.configs.counting import BENCHMARK_VARIANTS, counting_config

_EPOCH = 1030


def get_config(variant: str = "") -> ConfigDict:
    config = counting_config()
    config.data.name = "rgbt_cc"
    config.counting.published_protocol = True
    config.pretrain.steps = 100 * _EPOCH
    config.train.update(steps=200 * _EPOCH, weight_decay=1e-4)
    config.eval_every = config.checkpoint_every = _EPOCH
    return apply_variant(config, variant, BENCHMARK_VARIANTS)
