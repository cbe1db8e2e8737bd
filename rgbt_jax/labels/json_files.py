"""Tells the JSON formats apart, and reads the two small ones: LabelMe, and a plain list of points."""

import collections
import json
from pathlib import Path
from typing import Any

from rgbt_jax.labels import label_studio, marks
from rgbt_jax.labels.coco import coco_images
from rgbt_jax.labels.marks import Mark, MarkedImage


def read_json_labels(path: Path) -> list[MarkedImage]:
    """Empty for a JSON file that is not one of these formats."""
    with marks.expecting("valid JSON", path):
        document = json.loads(marks.read_bytes(path))
    tasks = document if isinstance(document, list) else [document]
    if any(map(label_studio.is_task, tasks)):
        with marks.expecting("Label Studio's tasks", path):
            return [image for task in tasks for image in label_studio.task_images(task, path)]
    if not isinstance(document, dict):
        return []
    if "images" in document and "annotations" in document:
        with marks.expecting("COCO labels", path):
            return coco_images(document, path)
    if "shapes" in document:
        with marks.expecting("LabelMe labels", path):
            return [_labelme(document, path)]
    if "points" in document:
        with marks.expecting("`points` as a list of [x, y]", path):
            image = MarkedImage(path)
            for point in document["points"]:
                x, y, *_ = (point["x"], point["y"]) if isinstance(point, dict) else point
                image.add(Mark("", marks.point(x, y)))
            return [image]
    return []


def _labelme(document: dict[str, Any], path: Path) -> MarkedImage:
    """Shapes of one label and one `group_id` are the parts of one person."""
    size = marks.declared_size(document.get("imageHeight"), document.get("imageWidth"))
    people = collections.defaultdict(list)
    for place, shape in enumerate(document["shapes"]):
        kind, name, points = shape.get("shape_type") or "polygon", str(shape["label"]), shape["points"]
        group = shape.get("group_id")
        if len(points) == 1 or kind in ("points", "circle"):
            # A circle is its centre, then a point on its rim.
            found = [marks.point(x, y) for x, y in points[: 1 if kind == "circle" else None]]
        else:
            found = [marks.around(points)]
        for part, coordinates in enumerate(found):
            key = (place, part) if group in (None, "") else str(group)
            people[name, key].append(Mark(name, coordinates))
    image = MarkedImage(path, size=size)
    for parts in people.values():
        image.add(marks.joined(parts))
    return image
