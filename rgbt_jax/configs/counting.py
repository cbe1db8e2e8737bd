"""What the counting presets share."""

from typing import Any

from ml_collections import ConfigDict

from rgbt_jax.configs.base import IMAGENET_VGG19, Variant, base_config, use_quick_recipe, use_tuned_recipe

_HEADS: dict[str, dict[str, Any]] = {
    "bl": {"model.output": "absolute", "model.density_unit": 1.0, "counting.objective": "bayesian"},
    "csrnet": {"model.output": "linear", "model.density_unit": 0.1, "counting.objective": "squared_error"},
}
# One stream keeps the original network's full width.
_ROWS: dict[str, dict[str, Any]] = {
    "rgb": {"model.fusion": "rgb", "model.width": 1.0, "pretrain.steps": 0},
    "aux": {"model.fusion": "aux", "model.width": 1.0, "pretrain.steps": 0},
    "early": {"model.fusion": "early", "model.width": 1.0, "pretrain.steps": 0},
    "late": {"model.fusion": "late", "pretrain.steps": 0},
    "mat": {"pretrain.steps": 0},
    "mat_ssp": {},
}
# The rows of the paper's Table 2, such as "csrnet_mat", and each camera alone.
TABLE_ROWS = {
    f"{backbone}_{row}": {"model.backbone": backbone} | head | changes
    for backbone, head in _HEADS.items()
    for row, changes in _ROWS.items()
}


def _use_tuned_recipe(config: ConfigDict) -> None:
    use_tuned_recipe(config)
    config.counting.calibrate_scale = True
    if config.model.backbone == "bl":
        config.imagenet = IMAGENET_VGG19


BENCHMARK_VARIANTS: dict[str, Variant] = {**TABLE_ROWS, "tuned": _use_tuned_recipe}


def counting_config() -> ConfigDict:
    """BL+MAT, with the paper's optimiser and no number of steps."""
    config = base_config("counting")
    config.train.learning_rate = 1e-5
    return config


def small_counting_config() -> ConfigDict:
    """A quarter-width CSRNet+MAT, with a recipe that learns in minutes."""
    config = counting_config()
    config.update_from_flattened_dict(TABLE_ROWS["csrnet_mat_ssp"])
    config.model.update(width=0.25, fusion_dim=32, fusion_heads=2, dropout=0.0, output="rectified")
    use_quick_recipe(config)
    config.data.augment.flip = 0.5
    return config
