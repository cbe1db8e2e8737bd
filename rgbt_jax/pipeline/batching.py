"""From examples to padded arrays."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Shaped
from numpy.typing import DTypeLike

from rgbt_jax.examples import Example
from rgbt_jax.pipeline.augment import padded_size
from rgbt_jax.structures import Pair


def stack_pairs(
    examples: Sequence[Example], size: tuple[int, int] | None = None, dtype: DTypeLike | None = None
) -> Pair:
    """Pads to `size`, or else to the largest example, rounded up to what the networks need.

    Without a `dtype`, 8-bit images stay so: a quarter of the bytes to copy to the device.
    """
    height, width = padded_size(
        size or tuple(np.max([example.rgb.shape[:2] for example in examples], axis=0))
    )
    dtype = dtype or np.result_type(
        *{image.dtype for example in examples for image in (example.rgb, example.aux)}
    )
    rgb, aux = np.zeros((2, len(examples), height, width, 3), dtype)
    valid = np.zeros((len(examples), height, width), bool)
    for index, example in enumerate(examples):
        region = np.s_[index, : example.rgb.shape[0], : example.rgb.shape[1]]
        rgb[region], aux[region], valid[region] = example.rgb, example.aux, True
    return Pair(rgb, aux, valid)


def pad_rows(
    rows: Shaped[np.ndarray, "rows ..."], length: int
) -> tuple[Shaped[np.ndarray, "length ..."], Bool[np.ndarray, " length"]]:
    """A list as a fixed-size array and its mask. Too long a list is an error, never cut."""
    padding = [(0, length - len(rows))] + [(0, 0)] * (rows.ndim - 1)
    return np.pad(rows, padding), np.arange(length) < len(rows)


def list_length(longest: int) -> int:
    """Rounded up, so that a few more labels do not mean another compilation."""
    return 16 * (1 + longest // 16)
