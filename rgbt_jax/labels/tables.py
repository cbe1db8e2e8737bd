"""CSV files of points or boxes, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

# Earlier headings win: a table may have both a running `id` and a `file`.
_IMAGE_HEADINGS = ("image", "filename", "file", "imagename", "imagepath", "path", "img", "imageid", "frame")
_VAGUE_IMAGE_HEADINGS = ("name", "stem", "id")
_CLASS_HEADINGS = ("label", "class", "category", "classname")
_SHAPES = (
    (("xmin", "ymin", "xmax", "ymax"), marks.corners),
    (("x1", "y1", "x2", "y2"), marks.corners),
    (("x", "y"), lambda x, y: (marks.number(x), marks.number(y))),
)
_MOST_TITLE_ROWS = 20


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line number."""
    text = marks.read_text(path, marks.MAX_FILE_BYTES)
    # Beside semicolons or tabs a comma is a decimal mark, so those are tried first, on the last lines.
    ending = [line for line in text[-4096:].splitlines() if line.strip() and not line.startswith("#")][-3:]
    delimiter = next((mark for mark in "\t;|" if ending and all(mark in line for line in ending[-2:])), ",")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from None
    return [(line, row) for line, row in rows if any(row) and not row[0].startswith("#")]


def headings_of(row: list[str]) -> list[str]:
    """Lower case, without spaces, punctuation or a unit in brackets."""
    return [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in row]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?", cell))


def read_table_labels(path: Path, *, named_after_image: bool) -> list[MarkedImage]:
    """Empty for a table without coordinates. In one image's own table, `id` only numbers the rows."""
    rows = read_rows(path)
    image_headings = _IMAGE_HEADINGS + (() if named_after_image else _VAGUE_IMAGE_HEADINGS)
    for start, (_, row) in enumerate(rows[:_MOST_TITLE_ROWS]):
        headings = headings_of(row)
        if any(set(columns) <= set(headings) for columns, _ in _SHAPES):
            body = [(line, cells) for line, cells in rows[start + 1 :] if cells != row]
            return _images(path, headings, body, image_headings)
    first = rows[0][1] if rows else []
    if len(first) in (2, 3) and all(map(is_number, first[-2:])):
        return _images(path, ["id", "x", "y"][-len(first) :], rows, image_headings)
    return []


def _images(
    path: Path, headings: list[str], rows: list[tuple[int, list[str]]], image_headings: tuple[str, ...]
) -> list[MarkedImage]:
    columns, make_shape = next(shape for shape in _SHAPES if set(shape[0]) <= set(headings))
    if len(columns) == 2 and ({"w", "h"} <= set(headings) or {"width", "height"} <= set(headings)):
        raise InputError(
            f"{path} has x and y beside a width and a height, so they may be a corner, a centre or a point. "
            "Keep only x and y for points, or give boxes as xmin, ymin, xmax, ymax."
        )
    image_column = next((name for name in image_headings if name in headings), None)
    class_column = next((name for name in _CLASS_HEADINGS if name in headings), None)
    images = {} if image_column else {"": MarkedImage(path)}
    for line, cells in _by_heading(path, headings, rows):
        with marks.expecting(f"a number for each of {', '.join(columns)}", f"{path}, line {line}"):
            name = cells[image_column] if image_column else ""
            if image_column and not name:
                raise InputError(
                    f"{path}, line {line} names no image. Fill in `{image_column}` on every row."
                )
            if name not in images:
                images[name] = MarkedImage(path, name)
            values = [cells[column] for column in columns]
            if any(values):  # a name alone is an image with nobody in it
                images[name].add(Mark(cells[class_column] if class_column else "", make_shape(*values)))
    return list(images.values())


def _by_heading(
    path: Path, headings: list[str], rows: list[tuple[int, list[str]]]
) -> Iterator[tuple[int, dict[str, str]]]:
    for line, row in rows:
        if any(row[len(headings) :]):
            raise InputError(
                f"{path}, line {line} has more cells than there are headings. With decimal commas, "
                "separate the cells by semicolons."
            )
        yield line, dict(zip(headings, row + [""] * len(headings), strict=False))
