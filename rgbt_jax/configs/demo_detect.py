"""Detection on generated scenes, with no download. `vgg` is the paper's model."""

from ml_collections import ConfigDict

from rgbt_jax.configs.centres import demo_config
from rgbt_jax.configs.detection import TABLE_ROWS, small_detection_config


def get_config(variant: str = "") -> ConfigDict:
    return demo_config("centre_detection", variant, _vgg_config, TABLE_ROWS)


def _vgg_config() -> ConfigDict:
    config = small_detection_config()
    config.imagenet = ""
    config.data.update(name="generated", batch_size=4)
    config.data.generated.update(people=(0, 10), heights=(28.0, 64.0))
    config.data.augment.update(crop=(96, 96), near_people=0.7)
    config.train.steps = 700
    return config
