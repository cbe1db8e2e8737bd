"""Layers shared by every network."""

from collections.abc import Callable

import jax.numpy as jnp
from flax import linen as nn
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from rgbt_jax.ops.compilation import stored_dtype
from rgbt_jax.ops.convolution import conv3x3, plain_convolution
from rgbt_jax.structures import FeatureMap, PixelMask

# Untruncated: the truncated form takes several times as long to compile.
he_normal = nn.initializers.variance_scaling(2.0, "fan_in", "normal")


def narrowed(channels: int, width: float) -> int:
    """Scales a layer's width to the nearest multiple of 16, which vector units and tensor cores need."""
    return max(16, round(channels * width / 16) * 16)


def without_padding(x: FeatureMap, valid: PixelMask) -> FeatureMap:
    return jnp.where(valid[..., None], x, 0)


class Conv3x3(nn.Module):
    """Convolution, bias and ReLU. Padding stays zero, so that it acts like the image's edge."""

    features: int
    dilation: int = 1
    kernel_init: Callable = he_normal
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: FeatureMap, valid: PixelMask) -> FeatureMap:
        kernel = self.param("kernel", self.kernel_init, (3, 3, x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        return conv3x3(x, kernel, bias, valid, self.dilation, dtype=self.dtype)


def _product(a: Array, b: Array, axes: lax.DotDimensionNumbers, precision: lax.PrecisionLike) -> Array:
    """Unless it is told to sum in float32, XLA on a CPU widens bfloat16 first, and so gains nothing."""
    if a.dtype != jnp.bfloat16 or stored_dtype(a.dtype) == a.dtype:
        return lax.dot_general(a, b, axes, precision)
    return lax.dot_general(a, b, axes, lax.DotAlgorithmPreset.BF16_BF16_F32, jnp.float32)


class Dense(nn.Dense):
    """`nn.Dense` as one plain matrix product. With more axes, XLA's gradient first copies a transpose."""

    kernel_init: Callable = nn.initializers.variance_scaling(1.0, "fan_in", "normal")
    dot_general: Callable = _product

    def __call__(self, x: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        if plain_convolution.value:
            return super().__call__(x)
        return super().__call__(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:-1], self.features)
