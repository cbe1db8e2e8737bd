"""Every key that a config has, with its default. A preset changes what it needs."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from ml_collections import ConfigDict, FieldReference

from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.errors import InputError
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.training.optimizers import Recipe

IMAGENET_VGG16, IMAGENET_VGG19 = "timm/vgg16.tv_in1k", "timm/vgg19.tv_in1k"

# Dotted keys with their values, or a function that changes the config.
Variant = dict[str, Any] | Callable[[ConfigDict], None]


def base_config(task: str, model: dict[str, Any], settings: dict[str, Any]) -> ConfigDict:
    """`model` holds the network's fields, and `settings` the task's, which go under the task's name."""
    return ConfigDict(
        {
            "task": task,  # "counting" or "detection"
            "seed": 0,
            "dtype": "auto",  # float32 on a CPU, bfloat16 elsewhere
            "parallel": "jit",  # or "pmap"
            "accumulate": 1,  # parts that each device splits its share of a batch into, to save memory
            "init_from": "",  # a model file or run folder to start from; it replaces pretraining
            "imagenet": "",  # VGG weights: a Hugging Face repository or a .safetensors file
            "log_every": 50,
            "checkpoint_every": 500,
            "eval_every": 0,  # steps between validations; there is always one at the end
            "data": {
                "name": "folder",  # a benchmark's name, "folder" or "generated"
                "root": "",
                "data_dir": "",  # where TFDS keeps its builds
                "classes": ("person",),
                "rig": "",
                "train_frames": "",  # for KAIST: a file that lists the frames to train on
                "batch_size": 1,  # over all devices
                "augment": dataclasses.asdict(Augmentation()),
                "generated": dataclasses.asdict(Scenes()),
            },
            # The fusion is a name or a module class.
            "model": model | {"fusion": FieldReference(model["fusion"], field_type=object)},
            task: settings,
            "masking": {"rectangles": (4, 12), "rectangle_sides": (0.1, 0.3)},
            "pretrain": dataclasses.asdict(Recipe()),
            "train": dataclasses.asdict(Recipe()),
        }
    ).lock()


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
    config.imagenet = IMAGENET_VGG19 if config.model.get("backbone") == "bl" else IMAGENET_VGG16
    config.pretrain.steps = 0
    if config.task == "counting":
        config.counting.calibrate_scale = True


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
