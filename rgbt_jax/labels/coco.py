"""COCO's JSON, with the habits of the tools that write it."""

from pathlib import Path
from typing import Any

from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage


def coco_images(document: dict[str, Any], path: Path) -> list[MarkedImage]:
    names = {category["id"]: str(category["name"]) for category in document["categories"]}
    # Roboflow lists the project itself as the parent of its classes, and labels nothing with it.
    parents = {category.get("supercategory") for category in document["categories"]}
    used = {label["category_id"] for label in document["annotations"]}
    classes = tuple(
        str(category["name"])
        for category in document["categories"]
        if category["id"] in used or category["name"] not in parents - {category.get("supercategory")}
    )
    images = {}
    for image in document["images"]:
        if image["id"] in images:
            raise ValueError(f"two images have the id {image['id']}")
        size = marks.declared_size(image.get("height"), image.get("width"))
        images[image["id"]] = MarkedImage(path, str(image["file_name"]), size, classes=classes)
    for label in document["annotations"]:
        if label["image_id"] not in images or label["category_id"] not in names:
            raise ValueError(f"annotation {label.get('id')} names an image or a category that is not listed")
        image = images[label["image_id"]]
        attributes = label["attributes"] if isinstance(label.get("attributes"), dict) else {}
        crowd = marks.is_set(label.get("iscrowd"))
        # CVAT, known by the attribute that it gives every shape, sets iscrowd to say "this is a mask".
        if crowd and "occluded" in attributes and isinstance(label.get("segmentation"), dict):
            crowd = marks.is_set(attributes.get("is_crowd"))
            image.assumed = "has CVAT's masks, which all have `iscrowd`: each counts as one person."
        coordinates = _coordinates(label, marks.number(attributes.get("rotation") or 0))
        image.add(Mark(names[label["category_id"]], coordinates, crowd or marks.is_set(label.get("ignore"))))
    return list(images.values())


def _coordinates(label: dict[str, Any], degrees: float) -> tuple[float, ...]:
    box = marks.from_corner(*label["bbox"]) if label.get("bbox") else ()
    if box and box[:2] != box[2:]:
        return marks.turned(box, degrees)
    if (keypoints := label.get("keypoints")) and len(keypoints) == 3:
        return tuple(map(marks.number, keypoints[:2]))
    if keypoints:
        joints = zip(keypoints[::3], keypoints[1::3], keypoints[2::3], strict=True)
        if seen := [(x, y) for x, y, visibility in joints if marks.number(visibility)]:
            return marks.around_joints(seen)
    if isinstance(parts := label.get("segmentation"), list) and any(parts):
        return marks.around([point for part in parts for point in zip(part[::2], part[1::2], strict=True)])
    return box or marks.from_corner(*label["bbox"])
