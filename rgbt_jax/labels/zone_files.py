"""Named polygons and lines, from plain JSON or from LabelMe."""

import collections
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import Size, show_size
from rgbt_jax.cameras.rig import same_shape
from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.polygons import Polygon

_ZONES = 'zones as LabelMe JSON or as {"door": [[x, y], [x, y], [x, y]]}'
_LINES = 'lines as LabelMe JSON or as {"door": [[x, y], [x, y]]}'
_LINE_KINDS = ("line", "linestrip")
_CIRCLE_CORNERS = 64

Segment = Float[np.ndarray, "2 2"]  # a line's start and end
_Shape = tuple[str, str, Float[np.ndarray, "points 2"]]  # its name, its kind if the file says, and its points


def read_zones(source: Path | Mapping[str, Any]) -> tuple[dict[str, list[Polygon]], Size | None]:
    """Each name's polygons, and the size of the image that they were drawn on, where the file says."""
    with marks.expecting(_ZONES, source if isinstance(source, Path) else "The zones"):
        shapes, size = _read_shapes(source, "zone")
        zones = collections.defaultdict(list)
        # One LabelMe file may hold both the zones and the lines.
        for name, kind, points in [shape for shape in shapes if shape[1] not in _LINE_KINDS] or shapes:
            zones[name].append(_polygon(name, kind or "polygon", points))
        return dict(zones), size


def read_lines(path: Path) -> tuple[dict[str, Segment], Size | None]:
    """As `read_zones`, for lines."""
    with marks.expecting(_LINES, path):
        shapes, size = _read_shapes(path, "line")
        lines = []
        for name, kind, points in [shape for shape in shapes if shape[1] in _LINE_KINDS] or shapes:
            if kind and kind not in _LINE_KINDS:
                raise ValueError(f"{name!r} is a {kind}, not a line")
            if len(points) != 2 or (points[0] == points[1]).all():
                raise ValueError(f"{name!r} is not two different points")
            lines.append((name, points))
        return _no_twins(lines), size


def scale_to(size: Size | None, drawn_on: Size | None, source: object) -> Float[np.ndarray, " 2"]:
    """What takes an (x, y) of the image that was drawn on to a frame of this size."""
    if size is None or drawn_on is None:
        return np.ones(2)
    if not same_shape(drawn_on, size):
        raise InputError(
            f"{source}: drawn on an image of {show_size(drawn_on)}, but this one is "
            f"{show_size(size)}. Draw on a frame of the RGB camera, not on an overlay."
        )
    return np.divide(size, drawn_on)[::-1]


def _read_shapes(source: Path | Mapping[str, Any], what: str) -> tuple[list[_Shape], Size | None]:
    document: Any = source
    if isinstance(source, Path):
        # Given bytes, json takes a byte order mark and UTF-16 as well.
        document = json.loads(marks.read_bytes(source), object_pairs_hook=_no_twins)
    size = None
    if isinstance(document, Mapping) and (key := _wrapper(document, what)):
        size = marks.declared_size(document.get("imageHeight"), document.get("imageWidth"))
        document = document[key]
    shapes = []
    for name, kind, points in _entries(document, what):
        if not (name := " ".join(naming.composed(str(name)).split())) or not name.isprintable():
            raise ValueError(f"the name {name!r} is empty or has control characters")
        try:
            corners = np.array([(marks.number(x), marks.number(y)) for x, y in points]).reshape(-1, 2)
        except (TypeError, ValueError):
            raise ValueError(f"{name!r} is not a list of [x, y] points") from None
        shapes.append((name, kind, corners))
    if not shapes:
        raise ValueError(f"there is no {what}")
    if 0 < max(np.abs(corners).max(initial=0) for *_, corners in shapes) <= 1:
        raise ValueError("the coordinates are fractions of the image, not pixels")
    return shapes, size


def _no_twins(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """json would silently keep only the last of two equal keys."""
    for key, uses in collections.Counter(key for key, _ in items).items():
        if uses > 1:
            raise ValueError(f"{key!r} is named twice")
    return dict(items)


def _wrapper(document: Mapping[str, Any], what: str) -> str | None:
    """The key that holds all the shapes, unless it is only one shape's name."""
    for key in ("shapes", f"{what}s"):
        value = document.get(key)
        if isinstance(value, Mapping) or (
            isinstance(value, list) and all(isinstance(shape, Mapping) for shape in value)
        ):
            return key
    return None


def _entries(document: Any, what: str) -> list[tuple[str, str, Any]]:
    """Each shape's name, kind and points."""
    if isinstance(document, Mapping):
        return [(name, "", points) for name, points in document.items()]
    if not isinstance(document, list) or not all(isinstance(shape, Mapping) for shape in document):
        raise ValueError(f"the {what}s have no names")
    return [
        (
            shape["label" if "label" in shape else "name"],
            shape.get("shape_type") or "",
            shape["polygon" if "polygon" in shape else "points"],
        )
        for shape in document
    ]


def _polygon(name: str, kind: str, corners: Float[np.ndarray, "points 2"]) -> Polygon:
    if kind == "rectangle":
        left, top, right, bottom = marks.around(corners.tolist())
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    elif kind == "circle":
        centre, rim = corners
        angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
        corners = centre + np.linalg.norm(rim - centre) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    elif kind not in ("polygon", "oriented_rectangle"):
        raise ValueError(f"{name!r} is a {kind}, not a polygon, rectangle or circle")
    if len(corners) < 3 or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise ValueError(f"{name!r} has no area: it needs three corners that are not on one line")
    return corners
