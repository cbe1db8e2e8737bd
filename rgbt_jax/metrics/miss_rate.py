"""The log-average miss rate, by the rules of the KAIST devkit."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float

from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Labels
from rgbt_jax.predictions import Prediction

MATCH_IOU = 0.5
REFERENCE_FPPI = 10.0 ** np.linspace(-2, 0, 9)


@dataclasses.dataclass(frozen=True)
class Bounds:
    """Which labelled people count. Every other box is an ignore region. All limits are inclusive."""

    min_height: float = 0
    max_height: float = math.inf
    occlusions: tuple[int, ...] = (0, 1, 2)
    area: tuple[float, float, float, float] | None = None  # x1, y1, x2, y2 that a box must lie within

    def counted(self, boxes: BoxLabels) -> Bool[np.ndarray, " boxes"]:
        heights = boxes.xyxy[:, 3] - boxes.xyxy[:, 1]
        counted = ~boxes.ignore & np.isin(boxes.occlusion, self.occlusions)
        counted &= (heights >= self.min_height) & (heights <= self.max_height)
        if self.area:
            counted &= (boxes.xyxy[:, :2] >= self.area[:2]).all(1) & (boxes.xyxy[:, 2:] <= self.area[2:]).all(
                1
            )
        return counted

    def __str__(self) -> str:
        parts = [f"height {self.min_height:g} to {self.max_height:g} px"]
        if self.max_height == math.inf:
            parts = [f"height at least {self.min_height:g} px"]
        if self.occlusions != Bounds.occlusions:
            parts.append("occlusion " + " or ".join(map(str, self.occlusions)))
        if self.area:
            parts.append("x in {0:g}..{2:g}, y in {1:g}..{3:g}".format(*self.area))
        return ", ".join(parts)


@dataclasses.dataclass(frozen=True)
class Curve:
    """One point for each detection that is not discarded, by falling score."""

    scores: Float[np.ndarray, " points"]
    false_positives: np.ndarray
    true_positives: np.ndarray
    frames: int
    people: int

    @property
    def fppi(self) -> Float[np.ndarray, " points"]:
        return self.false_positives / self.frames

    @property
    def miss_rate(self) -> Float[np.ndarray, " points"]:
        return 1 - self.true_positives / max(self.people, 1)

    def log_average(self) -> float | None:
        """In percent, or None where there is nobody to miss."""
        if not self.people:
            return None
        reached = np.searchsorted(self.fppi, REFERENCE_FPPI, side="right")
        misses = np.concatenate([[1.0], self.miss_rate])[reached]
        return 100 * float(np.exp(np.log(np.maximum(misses, 1e-10)).mean()))

    def best_threshold(self) -> float | None:
        """The score threshold of highest F1, midway between two scores. None where no detection is right."""
        if not self.true_positives.any():
            return None
        f1 = 2 * self.true_positives / (self.true_positives + self.false_positives + self.people)
        below = np.append(self.scores[1:], 0.0)
        # A threshold cannot part equal scores.
        best = np.argmax(np.where(self.scores > below, f1, -1))
        return float(self.scores[best] + below[best]) / 2


def labelled_boxes(labels: Labels) -> BoxLabels:
    if labels.boxes is None:
        raise InputError(
            f"{labels.id} is labelled with points. A detector needs boxes; use a counting config."
        )
    return labels.boxes


def ranked(
    prediction: Prediction,
) -> tuple[Float[np.ndarray, "detections 4"], Float[np.ndarray, " detections"]]:
    """A prediction's boxes and scores, by falling score."""
    assert prediction.boxes is not None and prediction.scores is not None, "not a detector's prediction"
    order = np.argsort(-prediction.scores, kind="stable")
    return prediction.boxes[order].astype(np.float64), prediction.scores[order].astype(np.float64)


def miss_rate_curve(predictions: Sequence[Prediction], labels: Sequence[Labels], bounds: Bounds) -> Curve:
    """Pools the frames in the order given. Frames without people or without detections count too."""
    pooled_scores, pooled_hits, people = [np.zeros(0)], [np.zeros(0, bool)], 0
    for prediction, frame in zip(predictions, labels, strict=True):
        truth = labelled_boxes(frame)
        counted = bounds.counted(truth)
        boxes, scores = ranked(prediction)
        hit, discarded = _match(boxes, truth.xyxy.astype(np.float64), counted)
        pooled_scores.append(scores[~discarded])
        pooled_hits.append(hit[~discarded])
        people += int(counted.sum())
    scores = np.concatenate(pooled_scores)
    order = np.argsort(-scores, kind="stable")
    hits = np.concatenate(pooled_hits)[order]
    return Curve(scores[order], np.cumsum(~hits), np.cumsum(hits), len(labels), people)


def _match(
    boxes: Float[np.ndarray, "detections 4"],
    truth: Float[np.ndarray, "boxes 4"],
    counted: Bool[np.ndarray, " boxes"],
) -> tuple[Bool[np.ndarray, " detections"], Bool[np.ndarray, " detections"]]:
    """Which of a frame's ranked detections find a person, and which are discarded in an ignore region."""
    hit = np.zeros(len(boxes), bool)
    if not len(boxes) or not len(truth):
        return hit, hit
    # In float64 on the host, unlike ops.boxes: an overlap of exactly one half must come out as the devkit's.
    sides = np.minimum(boxes[:, None, 2:], truth[:, 2:]) - np.maximum(boxes[:, None, :2], truth[:, :2])
    shared = np.maximum(sides, 0).prod(-1)
    own_area = (boxes[:, 2:] - boxes[:, :2]).prod(-1)[:, None]
    union = own_area + (truth[:, 2:] - truth[:, :2]).prod(-1) - shared
    overlap = shared / np.maximum(np.where(counted, union, own_area), 1e-12)

    free = counted.copy()
    for detection in np.flatnonzero((overlap[:, counted] >= MATCH_IOU).any(1)):
        candidates = np.where(free, overlap[detection], 0)
        person = len(truth) - 1 - np.argmax(candidates[::-1])  # the later box wins a tie
        if candidates[person] >= MATCH_IOU:
            hit[detection], free[person] = True, False
    return hit, ~hit & (overlap[:, ~counted] >= MATCH_IOU).any(1)
