"""Winograd's F(4x4, 3x3) convolution (Lavin and Gray, 2016): a quarter of the multiplications.

Each 6x6 input tile d and kernel g give a 4x4 output tile A'[(G g G') * (B' d B)]A. Summed over input
channels, the middle product is one batched matrix product, which XLA runs far better than a convolution.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from rgbt_jax.structures import FeatureMap

Kernel = Float[Array, "3 3 inputs outputs"]
Spectrum = Float[Array, "6 6 batch rows columns channels"]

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
_KERNEL = np.kron(_KERNEL_1D, _KERNEL_1D).astype(np.float32)


def _mix(matrix: np.ndarray, parts: Sequence[Array]) -> list[Array]:
    """A small matrix times a list of arrays, written out so that XLA fuses it and skips the zeros."""
    terms = [
        [float(weight) * part for weight, part in zip(row, parts, strict=True) if weight] for row in matrix
    ]
    return [sum(row[1:], row[0]) for row in terms]


def _stack(parts: Sequence[Array], axis: int) -> Array:
    # Without the barrier XLA fuses a transform's two passes, and recomputes the first in the second.
    return lax.optimization_barrier(jnp.stack(parts, axis))


def _windows(x: Array, axis: int) -> list[Array]:
    """The six positions of every overlapping tile along an axis."""
    stop = x.shape[axis] - SPAN + 1
    return [lax.slice_in_dim(x, start, start + stop, TILE, axis) for start in range(SPAN)]


def _from_input(x: FeatureMap) -> Spectrum:
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    rows = _stack(_mix(_INPUT, _windows(x, 1)), 0)
    return jnp.stack(_mix(_INPUT, _windows(rows, 3)), 0)


def _to_map(matrix: np.ndarray, spectrum: Spectrum, overlap: bool) -> FeatureMap:
    """Leaves the transformed domain. With `overlap`, tiles are 6 wide and add to their neighbours."""

    def along(parts: Array, axis: int) -> list[Array]:
        if not overlap:
            return _mix(matrix, list(parts))

        def shifted(part: Array, by: int) -> Array:
            padding = [(by, -by, 0) if index == axis else (0, 0, 0) for index in range(part.ndim)]
            return lax.pad(part, jnp.zeros((), part.dtype), padding)

        first, *inner, last = _mix(matrix, list(parts))
        return [inner[0] + shifted(last, 1), *inner[1:-1], inner[-1] + shifted(first, -1)]

    _, _, batch, rows, columns, channels = spectrum.shape
    wide = _stack(along(spectrum, 3), 4).reshape(SPAN, batch, rows, columns * TILE, channels)
    return jnp.stack(along(wide, 1), 2).reshape(batch, rows * TILE, columns * TILE, channels)


def _from_output(y: FeatureMap) -> Spectrum:
    batch, height, width, channels = y.shape
    tiles = y.reshape(batch, height // TILE, TILE, width // TILE, TILE, channels)
    rows = _stack(_mix(_OUTPUT.T, jnp.unstack(tiles, axis=2)), 0)
    return jnp.stack(_mix(_OUTPUT.T, jnp.unstack(rows, axis=4)), 0)


def _flat(spectrum: Spectrum) -> Float[Array, "36 tiles channels"]:
    return spectrum.reshape(SPAN * SPAN, -1, spectrum.shape[-1])


def _forward(x: FeatureMap, kernel: Kernel) -> tuple[FeatureMap, tuple[Spectrum, Array]]:
    spectrum = _from_input(x)
    # The spectrum's axes are (column frequency, row frequency).
    weights = (_KERNEL @ kernel.swapaxes(0, 1).reshape(9, -1)).reshape(-1, *kernel.shape[2:])
    product = (_flat(spectrum) @ weights).reshape(*spectrum.shape[:-1], -1)
    return _to_map(_OUTPUT, product, overlap=False), (spectrum, weights)


def _backward(saved: tuple[Spectrum, Array], cotangent: FeatureMap) -> tuple[FeatureMap, Kernel]:
    """Autodiff's own transpose, but with slices in place of its slow strided padding."""
    spectrum, weights = saved
    product = _flat(_from_output(cotangent))
    for_input = jnp.einsum("pto,pio->pti", product, weights).reshape(spectrum.shape)
    for_weights = jnp.einsum("pti,pto->pio", _flat(spectrum), product)
    for_kernel = (_KERNEL.T @ for_weights.reshape(SPAN * SPAN, -1)).reshape(3, 3, *weights.shape[1:])
    return _to_map(_INPUT.T, for_input, overlap=True), for_kernel.swapaxes(0, 1)


@jax.custom_vjp
def _whole_tiles(x: FeatureMap, kernel: Kernel) -> FeatureMap:
    return _forward(x, kernel)[0]


_whole_tiles.defvjp(_forward, _backward)


@jax.jit  # Layers of one shape are then traced once.
def winograd(x: FeatureMap, kernel: Kernel) -> FeatureMap:
    """A zero-padded 3x3 convolution of any size, in float32."""
    _, height, width, _ = x.shape
    x = jnp.pad(x, ((0, 0), (0, -height % TILE), (0, -width % TILE), (0, 0)))
    return _whole_tiles(x, kernel)[:, :height, :width]
