"""The transforms of Winograd's convolution, between feature maps and the spectra of their tiles."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

Spectrum = Float[Array, "frequencies tiles channels"]
# Takes a tile's values along an axis, and returns the new ones.
Transform = Callable[[list[Array], int], list[Array]]

# For each tile size, points that keep the float32 error under 1e-5. Those for 4 err least in bfloat16: 7e-3.
POINTS = {2: (0, 1, -1), 4: (0, 2 / 3, -2 / 3, 1.5, -1.5), 6: (0, 1, -1, 0.5, -0.5, 2, -2)}


@dataclasses.dataclass(frozen=True)
class Tiling:
    """Output tiles of `size` by `size`. Frequencies are ordered by column, then by row."""

    size: int
    dtype: DTypeLike = jnp.float32  # of the spectra. The transforms themselves are always in float32.

    @property
    def span(self) -> int:
        return self.size + 2

    @functools.cached_property
    def _matrices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A', G and B', by Toom-Cook interpolation."""

        def evaluate(terms: int) -> np.ndarray:
            return np.vstack([np.vander(POINTS[self.size], terms, increasing=True), np.eye(terms)[-1]])

        data = np.linalg.inv(evaluate(self.span)).T
        # Moving each row's scale to the kernel side leaves short binary fractions, and many ones.
        scale = np.abs(data).max(axis=1, keepdims=True) / 2.5
        return evaluate(self.size).T, evaluate(3) * scale, np.round(data / scale, 12)

    @property
    def kernel(self) -> Float[np.ndarray, "frequencies 9"]:
        return np.einsum("cx,ry->cryx", *[self._matrices[1]] * 2).reshape(-1, 9).astype(np.float32)

    def input(self, parts: list[Array], axis: int) -> list[Array]:
        return _mix(self._matrices[2], [_shifted(parts[-1], 1, axis), *parts, _shifted(parts[0], -1, axis)])

    def input_transposed(self, parts: list[Array], axis: int) -> list[Array]:
        before, first, *inner, last, after = _mix(self._matrices[2].T, parts)
        return [first + _shifted(after, 1, axis), *inner, last + _shifted(before, -1, axis)]

    def output(self, parts: list[Array], axis: int) -> list[Array]:
        return _mix(self._matrices[0], parts)

    def output_transposed(self, parts: list[Array], axis: int) -> list[Array]:
        return _mix(self._matrices[0].T, parts)

    def split(self, x: Array, axis: int) -> list[Array]:
        """The positions within the tiles along an axis."""
        tiles = x.reshape(*x.shape[:axis], -1, self.size, *x.shape[axis + 1 :])
        return list(jnp.unstack(tiles, axis=axis + 1))

    def to_spectrum(self, transform: Transform, rows: list[Array]) -> Spectrum:
        half = _stack(transform(rows, 1), 0)
        spectrum = _stack(transform(self.split(half, 3), 3), 0)
        return spectrum.reshape(self.span**2, -1, spectrum.shape[-1]).astype(self.dtype)

    def to_rows(self, transform: Transform, spectrum: Spectrum, shape: tuple[int, ...]) -> list[Array]:
        batch, height, width = shape[:3]
        spectrum = spectrum.reshape(self.span, self.span, batch, height // self.size, width // self.size, -1)
        return transform(list(join(transform(list(spectrum), 3), 3)), 1)


def join(parts: Sequence[Array], axis: int) -> Array:
    """Undoes `Tiling.split`."""
    shape = parts[0].shape
    return _stack(parts, axis + 1).reshape(*shape[:axis], -1, *shape[axis + 1 :])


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
