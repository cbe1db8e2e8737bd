"""Text files that label one image, with YOLO's rows or with points, and YOLO's lists of class names."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import yaml
from jaxtyping import Float

from rgbt_jax.labels import marks, tables
from rgbt_jax.labels.marks import Mark, MarkedImage

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_EXPECTED = "class, centre x, centre y, width and height as fractions of the image, or x and y in pixels"


@dataclasses.dataclass(frozen=True)
class ClassList:
    path: Path
    names: dict[str, str]  # by class number
    keypoint_fields: int | None = None  # after the box in each row; None unless an Ultralytics YAML says

    @property
    def ultralytics(self) -> bool:
        return self.keypoint_fields is not None


def read_text_labels(path: Path, classes: ClassList | None) -> list[MarkedImage]:
    rows = []
    for line_number, line in enumerate(marks.read_text(path).splitlines(), 1):
        # Commas separate the fields only where nothing else does; elsewhere they are decimal commas.
        fields = re.split(r",?[\s;]+", line.strip(" \t;,"))
        fields = fields[0].split(",") if len(fields) == 1 else fields
        if fields != [""] and not fields[0].startswith("#"):
            rows.append((line_number, fields))
            marks.check_count(len(rows) - 1, path)  # before a huge file fills the memory
    if rows and tables.headings_of(rows[0][1]) == ["x", "y"]:
        rows, points = rows[1:], True
    elif rows and rows[0][1] == [str(len(rows) - 1)]:  # The first line counts the others.
        rows, points = rows[1:], len(rows) == 1 or len(rows[1][1]) == 2
    else:
        points = _are_points([fields for _, fields in rows])
    keypoint_fields = classes.keypoint_fields if classes else None
    image = MarkedImage(path, fractions=not points)
    for line_number, fields in rows:
        with marks.expecting(_EXPECTED, f"{path}, line {line_number}"):
            image.add(_point(fields) if points else _box(fields, keypoint_fields, image))
    return [image]


def _are_points(rows: list[list[str]]) -> bool:
    """Two fields below 2 are a YOLO row that was cut short, or fractions, and not a place in pixels."""
    if rows and len(rows[0]) == 2:
        return not all(re.fullmatch(r"[01]?([.,][0-9]*)?", field) for row in rows for field in row)
    return bool(rows) and all(map(_is_jhu_row, rows))


def _is_jhu_row(fields: list[str]) -> bool:
    """JHU-Crowd's x, y, width, height, occlusion and blur, all whole numbers."""
    return bool(re.fullmatch(r"(-?[0-9]+ ){4}[123] [01]", " ".join(fields))) and fields[2:4] != ["0", "0"]


def _point(fields: list[str]) -> Mark:
    if len(fields) != 2 and not _is_jhu_row(fields):
        raise ValueError(f"it has {len(fields)} fields, among rows of points")
    return Mark("", marks.point(*fields[:2]))


def _box(fields: list[str], keypoint_fields: int | None, image: MarkedImage) -> Mark:
    index, *values = map(marks.number, fields)
    if len(values) < 4:
        raise ValueError(f"it has {len(fields)} fields, which do not say where x and y are")
    if not index.is_integer() or index < 0:
        raise ValueError("its class is impossible")
    if _starts_with_a_box(values, keypoint_fields):
        x, y, width, height = values[:4]
        if min(width, height) < 0:
            raise ValueError("its size is impossible")
        if len(values) == 5 and _fits(*values[1:]) and (values[0] > 1 or not _fits(*values[:4])):
            raise ValueError("its box seems to follow a score or a track's number. Put that last")
        if len(values) == 5 + (keypoint_fields or 0) and values[-1] % 1:
            image.assumed = "has a score after each label. Every row counts, whatever its score."
        box, coordinates = marks.from_centre(x, y, width, height), values[:4]
    else:
        coordinates = values[: len(values) // 2 * 2]  # A score may follow the corners.
        box = marks.around(list(zip(coordinates[::2], coordinates[1::2], strict=True)))
    if max(coordinates) > 2:
        raise ValueError("its values are pixels, not fractions of the image")
    return Mark(str(int(index)), box)


def _fits(x: float, y: float, width: float, height: float) -> bool:
    return max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) <= 0.52


def _starts_with_a_box(values: list[float], keypoint_fields: int | None) -> bool:
    """Otherwise the values are the corners of a polygon, or of a turned box."""
    more = np.array(values[4:])
    # A score, a track's number, or both.
    if len(more) <= 1 or (len(more) == 2 and more[1] > 1 and more[1].is_integer()):
        return True
    if keypoint_fields:
        if not 0 <= len(more) - keypoint_fields <= 2:
            raise ValueError(
                f"it has {len(more)} fields after the box, but kpt_shape makes {keypoint_fields}"
            )
        return True
    flags = more[2::3]
    if not len(more) % 3 and np.isin(flags, (0, 1, 2)).all() and (2 in flags or _in_box(values, 3)):
        return True  # keypoints, each with its visibility
    if keypoint_fields is None and any(
        _in_box(values, step) and _second_corner_strays(values, step) for step in (2, 3)
    ):
        raise ValueError(
            "it may be a polygon, or a box with keypoints. Add a data.yaml, with kpt_shape for those"
        )
    return False


def _keypoints(values: list[float], step: int) -> Float[np.ndarray, "points 2"]:
    """Those that are given, if the values after the box are keypoints of `step` fields each."""
    points = np.reshape(values[4 : 4 + (len(values) - 4) // step * step], (-1, step))[:, :2]
    return points[points.any(axis=1)]


def _in_box(values: list[float], step: int) -> bool:
    return bool((np.abs(_keypoints(values, step) - values[:2]) <= 0.6 * np.array(values[2:4])).all())


def _second_corner_strays(values: list[float], step: int) -> bool:
    """A width and a height, taken for a corner, lie far from the rest of a figure."""
    others = np.vstack([values[:2], _keypoints(values, step)])
    low, high = others.min(axis=0), others.max(axis=0)
    return len(others) > 4 and bool((np.abs(values[2:4] - (low + high) / 2) > high - low).any())


def lists_classes(path: Path) -> bool:
    return path.name.lower() in _NAME_LISTS or path.suffix.lower() in (".names", ".yaml", ".yml")


def read_class_list(path: Path) -> ClassList | None:
    """From one name a line, with or without its number, or from a dataset's YAML. None for other YAML."""
    text = marks.read_text(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        with marks.expecting("valid YAML", path):
            try:
                document = yaml.safe_load(text)
            except yaml.YAMLError as error:
                if re.search(r"(?m)^names\s*:", text):
                    raise ValueError(" ".join(str(error).split())) from None
                return None
            names = document.get("names") if isinstance(document, dict) else None
            if not isinstance(names, dict | list) or not names:
                return None
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            names = {str(index): str(name) for index, name in numbered if isinstance(name, str | int)}
            points, fields = document.get("kpt_shape") or (0, 0)
            return ClassList(path, names, int(points) * int(fields))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    matches = [match for line in lines if (match := re.fullmatch(r"([0-9]{1,6})[\s:;,]+(.+)", line))]
    if len(matches) == len(lines):
        return ClassList(path, {str(int(match[1])): match[2] for match in matches}) if lines else None
    return ClassList(path, {str(index): line for index, line in enumerate(lines)})
