"""COCO's average precision, through pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rgbt_jax.examples import Labels
from rgbt_jax.metrics.miss_rate import Bounds, labelled_boxes, ranked
from rgbt_jax.predictions import Prediction


def average_precision(
    predictions: Sequence[Prediction], labels: Sequence[Labels], bounds: Bounds
) -> dict[str, float | None]:
    """`ap50`, and `ap` over IoU 0.5 to 0.95, from 0 to 1. Boxes that do not count are crowd regions."""
    truth, detections, most_detections = [], [], 1
    for frame, (prediction, frame_labels) in enumerate(zip(predictions, labels, strict=True)):
        people = labelled_boxes(frame_labels)
        for box, counted in zip(people.xyxy, bounds.counted(people), strict=True):
            truth.append(_annotation(frame, box, iscrowd=int(not counted)))
        boxes, scores = ranked(prediction)
        detections += [_annotation(frame, box, score=score) for box, score in zip(boxes, scores, strict=True)]
        most_detections = max(most_detections, len(boxes))
    if all(box["iscrowd"] for box in truth):
        return {"ap50": None, "ap": None}

    with contextlib.redirect_stdout(io.StringIO()):  # pycocotools prints its progress
        evaluation = COCOeval(_dataset(truth, len(labels)), _dataset(detections, len(labels)), "bbox")
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, np.inf]], ["all"]
        # COCO's limit of 100 detections a frame would count a larger crowd as missed.
        evaluation.params.maxDets = [most_detections]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"]  # the first axis is the IoU threshold
    return {"ap50": float(precision[0].mean()), "ap": float(precision.mean())}


def _annotation(frame: int, box: np.ndarray, **fields: float) -> dict[str, Any]:
    x1, y1, x2, y2 = box.tolist()
    width, height = x2 - x1, y2 - y1
    return {
        "image_id": frame,
        "category_id": 1,
        "bbox": [x1, y1, width, height],
        "area": width * height,
        **fields,
    }


def _dataset(annotations: list[dict[str, Any]], frames: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": frame} for frame in range(frames)],
        "categories": [{"id": 1}],
        # From 1, because pycocotools reads a match with id 0 as no match.
        "annotations": [{"id": number, **box} for number, box in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco
