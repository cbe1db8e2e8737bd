"""Between feature maps and sequences of flattened square patches, row by row."""

import einops
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rgbt_jax.structures import FeatureMap, PixelMask

Tokens = Float[Array, "batch tokens dim"]
TokenMask = Bool[Array, "batch tokens"]


def to_patches(x: FeatureMap, patch: int) -> Tokens:
    """Pads with zeros where the map does not divide."""
    _, height, width, _ = x.shape
    x = jnp.pad(x, ((0, 0), (0, -height % patch), (0, -width % patch), (0, 0)))
    return einops.rearrange(x, "b (h i) (w j) c -> b (h w) (i j c)", i=patch, j=patch)


def from_patches(tokens: Tokens, patch: int, height: int, width: int) -> FeatureMap:
    rows = -(-height // patch)
    x = einops.rearrange(tokens, "b (h w) (i j c) -> b (h i) (w j) c", h=rows, i=patch, j=patch)
    return x[:, :height, :width]


def valid_patches(valid: PixelMask, patch: int) -> TokenMask:
    """Padding lies at the bottom and right, so a patch holds image if its first pixel does."""
    return valid[:, ::patch, ::patch].reshape(len(valid), -1)
