"""What the presets for a user's own data share."""

from collections.abc import Callable, Mapping

from ml_collections import ConfigDict

from rgbt_jax.configs.base import Variant, apply_variant, base_config, use_quick_recipe

IMAGENET_RESNET18 = "timm/resnet18.tv_in1k"


def own_config(
    task: str, variant: str, vgg: Callable[[], ConfigDict], variants: Mapping[str, Variant]
) -> ConfigDict:
    """The centre network. Any variant names one of the papers' models, and changes the `vgg` config."""
    if variant:
        return apply_variant(vgg(), variant, {"vgg": {}, **variants})
    config = base_config(task)
    config.imagenet = IMAGENET_RESNET18
    config.data.batch_size = 8
    config.data.augment.update(
        crop=(160, 160), near_people=0.75, near_clutter=0.3, scale=(0.6, 1.7), stretch=1.15
    )
    config.data.augment.update(
        flip=0.5, gain=1.4, gamma=1.5, drop_rgb=0.1, drop_aux=0.15, drop_aux_in_dark=0.25
    )
    use_quick_recipe(config)
    config.train.update(steps=5000, optimizer="muon", learning_rate=1.2e-3)
    config.eval_every = 1000
    return config


def demo_config(
    task: str, variant: str, vgg: Callable[[], ConfigDict], variants: Mapping[str, Variant]
) -> ConfigDict:
    """The same at half the width, from random weights, on the generated scenes of the `vgg` config."""
    config = own_config(task, variant, vgg, variants)
    if not variant:
        config.update(imagenet="", eval_every=300)
        config.model.update(width=0.5, frozen_stem=False)
        config.data.update(name="generated", generated=vgg().data.generated)
        config.data.augment.update(crop=(96, 96), scale=(0.85, 1.2), near_clutter=0.0, gamma=1.0)
        config.train.update(steps=600, learning_rate=4e-3)
    return config
