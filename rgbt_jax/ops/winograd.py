"""Winograd's F(4x4, 3x3) convolution (Lavin and Gray, 2016): a quarter of the multiplications.

Each 6x6 input tile d and kernel g give a 4x4 output tile A'[(G g G') * (B' d B)]A. Summed over input
channels, the middle product is one batched matrix product, which XLA runs far better than a convolution.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from rgbt_jax.structures import FeatureMap, PixelMask

Kernel = Float[Array, "3 3 inputs outputs"]
Bias = Float[Array, " outputs"]
Spectrum = Float[Array, "36 tiles channels"]
Transform = Callable[[list[Array], int], list[Array]]

TILE = 4
SPAN = TILE + 2


def _transforms() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A', G and B' by Toom-Cook interpolation, at points that keep the float32 error near 1e-6."""
    points = np.array([0, 1, -1, 0.5, -2])

    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([points[:, None] ** np.arange(terms), np.eye(terms)[-1]])

    data = np.linalg.inv(evaluate(SPAN)).T
    # Moving each row's scale to the kernel side leaves short binary fractions, and many ones.
    scale = np.abs(data).max(axis=1, keepdims=True) / 2.5
    return evaluate(TILE).T, evaluate(3) * scale, np.round(data / scale, 12)


_OUTPUT, _KERNEL_1D, _INPUT = _transforms()
# Frequencies are ordered by column, then by row; a kernel's taps by row, then by column.
_KERNEL = np.einsum("cx,ry->cryx", _KERNEL_1D, _KERNEL_1D).reshape(SPAN * SPAN, 9).astype(np.float32)
# The frequency that evaluates both axes at 1, and so holds each tile's plain sum.
_TILE_SUM = SPAN + 1


def _mix(matrix: np.ndarray, parts: Sequence[Array]) -> list[Array]:
    """A small matrix times a list of arrays, written out so that XLA fuses it and skips the zeros."""
    terms = [
        [float(weight) * part for weight, part in zip(row, parts, strict=True) if weight] for row in matrix
    ]
    return [sum(row[1:], row[0]) for row in terms]


def _stack(parts: Sequence[Array], axis: int) -> Array:
    # Without the barrier XLA fuses a transform's two passes, and recomputes the first in the second.
    return lax.optimization_barrier(jnp.stack(parts, axis))


def _shifted(part: Array, by: int, axis: int) -> Array:
    """Moves every tile's value to the next tile, or to the one before, with zeros entering."""
    padding = [(by, -by, 0) if index == axis else (0, 0, 0) for index in range(part.ndim)]
    return lax.pad(part, jnp.zeros((), part.dtype), padding)


def _split(x: Array, axis: int) -> list[Array]:
    """The four positions within the tiles along an axis."""
    return list(jnp.unstack(x.reshape(*x.shape[:axis], -1, TILE, *x.shape[axis + 1 :]), axis=axis + 1))


def _join(parts: Sequence[Array], axis: int) -> Array:
    """Undoes `_split`."""
    shape = parts[0].shape
    return _stack(parts, axis + 1).reshape(*shape[:axis], -1, *shape[axis + 1 :])


# The one-dimensional transforms. Each takes a tile's values along `axis`, and returns the new ones.


def _input_transform(parts: list[Array], axis: int) -> list[Array]:
    return _mix(_INPUT, [_shifted(parts[-1], 1, axis), *parts, _shifted(parts[0], -1, axis)])


def _input_transposed(parts: list[Array], axis: int) -> list[Array]:
    before, first, *inner, last, after = _mix(_INPUT.T, parts)
    return [first + _shifted(after, 1, axis), *inner, last + _shifted(before, -1, axis)]


def _output_transform(parts: list[Array], axis: int) -> list[Array]:
    return _mix(_OUTPUT, parts)


def _output_transposed(parts: list[Array], axis: int) -> list[Array]:
    return _mix(_OUTPUT.T, parts)


def _to_spectrum(transform: Transform, rows: list[Array]) -> Spectrum:
    half = _stack(transform(rows, 1), 0)
    spectrum = _stack(transform(_split(half, 3), 3), 0)
    return spectrum.reshape(SPAN * SPAN, -1, spectrum.shape[-1])


def _to_rows(transform: Transform, spectrum: Spectrum, shape: tuple[int, ...]) -> list[Array]:
    batch, height, width = shape[:3]
    spectrum = spectrum.reshape(SPAN, SPAN, batch, height // TILE, width // TILE, -1)
    return transform(list(_join(transform(list(spectrum), 3), 3)), 1)


def _forward(
    x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask
) -> tuple[FeatureMap, tuple[Array, ...]]:
    spectrum = _to_spectrum(_input_transform, _split(x, 1))
    weights = (_KERNEL @ kernel.reshape(9, -1)).reshape(-1, *kernel.shape[2:])
    rows = _to_rows(_output_transform, spectrum @ weights, x.shape)
    # Bias, ReLU and mask ride on the last pass, which saves one over the whole map.
    masks = _split(valid[..., None], 1)
    y = _join(
        [jnp.where(mask, jnp.maximum(row + bias, 0), 0) for row, mask in zip(rows, masks, strict=True)], 1
    )
    return y, (spectrum, weights, y)


def _backward(saved: tuple[Array, ...], cotangent: FeatureMap) -> tuple[FeatureMap, Kernel, Bias, None]:
    """What autodiff would derive, but with slices in place of its slow strided padding."""
    spectrum, weights, y = saved
    rows = [jnp.where(out > 0, row, 0) for out, row in zip(_split(y, 1), _split(cotangent, 1), strict=True)]
    product = _to_spectrum(_output_transposed, rows)
    for_input = _to_rows(_input_transposed, jnp.einsum("pto,pio->pti", product, weights), y.shape)
    for_weights = jnp.einsum("pti,pto->pio", spectrum, product)
    for_kernel = (_KERNEL.T @ for_weights.reshape(SPAN * SPAN, -1)).reshape(3, 3, *weights.shape[1:])
    return _join(for_input, 1), for_kernel, product[_TILE_SUM].sum(axis=0), None


@jax.custom_vjp
def _whole_tiles(x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask) -> FeatureMap:
    return _forward(x, kernel, bias, valid)[0]


_whole_tiles.defvjp(_forward, _backward)


@jax.jit  # Layers of one shape are then traced once.
def winograd_relu(x: FeatureMap, kernel: Kernel, bias: Bias, valid: PixelMask) -> FeatureMap:
    """ReLU of a zero-padded 3x3 convolution, in float32 and of any size. Zero where not `valid`."""
    _, height, width, _ = x.shape
    padding = ((0, 0), (0, -height % TILE), (0, -width % TILE))
    y = _whole_tiles(jnp.pad(x, (*padding, (0, 0))), kernel, bias, jnp.pad(valid, padding))
    return y[:, :height, :width]
