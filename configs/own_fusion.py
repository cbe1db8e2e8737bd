"""Your own fusion block in any preset, which is named after the colon.

python main.py --config=configs/own_fusion.py:demo
python main.py --config=configs/own_fusion.py:demo_detect
"""

import jax.numpy as jnp
from flax import linen as nn
from ml_collections import ConfigDict

import rgbt_jax
from rgbt_jax.structures import FeatureMap, PixelMask


class GatedExchange(nn.Module):
    """Adds to each camera what the other sees, as far as a gate that reads the whole image allows."""

    @nn.compact
    def __call__(
        self, rgb: FeatureMap, aux: FeatureMap, valid: PixelMask, train: bool
    ) -> tuple[FeatureMap, FeatureMap]:
        channels = rgb.shape[-1]
        # Padding must not count, or an image's answer would depend on the others in its batch.
        scene = jnp.concatenate([rgb, aux], -1).mean((1, 2), keepdims=True, where=valid[..., None])

        def lent(features: FeatureMap) -> FeatureMap:
            gate = nn.sigmoid(nn.Dense(channels, dtype=rgb.dtype)(scene))
            # From zero, so that the block starts as the identity and pretrained layers keep their meaning.
            return gate * nn.Dense(channels, kernel_init=nn.initializers.zeros, dtype=rgb.dtype)(features)

        return rgb + lent(aux), aux + lent(rgb)


def get_config(variant: str = "demo") -> ConfigDict:
    config = rgbt_jax.get_config(variant.replace(",", ":", 1))  # "own_count,full" is own_count:full
    config.model.fusion = GatedExchange
    return config
