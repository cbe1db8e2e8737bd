"""YOLO's text files and its lists of class names."""

import dataclasses
import re
from pathlib import Path

import yaml

from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


def read_text_labels(path: Path, classes: "ClassList | None") -> list[MarkedImage]:
    image = MarkedImage(path, fractions=True)
    for line_number, line in enumerate(marks.read_text(path).splitlines(), 1):
        # Commas separate the fields only where nothing else does; elsewhere they are decimal commas.
        fields = re.split(r",?[\s;]+", line.strip(" \t;,"))
        fields = fields[0].split(",") if len(fields) == 1 else fields
        if fields == [""] or fields[0].startswith("#"):
            continue
        with marks.expecting("class, centre x, centre y, width, height", f"{path}, line {line_number}"):
            image.add(_mark([marks.number(field) for field in fields]))
    return [image]


def _mark(values: list[float]) -> Mark:
    if len(values) != 5:
        raise ValueError(f"it has {len(values)} fields")
    index, x, y, width, height = values
    if not index.is_integer() or min(index, width, height) < 0:
        raise ValueError("its class or its size is impossible")
    if max(values[1:]) > 2:
        raise ValueError("its values are pixels, not fractions of the image")
    return Mark(str(int(index)), (x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def lists_classes(path: Path) -> bool:
    return path.name.lower() in _NAME_LISTS or path.suffix.lower() in (".names", ".yaml", ".yml")


@dataclasses.dataclass(frozen=True)
class ClassList:
    path: Path
    names: dict[str, str]  # by class number
    keypoint_fields: int | None = None  # after the box in each row; None unless an Ultralytics YAML says

    @property
    def ultralytics(self) -> bool:
        return self.keypoint_fields is not None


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
