"""CSV files of points or boxes, as spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

# Earlier headings win: a table may have both a running `id` and a `file`.
_IMAGE_HEADINGS = (
    *("image", "filename", "file", "imagename", "imagepath", "path", "img", "imageid", "frame"),
    *("filepath", "imagefile", "imgname", "imgpath"),
)
_VAGUE_IMAGE_HEADINGS = ("name", "stem", "id")
_CLASS_HEADINGS = (
    *("label", "class", "category", "classname", "labelname", "categoryname", "labels", "classes", "cls"),
    *("name", "type", "object", "objecttype", "kind", "tag", "classid", "categoryid", "labelid"),
)
_SHAPES: tuple[tuple[tuple[str, ...], Callable[..., tuple[float, ...]]], ...] = (
    (("xmin", "ymin", "xmax", "ymax"), marks.corners),
    (("x1", "y1", "x2", "y2"), marks.corners),
    (("left", "top", "right", "bottom"), marks.corners),
    (("x", "y"), marks.point),
    (("left", "top", "width", "height"), marks.from_corner),
    (("bboxx", "bboxy", "bboxwidth", "bboxheight"), marks.from_corner),  # makesense.ai
    (("xcenter", "ycenter", "width", "height"), marks.from_centre),
    (("cx", "cy", "w", "h"), marks.from_centre),
    (("axis1", "axis0"), marks.point),  # napari
)
_Rows = list[tuple[int, list[str]]]  # each with its line number
_MOST_TITLE_ROWS = 20


def read_rows(path: Path) -> _Rows:
    """The rows that are neither empty nor comments."""
    text = marks.read_text(path, marks.MAX_FILE_BYTES)
    # Beside semicolons or tabs a comma is a decimal mark, so those are tried first, on the last lines.
    ending = [line for line in text[-4096:].splitlines() if line.strip() and not line.startswith("#")][-3:]
    delimiter = next((mark for mark in "\t;|" if ending and all(mark in line for line in ending[-2:])), ",")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from None
    return [(line, row) for line, row in rows if any(row) and not _is_comment(row)]


def _is_comment(row: list[str]) -> bool:
    """NumPy starts its headings with #, a spreadsheet calls its first column so, and so may a file's name."""
    if not row[0].startswith("#") or re.fullmatch(r"#[A-Z/0]+[!?]|#N/A", row[0]):  # a spreadsheet's error
        return False
    return not (_shape_of(headings_of(row)) or PurePath(row[0]).suffix.lower() in IMAGE_SUFFIXES)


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
        if shape := _shape_of(headings_of(row)):
            _refuse_two_readings(path, row, shape[0])
            body = [(line, cells) for line, cells in rows[start + 1 :] if cells != row]
            return _images(path, headings_of(row), body, image_headings)
    if not rows:
        return [MarkedImage(path)] if named_after_image else []
    width = max(index + 1 for _, row in rows for index, cell in enumerate(row) if cell)
    untitled = itertools.dropwhile(lambda item: not (any(item[1][1:]) or is_number(item[1][0])), rows)
    if not (rows := [(line, cells[:width]) for line, cells in untitled]):
        return []
    if not (rows := _without_numbered_headings(rows)):
        return [MarkedImage(path)] if named_after_image else []
    first = rows[0][1]
    if named_after_image and 3 <= len(first) <= 6 and all(map(is_number, first)):
        numbers = [cells[0] for _, cells in rows]
        if len(first) > 3 or numbers not in ([str(n + i) for i in range(len(rows))] for n in (0, 1)):
            raise InputError(
                f"{path} has {len(first)} columns and no headings, so it does not say which are x and y. "
                "Add a row of headings, such as x, y or xmin, ymin, xmax, ymax."
            )
    numeric = list(map(is_number, first[-2:]))
    if len(first) in (2, 3) and (all(numeric) or (named_after_image and len(first) == 2 and any(numeric))):
        return _images(path, ["id", "x", "y"][-len(first) :], rows, image_headings)
    return []


def _shape_of(headings: list[str]) -> tuple[tuple[str, ...], Callable[..., tuple[float, ...]]] | None:
    return next((shape for shape in _SHAPES if set(shape[0]) <= set(headings)), None)


def _without_numbered_headings(rows: _Rows) -> _Rows:
    """pandas heads unnamed columns 0, 1 and R heads them V1, V2, each after a column of row numbers."""
    indexed = int(headings_of(rows[0][1])[0] in ("", "unnamed0"))
    named = [float(cell.replace(",", ".")) if is_number(cell) else cell for cell in rows[0][1][indexed:]]
    if len(named) < 2 or named not in ([*range(len(named))], [f"V{n + 1}" for n in range(len(named))]):
        return rows
    return [(line, cells[indexed:]) for line, cells in rows[1:]]


def _refuse_two_readings(path: Path, row: list[str], columns: tuple[str, ...]) -> None:
    headings = headings_of(row)
    if len(columns) == 2 and ({"w", "h"} <= set(headings) or {"width", "height"} <= set(headings)):
        raise InputError(
            f"{path} has x and y beside a width and a height, so they may be a corner, a centre or a point. "
            "Keep only x and y for points, or give boxes as xmin, ymin, xmax, ymax."
        )
    for heading in (*columns, *_IMAGE_HEADINGS, *_CLASS_HEADINGS):
        if headings.count(heading) > 1:
            raise InputError(f"{path} has {headings.count(heading)} columns headed `{heading}`. Keep one.")
    for cell, heading in zip(row, headings, strict=True):
        if heading in columns and re.search(r"(?i)%|\((percent|[cm]?m|[uµ]m|in|norm\w*)\)", cell):
            raise InputError(f"{path} has the column `{cell}`, which is not in pixels. Convert it.")
    if "axis2" in headings:
        raise InputError(f"{path} has points on three axes. Keep the image's two, headed x and y.")


def _class_column(headings: list[str], rows: _Rows, image_column: str | None) -> str | None:
    """The column that names people, under any heading, or else the first that is headed as a class."""
    known = [name for name in _CLASS_HEADINGS if name in headings and name != image_column]
    for name in (*known, *(name for name in headings if name != image_column)):
        column = headings.index(name)
        if any(column < len(row) and marks.is_person(row[column]) for _, row in rows):
            return name
    # Beside class numbers, as in YOLO's tables, the names are the clearer.
    worded = [
        name
        for name in known
        if any(cell and not is_number(cell) for _, row in rows for cell in row[headings.index(name) :][:1])
    ]
    return next(iter(worded or known), None)


def _images(
    path: Path, headings: list[str], rows: _Rows, image_headings: tuple[str, ...]
) -> list[MarkedImage]:
    columns, make_shape = _shape_of(headings) or _SHAPES[0]
    likeliest = (*_IMAGE_HEADINGS, _column_of_files(headings, rows), *image_headings)
    image_column = next((name for name in likeliest if name in headings), None)
    class_column = _class_column(headings, rows, image_column)
    images = {} if image_column else {"": MarkedImage(path)}
    classes: dict[str, int] = {}  # with the first line of each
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
                kind = cells[class_column] if class_column else ""
                classes.setdefault(kind, line)
                images[name].add(Mark(kind, make_shape(*values)))
    if "" in classes and not all(map(marks.is_person, filter(None, classes))):
        raise InputError(f"{path}, line {classes['']} names no class. Fill in `{class_column}` on every row.")
    return list(images.values())


def _column_of_files(headings: list[str], rows: _Rows) -> str | None:
    cells = zip(headings, rows[0][1] if rows else [], strict=False)
    return next((name for name, cell in cells if PurePath(cell).suffix.lower() in IMAGE_SUFFIXES), None)


def _by_heading(path: Path, headings: list[str], rows: _Rows) -> Iterator[tuple[int, dict[str, str]]]:
    for line, row in rows:
        if any(row[len(headings) :]):
            raise InputError(
                f"{path}, line {line} has more cells than there are headings. With decimal commas, "
                "separate the cells by semicolons."
            )
        yield line, dict(zip(headings, row + [""] * len(headings), strict=False))
