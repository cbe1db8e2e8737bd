"""Files that hold the RGB image and, where transparency would be, the second camera's."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rgbt_jax.cameras.images import ImageSource, Pixels, read_header, read_pixels
from rgbt_jax.errors import InputError

_MOST_SAMPLED = 5


def hold_both(paths: Sequence[Path]) -> bool:
    """Whether these files' fourth channel is a picture. Real transparency leaves most of a frame opaque."""
    votes = []
    for path in paths[:: 1 + len(paths) // _MOST_SAMPLED]:
        try:
            votes.append(read_header(path).channels == 4 and _opaque(read_pixels(path, fourth=True)) < 0.5)
        except InputError:
            continue  # Whoever reads the file for its content names it.
    return 2 * sum(votes) > len(votes)


def second_of(rgb: ImageSource, aux: ImageSource) -> Pixels | None:
    """The fourth channel, where one file is given for both cameras and has one that is not blank."""
    if not (isinstance(rgb, str | os.PathLike) and isinstance(aux, str | os.PathLike)):
        return None
    if Path(rgb) != Path(aux) or read_header(aux).channels != 4:
        return None
    fourth = read_pixels(aux, fourth=True)
    return fourth if _opaque(fourth) < 1 else None


def _opaque(alpha: Pixels) -> float:
    return float(np.mean(alpha == (1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max)))
