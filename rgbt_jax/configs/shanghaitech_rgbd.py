"""ShanghaiTechRGBD with the paper's recipe. The default is its best row, CSRNet+MAT+SSP."""

from ml_collections import ConfigDict

from rgbt_jax.configs.base import apply_variant
from rgbt_jax.configs.counting import BENCHMARK_VARIANTS, TABLE_ROWS, counting_config

_PASS = 1193


def get_config(variant: str = "") -> ConfigDict:
    config = counting_config()
    config.update_from_flattened_dict(TABLE_ROWS["csrnet_mat_ssp"])
    config.data.name = "shanghaitech_rgbd"
    config.counting.published_protocol = True
    # From 0.5 to 0.8 of each side of a 1920x1080 frame.
    config.data.augment.update(crop=(864, 1536), smallest_crop=0.625, flip=0.2)
    config.pretrain.steps = 100 * _PASS
    config.train.update(steps=400 * 4 * _PASS, weight_decay=5e-4)
    config.eval_every, config.checkpoint_every = 4 * _PASS, _PASS
    return apply_variant(config, variant, BENCHMARK_VARIANTS)
