"""Winograd's convolution (Lavin and Gray, 2016). With 4x4 tiles it needs a quarter of the multiplications.

Each input tile d and kernel g give an output tile A'[(G g G') * (B' d B)]A. Summed over input channels, the
middle product is one batched matrix product, which XLA runs far better than a convolution.
"""

import functools

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from rgbt_jax.ops.winograd_transforms import Spectrum, Tiling, join
from rgbt_jax.structures import FeatureMap, PixelMask

Kernel = Float[Array, "3 3 inputs outputs"]
Bias = Float[Array, " outputs"]
Weights = Float[Array, "frequencies inputs outputs"]

# Without a gradient, a map of more values than the first goes in bands of about the second.
_LARGEST_WHOLE, _BAND = 2**22, 2**21

_product = functools.partial(jnp.einsum, preferred_element_type=jnp.float32)


def _transformed(tiling: Tiling, kernel: Kernel) -> Weights:
    return (tiling.kernel @ kernel.reshape(9, -1)).astype(tiling.dtype).reshape(-1, *kernel.shape[2:])


def _convolve(
    tiling: Tiling, relu: bool, x: FeatureMap, weights: Weights, bias: Bias, valid: PixelMask
) -> tuple[FeatureMap, Spectrum]:
    spectrum = tiling.to_spectrum(tiling.input, tiling.split(x, 1))
    rows = tiling.to_rows(tiling.output, _product("pti,pio->pto", spectrum, weights), x.shape)
    # Bias, ReLU and mask ride on the last pass, which saves one over the whole map.
    masks = tiling.split(valid[..., None], 1)
    rows = [jnp.maximum(row + bias, 0) if relu else row + bias for row in rows]
    rows = [jnp.where(mask, row, 0) for row, mask in zip(rows, masks, strict=True)]
    return join(rows, 1), spectrum


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _whole_tiles(
    tiling: Tiling, relu: bool, x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask
) -> FeatureMap:
    """The spectra are several times the map's size, so prediction holds only a band of them at a time."""
    kernel += 0 * x[0, 0, 0, 0]  # Or XLA would transform all layers' weights at the start, and hold them.
    weights, height, values = _transformed(tiling, kernel), x.shape[1], valid.size * max(kernel.shape[2:])
    rows = tiling.size * max(4, _BAND * height // values // tiling.size)
    if values <= _LARGEST_WHOLE or rows >= height:
        return _convolve(tiling, relu, x, weights, bias, valid)[0]

    def add_band(index: Array, y: FeatureMap) -> FeatureMap:
        # A band's first and last rows lack a neighbour. The bands on either side supply them.
        top = jnp.minimum(index * (rows - 2), height - rows)
        part, present = (lax.dynamic_slice_in_dim(whole, top, rows, 1) for whole in (x, valid))
        band, _ = _convolve(tiling, relu, part, weights, bias, present)
        first = jnp.where(index > 0, lax.dynamic_slice_in_dim(y, top, 1, 1), band[:, :1])
        return lax.dynamic_update_slice_in_dim(y, band.at[:, :1].set(first), top, 1)

    return lax.fori_loop(0, -(-(height - 2) // (rows - 2)), add_band, jnp.zeros((*valid.shape, len(bias))))


def _forward(
    tiling: Tiling, relu: bool, x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask
) -> tuple[FeatureMap, tuple[Array, ...]]:
    weights = _transformed(tiling, kernel)
    y, spectrum = _convolve(tiling, relu, x, weights, bias, valid)
    return y, (spectrum, weights, y if relu else valid[..., None])


def _backward(
    tiling: Tiling, relu: bool, saved: tuple[Array, ...], cotangent: FeatureMap
) -> tuple[FeatureMap, Kernel, Bias, None]:
    """What autodiff would derive, but with slices in place of its slow strided padding."""
    spectrum, weights, y = saved  # The gradient passes where y is above zero.
    pairs = zip(tiling.split(y, 1), tiling.split(cotangent, 1), strict=True)
    rows = [jnp.where(out > 0, row, 0) for out, row in pairs]
    product = tiling.to_spectrum(tiling.output_transposed, rows)
    for_input = tiling.to_rows(tiling.input_transposed, _product("pto,pio->pti", product, weights), y.shape)
    for_weights = _product("pti,pto->pio", spectrum, product)
    for_kernel = (tiling.kernel.T @ for_weights.reshape(len(weights), -1)).reshape(3, 3, *weights.shape[1:])
    for_bias = sum(rows[1:], rows[0]).reshape(-1, weights.shape[2]).sum(0)
    return join(for_input, 1), for_kernel, for_bias, None


_whole_tiles.defvjp(_forward, _backward)


@functools.partial(jax.jit, static_argnames=("tiling", "relu"))  # Layers of one shape are then traced once.
def winograd(
    x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask, tiling: Tiling, relu: bool = True
) -> FeatureMap:
    """A zero-padded 3x3 convolution with its bias and any ReLU. Zero where not `valid`."""
    _, height, width, _ = x.shape
    padding = ((0, 0), (0, -height % tiling.size), (0, -width % tiling.size))
    y = _whole_tiles(tiling, relu, jnp.pad(x, (*padding, (0, 0))), kernel, bias, jnp.pad(valid, padding))
    return y[:, :height, :width]
