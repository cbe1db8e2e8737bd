"""Each key's default, and what the presets share. `formats/keys.py` says what the keys mean."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict, FieldReference

from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.errors import InputError
from rgbt_jax.formats.keys import keys_of
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.tasks.kinds import TASKS
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.training.optimizers import Recipe

IMAGENET_VGG16, IMAGENET_VGG19 = "timm/vgg16.tv_in1k", "timm/vgg19.tv_in1k"

# For the keys that are no field of a class.
_DEFAULTS = {
    "seed": 0,
    "dtype": "auto",
    "parallel": "jit",
    "accumulate": 1,
    "init_from": "",
    "imagenet": "",
    "log_every": 50,
    "checkpoint_every": 500,
    "eval_every": 0,
    "data.name": "folder",
    "data.root": "",
    "data.data_dir": "",
    "data.classes": ("person",),
    "data.rgb_folder": "",
    "data.aux_folder": "",
    "data.holdout": "balanced",
    "data.folds": 0,
    "data.fold": -1,
    "data.rig": "",
    "data.train_frames": "",
    "data.short_side": 0,
    "data.batch_size": 1,
}

# Dotted keys with their values, or a function that changes the config.
Variant = dict[str, Any] | Callable[[ConfigDict], None]


def base_config(task: str) -> ConfigDict:
    """The network's fields go under `model`, and the task's under the task's name."""
    keys, kind = keys_of(task), TASKS[task]
    sections = {
        "model": kind.PREDICTOR.NETWORK,
        task: kind,
        "data.augment": Augmentation,
        "data.generated": Scenes,
        "masking": Pretraining,
        "pretrain": Recipe,
        "train": Recipe,
    }
    defaults = {
        f"{section}.{field.name}": field.default
        for section, cls in sections.items()
        for field in dataclasses.fields(cls)
    }
    defaults |= _DEFAULTS | {"task": task}
    return as_config({key: defaults[key] for key in keys})


def as_config(settings: Mapping[str, Any]) -> ConfigDict:
    """From dotted keys."""
    # The fusion is a name or a module class.
    fusion = FieldReference(settings["model.fusion"], field_type=object)
    return ConfigDict(traverse_util.unflatten_dict({**settings, "model.fusion": fusion}, sep=".")).lock()


def use_quick_recipe(config: ConfigDict) -> None:
    """The optimiser of the small presets, for both stages."""
    for recipe in (config.pretrain, config.train):
        recipe.update(
            optimizer="adamw", learning_rate=1e-3, weight_decay=0.05, schedule="cosine", warmup=0.05
        )
        recipe.clip_norm = 1.0


def use_tuned_augmentation(config: ConfigDict) -> None:
    config.data.augment.update(scale=(0.7, 1.4), flip=0.5, gain=1.4, drop_rgb=0.15, drop_aux=0.1)


def use_tuned_recipe(config: ConfigDict) -> None:
    """What won for the small presets, at a benchmark's size. It replaces pretraining with ImageNet."""
    use_tuned_augmentation(config)
    use_quick_recipe(config)
    config.train.update(optimizer="muon", learning_rate=2e-4, steps=config.train.steps // 2)
    config.imagenet = IMAGENET_VGG16
    config.pretrain.steps = 0


def apply_variant(config: ConfigDict, variant: str, variants: Mapping[str, Variant]) -> ConfigDict:
    """Applies each of the comma-separated names in `variant`, with `tuned` last: it builds on the rest."""
    for name in sorted(filter(None, variant.split(",")), key=lambda name: name == "tuned"):
        if name not in variants:
            raise InputError(f"This config has no variant {name!r}. It has: {', '.join(variants) or 'none'}.")
        if callable(change := variants[name]):
            change(config)
        else:
            config.update_from_flattened_dict(change)
    return config
