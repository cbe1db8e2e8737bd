"""What the detection presets share."""

from typing import Any

from ml_collections import ConfigDict

from rgbt_jax.configs.base import IMAGENET_VGG16, Variant, base_config, use_quick_recipe, use_tuned_recipe
from rgbt_jax.pipeline.augment import size_with_short_side

_NO_CONTENT_LOSS = {"detection.content_weight": 0.0}
_NO_MFT = {"model.head": "concatenation", **_NO_CONTENT_LOSS}
# The rows of the paper's Tables 3 and 4, but for the last of each, which is the default.
TABLE_ROWS: dict[str, dict[str, Any]] = {
    "halfway": {"model.fusion": "halfway", "model.rpns": 1, **_NO_MFT},
    "pairwise_no_content_loss": {"model.fusion": "cat_pairwise", **_NO_CONTENT_LOSS},
    "pairwise": {"model.fusion": "cat_pairwise"},
    "no_content_loss": _NO_CONTENT_LOSS,
    "one_rpn": {"model.rpns": 1, **_NO_MFT},
    "concatenation": _NO_MFT,
}


def detection_config() -> ConfigDict:
    """The paper's model and Faster R-CNN's optimiser, with no number of steps."""
    config = base_config("detection")
    config.imagenet = IMAGENET_VGG16
    config.data.augment.flip = 0.5
    # The transformers are new and VGG has no normalisation, so the first steps need warm-up and clipping.
    config.train.update(optimizer="sgd", learning_rate=1e-3, weight_decay=5e-4, schedule="step")
    config.train.update(warmup=0.01, clip_norm=35.0)
    return config


def benchmark_config(name: str, frame: tuple[int, int], epoch: int) -> ConfigDict:
    """Six epochs of whole frames at the paper's scale of 600."""
    config = detection_config()
    config.data.name = config.detection.protocol = name
    config.data.short_side = 600
    config.data.augment.crop = size_with_short_side(frame, 600)
    config.train.steps = 6 * epoch
    config.eval_every = config.checkpoint_every = epoch // 2
    return config


def benchmark_variants(epoch: int) -> dict[str, Variant]:
    """The tables' rows, `tuned`, and `ssp`: the counting paper's masked pretraining first."""
    return {**TABLE_ROWS, "ssp": {"pretrain.steps": 2 * epoch}, "tuned": use_tuned_recipe}


def small_detection_config() -> ConfigDict:
    """A quarter-width detector with anchors from the data, and a recipe that learns in minutes."""
    config = detection_config()
    config.model.update(width=0.25, fusion_dim=32, fusion_heads=2, head_dim=96, head_heads=3, dropout=0.0)
    config.model.dense_rpn = True
    config.model.update(anchor_heights=(), anchor_aspect=0.0, pair_iou=0.7, candidates=600, proposals=60)
    config.detection.update(rpn_positive_iou=0.5, train_candidates=200, train_proposals=32)
    config.detection.update(roi_samples=24, roi_positive_share=0.5, content_weight=1e-4)
    use_quick_recipe(config)
    return config
