"""Named polygons, from plain JSON or from LabelMe."""

import collections
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import Size
from rgbt_jax.labels import marks
from rgbt_jax.labels.polygons import Polygon

_EXPECTED = 'zones as LabelMe JSON or as {"door": [[x, y], [x, y], [x, y]]}'
_CIRCLE_CORNERS = 64


def read_zones(source: Path | Mapping[str, Any]) -> tuple[dict[str, list[Polygon]], Size | None]:
    """Each name's polygons, and the size of the image that they were drawn on, where the file says."""
    with marks.expecting(_EXPECTED, source if isinstance(source, Path) else "The zones"):
        document: Any = source
        if isinstance(source, Path):
            # Given bytes, json takes a byte order mark and UTF-16 as well.
            document = json.loads(marks.read_bytes(source), object_pairs_hook=_no_twins)
        size = None
        if isinstance(document, Mapping) and (key := _wrapper(document)):
            size = marks.declared_size(document.get("imageHeight"), document.get("imageWidth"))
            document = document[key]
        zones = collections.defaultdict(list)
        for name, kind, points in _shapes(document):
            if not (name := " ".join(naming.composed(str(name)).split())) or not name.isprintable():
                raise ValueError(f"the name {name!r} is empty or has control characters")
            zones[name].append(_polygon(name, kind, points))
        if not zones:
            raise ValueError("there is no zone")
        if all(np.abs(polygon).max() <= 1 for polygons in zones.values() for polygon in polygons):
            raise ValueError("the coordinates are fractions of the image, not pixels")
        return dict(zones), size


def _no_twins(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """json would silently keep only the last of two equal keys."""
    for key, uses in collections.Counter(key for key, _ in items).items():
        if uses > 1:
            raise ValueError(f"{key!r} is named twice")
    return dict(items)


def _wrapper(document: Mapping[str, Any]) -> str | None:
    """The key that holds all the zones, unless it is only one zone's name."""
    for key in ("shapes", "zones"):
        value = document.get(key)
        if isinstance(value, Mapping) or (
            isinstance(value, list) and all(isinstance(shape, Mapping) for shape in value)
        ):
            return key
    return None


def _shapes(document: Any) -> list[tuple[str, str, Any]]:
    """Each shape's name, kind and points."""
    if isinstance(document, Mapping):
        return [(name, "polygon", points) for name, points in document.items()]
    if not isinstance(document, list) or not all(isinstance(shape, Mapping) for shape in document):
        raise ValueError("the zones have no names")
    return [
        (
            shape["label" if "label" in shape else "name"],
            shape.get("shape_type") or "polygon",
            shape["polygon" if "polygon" in shape else "points"],
        )
        for shape in document
    ]


def _polygon(name: str, kind: str, points: Any) -> Polygon:
    try:
        corners = np.array([(marks.number(x), marks.number(y)) for x, y in points]).reshape(-1, 2)
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} is not a list of [x, y] points") from None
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
