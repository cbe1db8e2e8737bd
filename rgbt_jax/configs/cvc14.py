"""CVC-14 with the paper's model. Published detectors start from their KAIST model: set `init_from`."""

from ml_collections import ConfigDict

from rgbt_jax.configs.base import apply_variant
from rgbt_jax.configs.detection import benchmark_config, benchmark_variants

_EPOCH = 7085


def get_config(variant: str = "") -> ConfigDict:
    config = benchmark_config("cvc14", (471, 640), _EPOCH)
    # Its people are drawn narrower than KAIST's, so the anchors come from its labels.
    config.model.update(anchor_heights=(), anchor_aspect=0.0)
    return apply_variant(config, variant, benchmark_variants(_EPOCH))
