"""A model's answer as labels: people where it is sure, and ignore regions where it is not."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rgbt_jax.errors import InputError
from rgbt_jax.inference.model import Model, Result
from rgbt_jax.inference.watch import Watch
from rgbt_jax.labelling.shots import Shot, Views
from rgbt_jax.labels.model_labels import LabelledFrame
from rgbt_jax.tasks.people.merging import overlaps

# Down to this share of the model's threshold, a box is an ignore region and not background.
_UNSURE_SHARE = 0.25
_NEIGHBOUR_IOU = 0.3  # People move between frames.


class Teacher:
    def __init__(self, model: Model, path: Path, sample: Iterable[Views]) -> None:
        if "all_scores" not in model.predictor.OUTPUTS:
            raise InputError(f"{path} gives only a density map, and labels need boxes or points.")
        self._threshold = float(model.predictor.threshold)  # type: ignore[attr-defined]
        # Points cannot mark a region, so only boxes are worth keeping below the threshold.
        share = _UNSURE_SHARE if "boxes" in model.predictor.OUTPUTS else 1
        self.watch = Watch(model.with_threshold(share * self._threshold), sample)
        # A model that was trained again under its old name is another model.
        identity = json.dumps([model.provenance, model.cameras.to_json(), self._threshold])
        self.name = f"{path.resolve().name} ({zlib.crc32(identity.encode()):08x})"

    def label(self, shot: Shot, file: str) -> tuple[LabelledFrame, Result]:
        result = self.watch.predict(*shot.views)
        if result.count is None:
            raise InputError(f"{shot.id} has no usable camera ({', '.join(result.warnings)}).")
        if "swapped" in result.warnings:  # The dataset would have them so.
            raise InputError(f"{shot.id} seems to have its cameras exchanged. Exchange --rgb and --aux.")
        shapes = np.asarray(result.points if result.boxes is None else result.boxes, float)
        scores, size = np.asarray(result.scores, float), (result.rgb.shape[0], result.rgb.shape[1])
        if shot.neighbour and result.boxes is not None and len(scores):
            scores = _with_neighbour(result, self.watch.predict(*shot.neighbour))
        shapes = np.clip(shapes, 0, np.tile(size[::-1], 2)[: shapes.shape[1]]).round(2)
        real = (shapes[:, 2:] > shapes[:, : shapes.shape[1] - 2]).all(1)
        rows = shapes[real].tolist(), scores[real].round(4).tolist(), list(result.warnings)
        return LabelledFrame(shot.id, file, size, self.name, round(self._threshold, 4), *rows), result


def _with_neighbour(result: Result, neighbour: Result) -> np.ndarray:
    """Each box's mean score in both frames. One that only this frame has is likely a mistake."""
    scores = np.asarray(result.scores, float)
    if neighbour.count is None or neighbour.warnings != result.warnings:
        return scores
    shared = overlaps(np.asarray(result.boxes), np.asarray(neighbour.boxes))
    theirs, free = np.zeros(len(scores)), np.ones(shared.shape[1], bool)
    for index, row in enumerate(shared):  # best first
        if (row * free).max(initial=0) > _NEIGHBOUR_IOU:
            partner = (row * free).argmax()
            theirs[index], free[partner] = np.asarray(neighbour.scores)[partner], False
    return (scores + theirs) / 2
