"""What any detector takes from its data: the threshold, whom to score, and whether to undo drift."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from rgbt_jax.errors import InputError
from rgbt_jax.examples import Labels, Split
from rgbt_jax.metrics.miss_rate import Bounds, labelled_boxes, miss_rate_curve
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.ops.drift import drifts
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.canvases import Canvases
from rgbt_jax.tasks.detection.prediction import BoxPredictor
from rgbt_jax.tasks.predictor import Predictor

# Of this many training frames, the share that may be out of alignment.
_DRIFT_FRAMES, _MOST_DRIFTED = 32, 0.2


def people_sizes(labels: Labels) -> Float[np.ndarray, "people 2"]:
    boxes = labelled_boxes(labels)
    sizes = boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]
    return sizes[~boxes.ignore & (sizes > 0).all(1)]


def shortest_scored(train: Sequence[Labels]) -> float:
    """Nothing like a person under half the height of the shortest one has been learnt."""
    if not len(sizes := np.concatenate([people_sizes(labels) for labels in train])):
        raise InputError("The training labels hold no people. Run `rgbt check` on the data folder.")
    return float(sizes[:, 1].min() // 2)


def with_best_threshold[AnyBoxPredictor: BoxPredictor](
    predictor: AnyBoxPredictor, predictions: list[Prediction], labels: Sequence[Labels]
) -> tuple[AnyBoxPredictor, list[Prediction]]:
    """That of highest F1 over everyone who is labelled, since `count` is meant for them all."""
    threshold = miss_rate_curve(predictions, labels, Bounds()).best_threshold() or predictor.threshold
    recounted = [
        dataclasses.replace(found, count=int((np.asarray(found.scores) >= threshold).sum()))
        for found in predictions
    ]
    return predictor.replace(threshold=threshold), recounted


def with_usable_drift(predictor: Predictor, train: Split) -> Any:
    """Its network, which undoes drift only if the training frames are aligned: it learns them as they are."""
    if not predictor.network.undo_drift:
        return predictor.network
    chosen = np.unique(np.linspace(0, len(train) - 1, _DRIFT_FRAMES).astype(int)).tolist()
    find, canvases = compiled(drifts), Canvases()
    moved = sum(bool(find(predictor.prepare([train[index]], canvases)).any()) for index in chosen)
    if moved <= _MOST_DRIFTED * len(chosen):
        return predictor.network
    logging.getLogger(__name__).warning(
        "The cameras are several pixels apart in %d of %d training frames, so model.undo_drift is off. "
        "`rgbt align` can correct a fixed offset.",
        *(moved, len(chosen)),
    )
    return predictor.network.clone(undo_drift=False)
