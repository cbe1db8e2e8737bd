"""YOLO's text files and its lists of class names."""

import re
from pathlib import Path

import yaml

from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


def read_yolo_labels(path: Path) -> list[MarkedImage]:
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


def read_class_names(path: Path) -> dict[str, str]:
    """Names by class number, from one name a line (with or without its number) or from a dataset's YAML."""
    text = marks.read_text(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        try:
            names = yaml.safe_load(text)["names"]
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(index): name for index, name in numbered if isinstance(name, str)}
        except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
            return {}  # some other YAML file
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    matches = [match for line in lines if (match := re.fullmatch(r"([0-9]{1,6})[\s:;,]+(.+)", line))]
    if len(matches) == len(lines):
        return {str(int(match[1])): match[2] for match in matches}
    return {str(index): line for index, line in enumerate(lines)}
