"""Detection on your own folder, sized for a laptop. `vgg` is the paper's model, and `full` has its size."""

from ml_collections import ConfigDict

from rgbt_jax.configs.base import use_tuned_augmentation
from rgbt_jax.configs.centres import own_config
from rgbt_jax.configs.detection import TABLE_ROWS, small_detection_config
from rgbt_jax.models.detector import Detector
from rgbt_jax.tasks.detection.training import Detection

_PAPER_MODEL = (
    "width",
    "fusion_dim",
    "fusion_heads",
    "head_dim",
    "head_heads",
    "dropout",
    "candidates",
    "proposals",
)
_PAPER_SAMPLING = ("train_candidates", "train_proposals", "roi_samples", "roi_positive_share")
_FULL = {
    **{f"model.{key}": getattr(Detector, key) for key in _PAPER_MODEL},
    **{f"detection.{key}": getattr(Detection, key) for key in _PAPER_SAMPLING},
    "data.batch_size": 4,
    "data.augment.crop": (480, 480),
    "train.steps": 10000,
    "train.learning_rate": 1e-4,
}


def get_config(variant: str = "") -> ConfigDict:
    return own_config("centre_detection", variant, _vgg_config, {"full": _FULL, **TABLE_ROWS})


def _vgg_config() -> ConfigDict:
    config = small_detection_config()
    config.data.batch_size = 4
    config.data.short_side = 480
    config.data.augment.update(crop=(192, 160), near_people=0.6)
    use_tuned_augmentation(config)
    config.train.update(steps=2500, optimizer="muon", learning_rate=6e-4)
    return config
