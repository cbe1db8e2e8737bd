"""Convolution and pooling at a stride of 2, for even sides.

They are written with reshapes, because on a CPU the gradients of XLA's strided operations are very slow.
"""

import functools

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from rgbt_jax.ops.convolution import plain_convolution
from rgbt_jax.structures import FeatureMap

Kernel = Float[Array, "size size inputs outputs"]
_LAYOUT = "NHWC", "HWIO", "NHWC"


def halving_conv(x: FeatureMap, kernel: Kernel) -> FeatureMap:
    """Padded with zeros, as PyTorch's is with a padding of half the kernel."""
    return _strided(x, kernel) if plain_convolution.value else _with_quick_gradient(x, kernel)


def _filtered(patches: FeatureMap, kernel: Kernel) -> FeatureMap:
    product = patches.reshape(-1, patches.shape[-1]) @ kernel.reshape(-1, kernel.shape[-1])
    return product.reshape(*patches.shape[:3], -1)


def _strided(x: FeatureMap, kernel: Kernel) -> FeatureMap:
    return lax.conv_general_dilated(
        x, kernel, (2, 2), [(len(kernel) // 2,) * 2] * 2, dimension_numbers=_LAYOUT
    )


_with_quick_gradient = jax.custom_jvp(_strided)


@_with_quick_gradient.defjvp
def _by_patches(inputs: tuple[FeatureMap, Kernel], tangents: tuple) -> tuple[FeatureMap, FeatureMap]:
    """The same as a matrix product."""
    if len(inputs[1]) <= 3:
        return jax.jvp(_small, inputs, tangents)
    return _strided(*inputs), jax.jvp(_large, inputs, tangents)[1]


def _small(x: FeatureMap, kernel: Kernel) -> FeatureMap:
    taps = slice(1 - len(kernel) // 2, 2 + len(kernel) // 2)
    patches = jnp.concatenate([tap for row in _taps(x, 1)[taps] for tap in _taps(row, 2)[taps]], -1)
    return _filtered(patches, kernel)


def _large(x: FeatureMap, kernel: Kernel) -> FeatureMap:
    picks = jnp.eye(kernel[..., 0].size, dtype=x.dtype).reshape(*kernel.shape[:3], -1)
    return _filtered(_strided(x, picks), kernel)


def halving_pool(x: FeatureMap) -> FeatureMap:
    """The maximum of 3x3 values that are not negative."""
    if plain_convolution.value:
        return lax.reduce_window(
            x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0))
        )
    for axis in (1, 2):
        # Without the barrier XLA recomputes the first pass in the second.
        x = lax.optimization_barrier(functools.reduce(jnp.maximum, _taps(x, axis)))
    return x


def _taps(x: FeatureMap, axis: int) -> list[FeatureMap]:
    """Along an axis: the values before, at and after each even place."""
    even, odd = jnp.unstack(x.reshape(*x.shape[:axis], -1, 2, *x.shape[axis + 1 :]), axis=axis + 1)
    # XLA would turn constant zeros into padding, and does not vectorise a loop that reads that.
    first, rest = (lax.slice_in_dim(odd, 0, stop, axis=axis) for stop in (1, -1))
    return [jnp.concatenate([0 * first, rest], axis), even, odd]
