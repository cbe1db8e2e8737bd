"""What each cell of a crop should learn, drawn on the host: a crowd would need long lists on the device."""

import numpy as np
import scipy.special
from flax import struct
from jaxtyping import Bool, Float

from rgbt_jax.models.centres import CELL
from rgbt_jax.predictions import STRIDE
from rgbt_jax.structures import AnyArray

# A person of whom a crop shows less than this share is neither a person nor background.
_LEAST_VISIBLE = 0.4
# From this share of a crop's height, a person keeps their whole box and their true centre, wherever it is.
# Cut to the crop, they would teach that legs are a person, and a near person would be counted several times.
_LARGE = 0.6
_SMALLEST_SIGMA, _DENSITY_SIGMA = 2.0, 4.0  # pixels
_BOX_HEAT = 0.2  # Cells from this heat up learn the person's box.


class CentreTargets(struct.PyTreeNode):
    heat: Float[AnyArray, "*batch rows columns"]  # 1 at each centre, and a Gaussian around it
    boxes: Float[AnyArray, "*batch rows columns 4"]
    box_weights: Float[AnyArray, "*batch rows columns"]  # Each person's sum to one.
    known: Bool[AnyArray, "*batch rows columns"]  # not in an ignore region


def centre_targets(
    xyxy: Float[np.ndarray, "boxes 4"],
    ignore: Bool[np.ndarray, " boxes"],
    size: tuple[int, int],
    canvas: tuple[int, int],
) -> CentreTargets:
    """For a crop of `size`, which lies in the corner of a `canvas`."""
    cut = np.clip(xyxy, 0, np.tile(size[::-1], 2)).astype(np.float32)
    visible, whole = ((boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (cut, xyxy))
    large = xyxy[:, 3] - xyxy[:, 1] > _LARGE * canvas[0]
    counts = ~ignore & (large | (visible >= _LEAST_VISIBLE * whole))
    people = np.where(large[:, None], xyxy, cut).astype(np.float32)[counts & (visible > 0)]
    regions = cut[~counts & (visible > 0)]
    y, x = ((np.arange(side // CELL, dtype=np.float32) + 0.5) * CELL for side in canvas)

    def bell(cells: np.ndarray, axis: int, sigmas_in_a_side: int) -> Float[np.ndarray, "people cells"]:
        start, stop = people[:, axis, None], people[:, axis + 2, None]
        sigma = np.maximum((stop - start) / sigmas_in_a_side, _SMALLEST_SIGMA)
        centre = (start + stop) / 2
        squared = ((cells - centre) / sigma) ** 2
        inside = (centre >= 0) & (centre <= size[1 - axis])
        return np.exp((inside * squared.min(1, keepdims=True) - squared) / 2)

    # The first layer stands for nobody, so that a crop may be empty.
    bumps = np.pad(bell(y, 1, 8)[:, :, None] * bell(x, 0, 6)[:, None], ((1, 0), (0, 0), (0, 0)))
    owner, heat = bumps.argmax(0), bumps.max(0)
    weights = np.where(heat > _BOX_HEAT, heat, 0)
    totals = np.bincount(owner.ravel(), weights.ravel()).astype(np.float32)
    covered = ((regions[:, 1, None] <= y) & (y < regions[:, 3, None])).T @ (
        (regions[:, 0, None] <= x) & (x < regions[:, 2, None])
    )
    boxes = np.pad(people, ((1, 0), (0, 0)))[owner]
    return CentreTargets(heat, boxes, weights / np.maximum(totals[owner], 1e-6), ~covered | (weights > 0))


def density_map(
    points: Float[np.ndarray, "people 2"], size: tuple[int, int], canvas: tuple[int, int]
) -> Float[np.ndarray, "rows columns"]:
    """Each person in the crop, as a Gaussian that sums to one inside it."""
    points = points[((points >= 0) & (points <= size[::-1])).all(1)]

    def shares(centres: np.ndarray, side: int, length: int) -> Float[np.ndarray, "people cells"]:
        edges = np.minimum(np.arange(0, length + 1, STRIDE), side)
        below = scipy.special.ndtr((edges - centres[:, None]) / _DENSITY_SIGMA)
        return (np.diff(below) / (below[:, -1:] - below[:, :1])).astype(np.float32)

    return shares(points[:, 1], size[0], canvas[0]).T @ shares(points[:, 0], size[1], canvas[1])
