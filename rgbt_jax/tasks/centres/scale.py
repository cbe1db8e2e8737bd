"""The scale to work at, from the size of the labelled people."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from rgbt_jax.examples import Labels

# In pixels at the working scale, for the median person: a box's height, and a point's nearest neighbour.
_HEIGHTS, _SPACINGS = (26, 56), (8, 24)
_MOST_ZOOM = 2
# Distant neighbours need not mean large people, so points alone never shrink a frame below this.
_SMALLEST_SIDE_FOR_POINTS = 480


def person_size(train: Sequence[Labels]) -> tuple[float, bool]:
    """The median, as a share of a frame's short side. Also whether it is the height of boxes."""
    heights = [_heights(labels) / min(labels.size) for labels in train]
    if has_boxes := any(map(len, heights)):
        return float(np.median(np.concatenate(heights))), has_boxes
    spacings = [_spacings(labels.points) / min(labels.size) for labels in train if len(labels.points) > 1]
    return (float(np.median(np.concatenate(spacings))) if spacings else 0) or 0.05, has_boxes


def working_short_side(train: Sequence[Labels]) -> int:
    """The frames' own, unless that leaves people too small to tell apart, or too large for a crop."""
    (share, has_boxes), side = person_size(train), float(np.median([min(labels.size) for labels in train]))
    wanted = np.clip(share * side, *(_HEIGHTS if has_boxes else _SPACINGS)) / share
    smallest = 32 if has_boxes else min(side, _SMALLEST_SIDE_FOR_POINTS)
    return round(float(np.clip(wanted, smallest, max(smallest, _MOST_ZOOM * side))))


def point_side(train: Sequence[Labels], short_side: int) -> float:
    """Of the square that stands for a person whom a point marks."""
    return float(np.clip(person_size(train)[0] * short_side, *_SPACINGS))


def _heights(labels: Labels) -> Float[np.ndarray, " people"]:
    xyxy = labels.boxes.xyxy[~labels.boxes.ignore] if labels.boxes else np.zeros((0, 4))
    return xyxy[:, 3] - xyxy[:, 1]


def _spacings(points: Float[np.ndarray, "people 2"]) -> Float[np.ndarray, " people"]:
    return KDTree(points).query(points, k=2)[0][:, 1]
