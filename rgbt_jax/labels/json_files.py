"""COCO, LabelMe, and RGBT-CC's list of points."""

import json
from pathlib import Path
from typing import Any

from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage


def read_json_labels(path: Path) -> list[MarkedImage]:
    """Empty for a JSON file that is not one of these formats."""
    with marks.expecting("valid JSON", path):
        document = json.loads(marks.read_bytes(path))
    if not isinstance(document, dict):
        return []
    if "images" in document and "annotations" in document:
        with marks.expecting("COCO labels", path):
            return _coco(document, path)
    if "shapes" in document:
        with marks.expecting("LabelMe labels", path):
            return [_labelme(document, path)]
    if "points" in document:
        with marks.expecting("`points` as a list of [x, y]", path):
            image = MarkedImage(path)
            for x, y, *_ in document["points"]:
                image.add(Mark("", (marks.number(x), marks.number(y))))
            return [image]
    return []


def _coco(document: dict[str, Any], path: Path) -> list[MarkedImage]:
    names = {category["id"]: str(category["name"]) for category in document["categories"]}
    images = {}
    for image in document["images"]:
        if image["id"] in images:
            raise ValueError(f"two images have the id {image['id']}")
        size = marks.declared_size(image.get("height"), image.get("width"))
        images[image["id"]] = MarkedImage(path, str(image["file_name"]), size, classes=tuple(names.values()))
    for label in document["annotations"]:
        if label["image_id"] not in images or label["category_id"] not in names:
            raise ValueError(f"annotation {label.get('id')} names an image or a category that is not listed")
        if not label.get("bbox") and len(label.get("keypoints", ())) == 3:
            coordinates = tuple(map(marks.number, label["keypoints"][:2]))
        else:
            coordinates = marks.from_corner(*label["bbox"])
        ignore = any(int(label.get(flag) or 0) for flag in ("iscrowd", "ignore"))
        images[label["image_id"]].add(Mark(names[label["category_id"]], coordinates, ignore))
    return list(images.values())


def _labelme(document: dict[str, Any], path: Path) -> MarkedImage:
    image = MarkedImage(
        path, size=marks.declared_size(document.get("imageHeight"), document.get("imageWidth"))
    )
    for shape in document["shapes"]:
        kind, name, points = shape.get("shape_type") or "polygon", str(shape["label"]), shape["points"]
        if len(points) == 1 or kind in (
            "points",
            "circle",
        ):  # A circle is its centre, then a point on its rim.
            for x, y in points[:1] if kind == "circle" else points:
                image.add(Mark(name, (marks.number(x), marks.number(y))))
        else:
            image.add(Mark(name, marks.around(points)))
    return image
