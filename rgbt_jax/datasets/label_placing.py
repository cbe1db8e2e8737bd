"""Puts a pair's labels into the pixels of its upright RGB image."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.spatial
from jaxtyping import Float

from rgbt_jax.cameras.images import show_size
from rgbt_jax.cameras.rig import map_boxes, map_points, resizing, same_shape
from rgbt_jax.datasets.folders.label_finding import Found
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels
from rgbt_jax.labels.marks import Mark

_Placed = tuple[Float[np.ndarray, "points 2"], BoxLabels]
# Pixels. One tool's two exports differ by rounding, and by whether they count from 0 or from 1.
_SAME_PLACE = 2.0


def place_labels(
    entry: Entry, found: Sequence[Found], aux_to_rgb: Float[np.ndarray, "3 3"], survey: Survey
) -> Entry:
    """Where both cameras have labels, the RGB camera's are the people and the other's are `aux_boxes`."""
    by_camera: dict[bool, tuple[Found, _Placed]] = {}
    for item in found:
        on_aux = survey.only == "aux" if survey.only else _drawn_on_aux(item, entry)
        placed = _place(item, entry, aux_to_rgb if on_aux else None)
        first, first_placed = by_camera.setdefault(on_aux, (item, placed))
        counts = len(first.image.marks), len(item.image.marks)
        if first is not item and (counts[0] != counts[1] or not _agree(first_placed, placed)):
            how = "in other places" if counts[0] == counts[1] else "with {} and {} people".format(*counts)
            raise InputError(
                f"{first.image.source} and {item.image.source} both label {entry.labels.id}, {how}. "
                "Remove one of them."
            )
    item, (points, boxes) = by_camera.get(False) or by_camera[True]
    entry = dataclasses.replace(entry, difficult=sum(mark.difficult for mark in item.image.marks))
    if len(points) and len(boxes.xyxy):
        survey.say(
            survey.warnings,
            "points and boxes",
            f"{item.image.source} has both points and boxes for {entry.labels.id}. Each counts as a person.",
        )
    people = keep_inside(np.concatenate([points, boxes.centres()]), entry, item.image.source, survey)
    if len(points):
        return entry.with_labels(points=people)
    aux_boxes = by_camera[True][1][1] if len(by_camera) == 2 else None
    return entry.with_labels(points=people, boxes=boxes, aux_boxes=aux_boxes)


def keep_inside(
    points: Float[np.ndarray, "points 2"], entry: Entry, source: object, survey: Survey
) -> Float[np.ndarray, "points 2"]:
    """Moves people who lie outside the image to its border, so that the count stays what was labelled."""
    corner = np.array(entry.labels.size[::-1], np.float32)
    inside = np.clip(points, 0, np.nextafter(corner, 0)).astype(np.float32)
    if (far := np.abs(inside - points).max(axis=1, initial=0) > 1).any():
        x, y = points[far][0]
        survey.say(
            survey.warnings,
            "outside",
            f"{source} has {far.sum()} of {len(points)} people outside the {show_size(entry.labels.size)} "
            f"image {entry.labels.id}, such as at ({x:.0f}, {y:.0f}). They are counted at its border.",
        )
    return inside


def with_boxes(entry: Entry, boxes: BoxLabels, aux_boxes: BoxLabels | None = None) -> Entry:
    """A benchmark's boxes as they are, also where they leave the frame."""
    return entry.with_labels(points=boxes.centres(), boxes=boxes, aux_boxes=aux_boxes)


def box_labels(boxes: Sequence[Mark]) -> BoxLabels:
    return BoxLabels(
        np.array([mark.coordinates for mark in boxes], np.float32).reshape(-1, 4),
        np.array([mark.ignore for mark in boxes], bool),
        np.array([mark.occlusion for mark in boxes], np.int8),
    )


def moved(boxes: BoxLabels, matrix: Float[np.ndarray, "3 3"]) -> BoxLabels:
    return BoxLabels(map_boxes(matrix, boxes.xyxy).astype(np.float32), boxes.ignore, boxes.occlusion)


def _agree(first: _Placed, second: _Placed) -> bool:
    """Whether each mark has its like in the other set. A point is like a box that it is the centre of."""
    if len(first[0]) or len(second[0]):
        one, other = (np.concatenate([points, boxes.centres()]) for points, boxes in (first, second))
    else:
        one, other = first[1].xyxy, second[1].xyxy
    return all(
        (scipy.spatial.KDTree(a).query(b, p=np.inf)[0] <= _SAME_PLACE).all()
        for a, b in ((one, other), (other, one))
    )


def _drawn_on_aux(item: Found, entry: Entry) -> bool:
    rgb_size, aux_size = entry.rgb_header.size, entry.aux_header.size
    if rgb_size != aux_size and item.image.size in (rgb_size, aux_size):
        return item.image.size == aux_size
    return item.camera in ("thermal", "depth")


def _place(item: Found, entry: Entry, aux_to_rgb: Float[np.ndarray, "3 3"] | None) -> _Placed:
    image = item.image
    path, header = (entry.rgb, entry.rgb_header) if aux_to_rgb is None else (entry.aux, entry.aux_header)
    if image.size and not same_shape(image.size, header.size):
        turned = " The tool may have ignored its EXIF rotation." if header.orientation > 4 else ""
        raise InputError(
            f"{image.source} was drawn on a {show_size(image.size)} image, but {path} is "
            f"{show_size(header.size)}.{turned} Label the image as it is now."
        )
    matrix = resizing((1, 1) if image.fractions else image.size or header.size, header.size)
    matrix = matrix if aux_to_rgb is None else aux_to_rgb @ matrix
    points = np.array(
        [mark.coordinates for mark in image.marks if len(mark.coordinates) == 2 and not mark.ignore]
    )
    boxes = box_labels([mark for mark in image.marks if len(mark.coordinates) == 4])
    return map_points(matrix, points.reshape(-1, 2)), moved(boxes, matrix)
