"""Chooses the frames that differ most from one another."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras.images import Pixels

Sketch = Float[np.ndarray, " values"]

_SKETCH_SIZE, _LIGHTING_BLUR = (48, 36), 3.0


def sketch(frames: Sequence[Pixels]) -> Sketch:
    """Each camera's local contrast, so that a passing person counts for more than a passing cloud."""
    parts = []
    for pixels in frames:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        small = np.atleast_3d(cv2.resize(values, _SKETCH_SIZE, interpolation=cv2.INTER_AREA)).mean(2)
        detail = small - cv2.GaussianBlur(small, (0, 0), _LIGHTING_BLUR)
        parts.append(detail.ravel() / (small.std() or 1))
    return np.concatenate(parts)


def varied(sketches: Sequence[Sketch], most: int) -> list[int]:
    """Each next one is the farthest from those before, so a larger `most` keeps them. No copy is taken."""
    rows = np.array(sketches)
    picked: list[int] = []
    distances = np.full(len(rows), np.inf)
    while len(picked) < most and distances.any():
        picked.append(int(distances.argmax()))
        distances = np.minimum(distances, np.square(rows - rows[picked[-1]]).sum(1))
    return sorted(picked)
