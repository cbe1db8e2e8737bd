"""What the presets for a user's own data share."""

from collections.abc import Callable, Mapping

from ml_collections import ConfigDict

from rgbt_jax.configs.base import Variant, apply_variant, base_config, use_quick_recipe

IMAGENET_RESNET18 = "timm/resnet18.a1_in1k"


def own_config(
    task: str, variant: str, vgg: Callable[[], ConfigDict], variants: Mapping[str, Variant]
) -> ConfigDict:
    """The centre network. Any variant names one of the papers' models, and changes the `vgg` config."""
    if variant:
        return apply_variant(vgg(), variant, {"vgg": {}, **variants})
    config = base_config(task)
    config.imagenet = IMAGENET_RESNET18
    config.data.batch_size = 8
    config.data.augment.update(crop=(160, 160), near_people=0.65, scale=(0.65, 1.5), flip=0.5, gain=1.4)
    config.data.augment.update(drop_rgb=0.1, drop_aux=0.1)
    use_quick_recipe(config)
    config.train.update(steps=2000, optimizer="muon", learning_rate=1.2e-3)
    config.eval_every = 500
    return config
