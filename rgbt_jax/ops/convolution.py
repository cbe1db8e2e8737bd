"""The 3x3 convolution, pooling and enlargement that the networks are made of."""

import einops
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike

from rgbt_jax.ops.compilation import stored_dtype
from rgbt_jax.ops.winograd import Bias, Kernel, winograd
from rgbt_jax.ops.winograd_transforms import POINTS, Tiling
from rgbt_jax.structures import FeatureMap, PixelMask

# Inside `with plain_convolution(True):` XLA's own convolution runs on a CPU too. Part of jit's cache key.
plain_convolution = jax.make_user_context(False)

# With fewer input channels or pixels, Winograd's transforms cost more than they save.
_FEWEST_WINOGRAD_CHANNELS = 8
_FEWEST_WINOGRAD_PIXELS = 64
# Past 1920x1088, unfolding a first layer would set the peak of memory.
_MOST_UNFOLDED_PIXELS = 2**21


def conv3x3(
    x: FeatureMap,
    kernel: Kernel,
    bias: Bias,
    valid: PixelMask,
    dilation: int = 1,
    relu: bool = True,
    dtype: DTypeLike = jnp.float32,
) -> FeatureMap:
    """Convolution, bias and any ReLU, by the fastest method for the device. Zero where not `valid`."""
    x, kernel, bias = (array.astype(stored_dtype(dtype)) for array in (x, kernel, bias))
    activation = jax.nn.relu if relu else jnp.asarray
    too_large = x.shape[3] < _FEWEST_WINOGRAD_CHANNELS and x.shape[1] * x.shape[2] > _MOST_UNFOLDED_PIXELS
    if plain_convolution.value or jax.default_backend() != "cpu" or too_large:
        layout = ("NHWC", "HWIO", "NHWC")
        y = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, (dilation, dilation), layout)
        return activation(jnp.where(valid[..., None], y + bias, 0))
    tile = _best_tile(x.shape[1], x.shape[2], kernel.shape[2], kernel.shape[3], dilation, dtype)
    # A dilated convolution is an ordinary one on interleaved sub-images.
    x, valid = (
        einops.rearrange(a, "b (h i) (w j) ... -> (b i j) h w ...", i=dilation, j=dilation)
        for a in (x, valid)
    )
    y = (
        winograd(x, kernel, bias, valid, Tiling(tile, dtype), relu)
        if tile
        else activation(_unfolded(x, kernel, bias, valid))
    )
    return einops.rearrange(y, "(b i j) h w c -> b (h i) (w j) c", i=dilation, j=dilation)


def _best_tile(
    height: int, width: int, inputs: int, outputs: int, dilation: int, dtype: DTypeLike
) -> int | None:
    """From one image's shape, so that neither its batch nor the number of devices changes the rounding."""
    if inputs < _FEWEST_WINOGRAD_CHANNELS or height * width < _FEWEST_WINOGRAD_PIXELS:
        return None

    def cost(tile: int) -> int:
        """Larger tiles save products, but their transforms are dearer. The constants follow timings."""
        tiles = dilation**2 * -(-height // (dilation * tile)) * -(-width // (dilation * tile))
        transforms = 14 * max(tile, 4) * tiles * (inputs + outputs)
        return (tile + 2) ** 2 * ((tiles + 30) * inputs * outputs + transforms)

    # Tiles of 6 would lose too many of bfloat16's digits.
    return min((tile for tile in POINTS if tile < 6 or dtype == jnp.float32), key=cost)


def _unfolded(x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask) -> FeatureMap:
    """One matrix product over each pixel's nine neighbours and a one. Channels go first, for long rows."""
    _, height, width, _ = x.shape
    x = jnp.pad(x.transpose(3, 0, 1, 2), ((0, 0), (0, 0), (1, 1), (1, 1)))
    neighbours = [x[..., i : i + height, j : j + width] for i in range(3) for j in range(3)]
    columns = jnp.where(valid, jnp.concatenate([*neighbours, jnp.ones((1, *valid.shape))]), 0)
    weights = jnp.vstack([kernel.reshape(-1, len(bias)), bias])
    return jnp.einsum("kp,ko->po", columns.reshape(len(weights), -1), weights).reshape(*valid.shape, -1)


def _corners(x: FeatureMap) -> list[FeatureMap]:
    blocks = einops.rearrange(x, "b (h i) (w j) c -> b h i w j c", i=2, j=2)
    return [blocks[:, :, i, :, j] for i in range(2) for j in range(2)]


@jax.custom_vjp
def max_pool(x: FeatureMap) -> FeatureMap:
    """2x2 maximum. As in PyTorch, the first of equal values gets the whole gradient."""
    if plain_convolution.value:
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    a, b, c, d = _corners(x)
    return jnp.maximum(jnp.maximum(a, b), jnp.maximum(c, d))


def _pool_forward(x: FeatureMap) -> tuple[FeatureMap, jax.Array]:
    largest = max_pool(x)
    a, b, c, _ = (corner == largest for corner in _corners(x))
    return largest, jnp.where(a, 0, jnp.where(b, 1, jnp.where(c, 2, 3))).astype(jnp.int8)


def _pool_backward(winner: jax.Array, cotangent: FeatureMap) -> tuple[FeatureMap]:
    corner = jnp.arange(4, dtype=jnp.int8).reshape(2, 1, 2, 1)
    blocks = jnp.where(winner[:, :, None, :, None] == corner, cotangent[:, :, None, :, None], 0)
    return (einops.rearrange(blocks, "b h i w j c -> b (h i) (w j) c"),)


max_pool.defvjp(_pool_forward, _pool_backward)


def double_size(x: FeatureMap) -> FeatureMap:
    """Bilinear, with half-pixel centres and zeros outside, so that padding an image changes nothing."""
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    batch, height, width, channels = x.shape
    return jax.image.resize(x, (batch, 2 * height, 2 * width, channels), "bilinear")[:, 2:-2, 2:-2]
