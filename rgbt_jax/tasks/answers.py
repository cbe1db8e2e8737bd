"""From a program's named arrays to a Prediction, whichever runtime ran it. This imports no JAX."""

from typing import Any

import numpy as np
from jaxtyping import Float

from rgbt_jax.predictions import STRIDE, Prediction
from rgbt_jax.tasks.canvases import Size

# One image's named arrays, of fixed shapes. An exported file gives them under these names.
Answer = dict[str, Any]
Density = Any  # rows by columns, in NumPy or in JAX

LOWEST_SCORE = 0.001  # that a prediction keeps, for the metrics


def as_prediction(answer: Answer, threshold: float = 0.0) -> Prediction:
    """Boxes and points come by falling score, and go on past those that reach the threshold."""
    count = float(answer["density"].sum(dtype=np.float64)) if "density" in answer else None
    if count is not None and "all_scores" not in answer:
        return Prediction(count, answer["density"])
    scores = answer["all_scores"]
    found = int(((scores >= threshold) & (scores > 0)).sum())
    kept = max(found, (scores >= LOWEST_SCORE).sum())
    if count is None:
        return Prediction(found, boxes=answer["all_boxes"][:kept], scores=scores[:kept])
    return Prediction(count, answer["density"], None, scores[:kept], answer["all_points"][:kept], found)


def with_points(rest: Density, answer: Answer, threshold: float, share: float) -> Density:
    """`rest` and a `share` of each point that counts. A frame without such a point is empty."""
    rest = rest * (answer["all_scores"] >= threshold).any()
    return rest + share * point_marks(answer, threshold) if share else rest


def point_marks(answer: Answer, threshold: float) -> Density:
    """A density of one for each point that counts, in its cell."""
    cells, counted = (answer["all_points"] / STRIDE).astype(np.int32), answer["all_scores"] >= threshold
    if isinstance(cells, np.ndarray):  # On the host the rest can go, which keeps the product small.
        cells, counted = cells[counted], counted[counted]
    rows, columns = (
        (counted[:, None] & (cells[:, axis, None] == np.arange(length))).astype(np.float32)
        for axis, length in zip((1, 0), answer["density"].shape, strict=True)
    )
    return rows.__array_namespace__().einsum("pr,pc->rc", rows, columns)


def resized_density(density: Density, before: Size, after: Size) -> Density:
    """The same people, in the cells of the frame at another size."""
    if before == after:
        return density
    # Not `@`: NumPy's would start threads that go on spinning while the network runs.
    einsum = density.__array_namespace__().einsum
    density = einsum("ir,rc->ic", _shares(before[0], after[0]), density)
    return einsum("ic,jc->ij", density, _shares(before[1], after[1]))


def _shares(before: int, after: int) -> Float[np.ndarray, "new_cells old_cells"]:
    """How much of each cell lies in each new one, when a side of `before` pixels is scaled to `after`."""
    old, new = (np.append(np.arange(0, side, STRIDE), side) / side for side in (before, after))
    return np.diff(np.clip((new[:, None] - old[:-1]) / np.diff(old), 0, 1), axis=0).astype(np.float32)
