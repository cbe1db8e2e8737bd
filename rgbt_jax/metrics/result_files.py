"""Detectors' result files: text rows with frames counted from 1, or a COCO list with ids counted from 0."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.metrics.miss_rate import ranked
from rgbt_jax.predictions import Prediction

_COLUMNS = ["frame", "x", "y", "w", "h", "score"]


def read_results(path: str | Path, frames: int) -> list[Prediction]:
    """One prediction for each frame of the list, whatever the order of the file."""
    path = Path(path)
    text = marks.read_text(path, marks.MAX_FILE_BYTES)
    first, entries = (0, _coco_entries(text, path)) if _is_coco(path) else (1, _text_entries(text))

    rows: list[list[list[float]]] = [[] for _ in range(frames)]
    for place, fields in entries:
        frame, x, y, width, height, score = _numbers(fields, f"{path}, {place}")
        if not frame.is_integer() or not first <= frame < first + frames:
            raise InputError(
                f"{path}, {place}: frame {frame:g} is not among the labels' frames, {first} to "
                f"{first + frames - 1}. Text files count from 1 and JSON files from 0; check that the "
                "labels are this test set's."
            )
        rows[int(frame) - first].append([x, y, x + width, y + height, score])
    # Sorted by position too, so that equal scores do not make the result depend on the order of the file.
    tables = [np.array(sorted(found, key=lambda row: (-row[4], row))).reshape(-1, 5) for found in rows]
    return [Prediction(len(table), boxes=table[:, :4], scores=table[:, 4]) for table in tables]


def write_results(path: str | Path, predictions: Sequence[Prediction]) -> None:
    """Writes every detection, with frames numbered in the order given: as COCO if `path` ends in .json."""
    path = Path(path)
    rows = [
        (frame, [x1, y1, x2 - x1, y2 - y1], score)
        for frame, (boxes, scores) in enumerate(map(ranked, predictions))
        for (x1, y1, x2, y2), score in zip(boxes.tolist(), scores.tolist(), strict=True)
    ]
    if _is_coco(path):
        text = json.dumps([{"image_id": i, "category_id": 1, "bbox": box, "score": s} for i, box, s in rows])
    else:
        text = "".join(",".join(map(repr, [frame + 1, *box, score])) + "\n" for frame, box, score in rows)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _text_entries(text: str) -> Iterator[tuple[str, list[Any]]]:
    for number, line in enumerate(text.splitlines(), 1):
        # One separator a line, so that a decimal comma is refused rather than read as two numbers.
        separator = next((mark for mark in ";\t," if mark in line.strip()), r"\s+")
        fields = [field.strip().strip('"') for field in re.split(separator, line.strip())]
        while fields and not fields[-1]:
            fields.pop()
        if fields and not line.startswith("# ") and [field.lower() for field in fields] != _COLUMNS:
            yield f"line {number}", fields


def _coco_entries(text: str, path: Path) -> list[tuple[str, list[Any]]]:
    try:
        detections = json.loads(text) if text.strip() else []
        if not isinstance(detections, list):
            raise ValueError("it holds no list")
        if len(categories := {box.get("category_id") for box in detections}) > 1:
            raise ValueError(f"it mixes the categories {sorted(categories, key=str)}")
        return [
            (f"entry {number}", [box["image_id"], *box["bbox"], box["score"]])
            for number, box in enumerate(detections, 1)
        ]
    except marks.PARSING_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a COCO result file: {cause}. Give a list of people, each with image_id, "
            "bbox and score."
        ) from None


def _numbers(fields: list[Any], place: str) -> list[float]:
    try:
        numbers = [float(field) for field in fields]
    except marks.PARSING_ERRORS:
        numbers = []
    if len(numbers) != len(_COLUMNS) or not all(map(math.isfinite, numbers)):
        raise InputError(
            f"{place}: cannot read {str(fields)[:100]}. A detection is six finite numbers with decimal "
            f"points: {','.join(_COLUMNS)}."
        )
    if min(numbers[3:5]) < 0:
        raise InputError(f"{place}: the width or height is negative. Give boxes as x, y, w, h.")
    return numbers
