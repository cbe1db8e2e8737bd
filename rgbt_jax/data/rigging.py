"""Reads the files that a rig is fitted to."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from rgbt_jax.data import alignment, levels
from rgbt_jax.data.images import read_header, read_pixels, show_size
from rgbt_jax.data.labels.matches import read_matches
from rgbt_jax.errors import InputError

_MOST_PAIRS = 48


def rig_from_files(pairs: Sequence[tuple[Path, Path]], points: Path | None = None) -> alignment.Alignment:
    """Fits to the matches in the file `points`, or without one to the edges in a sample of the pairs."""
    sample = pairs[:: -(-len(pairs) // _MOST_PAIRS)]
    sizes = [read_header(path).size for path in sample[0]]
    for pair in sample:
        for path, first, size in zip(pair, sample[0], sizes, strict=True):
            if read_header(path).size != size:
                raise InputError(f"{path} and {first} differ in size. Fit one rig for each pair of cameras.")
    if points is None:
        return alignment.fit_edges([(_grey(rgb), _grey(aux)) for rgb, aux in sample], *sizes)
    matches = read_matches(points)
    for xy, path, size in zip(matches, sample[0], sizes, strict=True):
        # A mapping worked out from a calibration may reach a little past a frame.
        if (np.abs(xy / size[::-1] - 0.5) > 0.75).any():
            raise InputError(
                f"{points} has points far outside {path}, which is {show_size(size)}. "
                "The columns are rgb_x, rgb_y, aux_x, aux_y, each in its own image's pixels."
            )
    try:
        return alignment.fit_points(*matches, *sizes)
    except InputError as error:
        raise InputError(f"{points}: {error}") from None


def _grey(path: Path) -> alignment.Grey:
    pixels = levels.stretch(read_pixels(path), 0, 255)
    return alignment.reduced(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels)
