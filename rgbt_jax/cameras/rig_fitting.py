"""Fits a rig to image files."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras import alignment, levels
from rgbt_jax.cameras.images import read_header, read_pixels, show_size
from rgbt_jax.errors import InputError

Matches = tuple[Float[np.ndarray, "points 2"], Float[np.ndarray, "points 2"]]

_MOST_PAIRS = 48


def rig_from_files(
    pairs: Sequence[tuple[Path, Path]], matches: Matches | None = None, points: Path | None = None
) -> alignment.Alignment:
    """Fits to the `matches` of the file `points`, or without them to the edges in a sample of the pairs."""
    sample = pairs[:: -(-len(pairs) // _MOST_PAIRS)]
    sizes = [read_header(path).size for path in sample[0]]
    for pair in sample:
        for path, first, size in zip(pair, sample[0], sizes, strict=True):
            if read_header(path).size != size:
                raise InputError(f"{path} and {first} differ in size. Fit one rig for each pair of cameras.")
    if matches is None:
        return alignment.fit_edges([(_grey(rgb), _grey(aux)) for rgb, aux in sample], *sizes)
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
