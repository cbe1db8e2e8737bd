"""Label Studio's own JSON export: a list of tasks, with coordinates in percent."""

import collections
import urllib.parse
from pathlib import Path, PurePosixPath
from typing import Any

from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

_SHAPES = ("rectangle", "keypoint", "polygon", "ellipse", "brush", "bitmask", "vector")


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
    # A plain shape's class comes in a second result of the same id.
    names = {item.get("id"): item["value"]["labels"] for item in results if item["type"] == "labels"}
    regions = [item for item in results if item["type"].removesuffix("labels") in _SHAPES]
    boxes = {item.get("id") for item in regions if item["type"].startswith("rectangle")} - {None}
    by_file = collections.defaultdict(list)
    for item in regions:
        if not (item["type"].startswith("keypoint") and item.get("parentID") in boxes):  # a box's joints
            by_file[next(iter(files.values())) if len(files) == 1 else files[item["to_name"]]].append(item)
    images = []
    for name, items in by_file.items():
        size = marks.declared_size(items[0]["original_height"], items[0]["original_width"])
        if size is None:
            raise ValueError(f"{name} has no size")
        images.append(MarkedImage(path, name, size))
        for item in items:
            classes = item["value"].get(item["type"]) or names.get(item.get("id")) or [""]
            name = next((word for word in classes if word.lower() in marks.WORDS_FOR_PERSON), classes[0])
            images[-1].add(Mark(name, _coordinates(item["type"], item["value"], *size)))
    return images or [MarkedImage(path, next(iter(files.values())))]


def _coordinates(kind: str, value: dict[str, Any], height: int, width: int) -> tuple[float, ...]:
    def pixels(x: Any, y: Any) -> tuple[float, float]:
        return marks.number(x) * width / 100, marks.number(y) * height / 100

    degrees = marks.number(value.get("rotation") or 0)
    if kind.startswith("rectangle"):
        corner = pixels(value["x"], value["y"])
        box = marks.from_corner(*corner, *pixels(value["width"], value["height"]))
        return marks.turned(box, degrees, about=corner)
    if kind.startswith("keypoint"):
        return pixels(value["x"], value["y"])
    if kind.startswith("ellipse"):
        radii = pixels(value["radiusX"], value["radiusY"])
        return marks.around_ellipse(*pixels(value["x"], value["y"]), *radii, degrees)
    if kind.startswith("polygon"):
        return marks.around([pixels(x, y) for x, y in value["points"]])
    return ()
