"""Label Studio's own JSON export: a list of tasks, with coordinates in percent."""

import collections
import urllib.parse
from pathlib import Path, PurePosixPath
from typing import Any

from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points", "rle", "vertices")


def is_task(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("data"), dict) and "annotations" in item


def task_images(task: dict[str, Any], path: Path) -> list[MarkedImage]:
    """An entry for each annotator who did not skip the task, or for the one marked as the ground truth."""
    done = [item for item in task["annotations"] if not item.get("was_cancelled")]
    done = [item for item in done if item.get("ground_truth")] or done
    return [image for item in done for image in _images(item["result"], _files(task["data"]), path)]


def _files(data: dict[str, Any]) -> dict[str, str]:
    """The task's images by their keys. Each is an upload, a URL, or the `d` of a local file's URL."""
    files = {}
    for key, value in data.items():
        url = urllib.parse.urlsplit(value if isinstance(value, str) else "")
        name = urllib.parse.unquote(url.query[2:] if url.query.startswith("d=") else url.path)
        if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES:
            files[key] = name
    if not files:
        raise ValueError("a task names no image file")
    return files


def _images(results: list[dict[str, Any]], files: dict[str, str], path: Path) -> list[MarkedImage]:
    # A region's class, its choices and its comments may each be a result that repeats its id and its shape.
    regions = collections.defaultdict(list)
    for item in results:
        if shape := {key: item["value"][key] for key in _GEOMETRY if key in item.get("value", ())}:
            regions[item.get("id"), str(shape)].append(item)
    boxes = {key for (key, _), items in regions.items() if key and "height" in items[0]["value"]}
    images: dict[str, MarkedImage] = {}
    for items in regions.values():
        first = items[0]
        if first.get("parentID") in boxes and "height" not in first["value"]:
            continue  # a joint of that box
        name = next(iter(files.values())) if len(files) == 1 else files[first["to_name"]]
        if not (size := marks.declared_size(first["original_height"], first["original_width"])):
            raise ValueError(f"{name} has no size")
        fields = [field for item in items for field in item["value"].items()]
        classes = [word for key, words in fields if key.endswith("labels") for word in words] or [""]
        mark = Mark(next(filter(marks.is_person, classes), classes[0]), _coordinates(first["value"], *size))
        images.setdefault(name, MarkedImage(path, name, size)).add(mark)
    return list(images.values()) or [MarkedImage(path, next(iter(files.values())))]


def _coordinates(value: dict[str, Any], height: int, width: int) -> tuple[float, ...]:
    def pixels(x: Any, y: Any) -> tuple[float, float]:
        return marks.number(x) * width / 100, marks.number(y) * height / 100

    degrees = marks.number(value.get("rotation") or 0)
    if "height" in value:
        corner = pixels(value["x"], value["y"])
        box = marks.from_corner(*corner, *pixels(value["width"], value["height"]))
        return marks.turned(box, degrees, about=corner)
    if "radiusX" in value:
        radii = pixels(value["radiusX"], value["radiusY"])
        return marks.around_ellipse(*pixels(value["x"], value["y"]), *radii, degrees)
    if "points" in value:
        return marks.around([pixels(x, y) for x, y in value["points"]])
    return pixels(value["x"], value["y"]) if "x" in value else ()
