"""Counting on your own folder, sized for a laptop. `vgg` is the paper's model, and `full` has its size."""

from ml_collections import ConfigDict

from rgbt_jax.configs.base import IMAGENET_VGG16, use_tuned_augmentation
from rgbt_jax.configs.centres import own_config
from rgbt_jax.configs.counting import small_counting_config

_FULL = {
    "model.width": 0.7,
    "model.fusion_dim": 128,
    "model.fusion_heads": 4,
    "data.batch_size": 16,
    "data.augment.crop": (256, 256),
    "pretrain.steps": 5000,
    "train.steps": 20000,
    "train.learning_rate": 2e-4,
}


def get_config(variant: str = "") -> ConfigDict:
    return own_config("centre_counting", variant, _vgg_config, {"full": _FULL})


def _vgg_config() -> ConfigDict:
    config = small_counting_config()
    config.imagenet = IMAGENET_VGG16
    config.data.batch_size = 4
    config.data.augment.update(crop=(128, 128), near_people=0.8)
    use_tuned_augmentation(config)
    config.counting.update(sigma_bounds=(4.0, 4.0), calibrate_scale=True, floor=0.002)
    config.pretrain.learning_rate = 1e-4
    config.train.update(steps=4200, optimizer="muon", learning_rate=4e-4)
    return config
