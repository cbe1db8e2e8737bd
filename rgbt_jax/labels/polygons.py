"""Which points lie in a polygon."""

import numpy as np
from jaxtyping import Bool, Float

Polygon = Float[np.ndarray, "corners 2"]


def contains(
    polygon: Polygon, x: Float[np.ndarray, "*#points"], y: Float[np.ndarray, "*#points"]
) -> Bool[np.ndarray, "*points"]:
    """By the even-odd rule. A point on an edge that two polygons share is in exactly one of them.

    OpenCV's and matplotlib's tests do not promise that, and neighbouring zones must add up.
    """
    inside = np.zeros(np.broadcast_shapes(x.shape, y.shape), bool)
    for start, end in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        # From the top down, so that both polygons round the crossing alike.
        (x1, y1), (x2, y2) = (start, end) if start[1] < end[1] else (end, start)
        if y1 < y2:
            inside ^= (y1 <= y) & (y < y2) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return inside
