"""KAIST's label files: bbGt text, and the JSON in which KAIST's and CVC-14's test labels circulate."""

import json
import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Labels
from rgbt_jax.labels import marks

KAIST_SIZE = (512, 640)
NIGHT_SETS = (3, 4, 5, 9, 10, 11)
_KAIST_FRAME = re.compile(r"set(\d\d)[/_](V\d{3})[/_](I\d{5})")

_Row = tuple[float, float, float, float, int, bool]  # x, y, width, height, occlusion, ignore


def lighting_of(frame: str) -> str:
    """Day or night, from a KAIST frame's set or a CVC-14 frame's top folder. Empty for other names."""
    if match := _KAIST_FRAME.search(frame):
        return "night" if int(match[1]) in NIGHT_SETS else "day"
    match = re.match(r"day|night", frame.lower())
    return match[0] if match else ""


def parse_bbgt(text: str, source: str) -> BoxLabels:
    """One frame's boxes. Every label but `person` is an ignore region. `source` names the file in errors."""
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("%"):
            continue
        label, *fields = line.split()
        try:
            x, y, width, height, occlusion = map(float, fields[:5])
            rows.append(_checked((x, y, width, height, int(occlusion), label.lower() != "person")))
        except (ValueError, OverflowError):
            raise InputError(
                f"{source}, line {number}: cannot read {line[:80]!r}. A bbGt line starts with a label, "
                "then x, y, width, height and an occlusion of 0, 1 or 2, separated by spaces."
            ) from None
    if len(rows) > marks.MAX_LABELS:
        raise InputError(f"{source} has over {marks.MAX_LABELS:,} labels for one image. Tile the image.")
    return _box_labels(rows)


def read_test_labels(path: str | Path) -> list[Labels]:
    """A test set's labels in list order, from its JSON file or a folder or archive of bbGt files."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the labels' JSON file, folder or archive.")
    labels = _read_json(path) if path.suffix.lower() == ".json" else _read_bbgt_files(path)
    if not labels:
        raise InputError(
            f"{path} holds no frames. Give a JSON file such as KAIST_annotation.json, or a folder, tar "
            "or zip archive of bbGt files named like set06_V000_I00019.txt."
        )
    return labels


def _checked(row: _Row) -> _Row:
    if not (np.abs(row) <= marks.MAX_COORDINATE).all() or min(row[2:4]) < 0 or row[4] not in (0, 1, 2):
        raise ValueError(f"impossible box {list(row[:4])} or occlusion {row[4]}")
    return row


def _box_labels(rows: list[_Row]) -> BoxLabels:
    table = np.array(rows, np.float64).reshape(-1, 6)
    xyxy = np.concatenate([table[:, :2], table[:, :2] + table[:, 2:4]], axis=1)
    return BoxLabels(xyxy.astype(np.float32), table[:, 5].astype(bool), table[:, 4].astype(np.int8))


def _frame_labels(frame: str, size: tuple[int, int], boxes: BoxLabels) -> Labels:
    return Labels(frame, size, boxes.centres(), boxes, lighting=lighting_of(frame))


def _read_json(path: Path) -> list[Labels]:
    content = marks.read_bytes(path)
    try:
        document = json.loads(content)
        images = sorted(document["images"], key=lambda image: image["id"])
        if [image["id"] for image in images] != list(range(len(images))):
            raise ValueError("the image ids do not count up from 0")
        names = {category["id"]: category["name"] for category in document["categories"]}
        rows: dict[int, list[_Row]] = {image["id"]: [] for image in images}
        for box in document["annotations"]:
            x, y, width, height = map(float, box["bbox"])
            ignore = bool(int(box["ignore"])) or names[box["category_id"]] != "person"
            rows[box["image_id"]].append(_checked((x, y, width, height, box["occlusion"], ignore)))
        return [
            _frame_labels(image["im_name"], (image["height"], image["width"]), _box_labels(rows[image["id"]]))
            for image in images
        ]
    except marks.PARSING_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a label file like KAIST_annotation.json: {cause}. It needs `images` (id, "
            "im_name, height, width), `annotations` (image_id, category_id, bbox, occlusion, ignore) and "
            "`categories`."
        ) from None


def _read_bbgt_files(path: Path) -> list[Labels]:
    frames: dict[str, BoxLabels] = {}
    try:
        for name, file in _text_files(path):
            with file:
                content = file.read(marks.MAX_TEXT_BYTES + 1)
            match = _KAIST_FRAME.search(name)
            if not match or PurePosixPath(name).name.startswith("."):
                continue
            frame = "set{}/{}/{}".format(*match.groups())
            if frame in frames:
                raise InputError(f"{path} has two label files for {frame}. Give a folder with one release.")
            if len(content) > marks.MAX_TEXT_BYTES:
                raise InputError(f"{path}/{name} is past the limit of {marks.MAX_TEXT_BYTES >> 20} MB.")
            frames[frame] = parse_bbgt(content.decode("utf-8-sig", "replace"), f"{path}/{name}")
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}. Copy or download it again.") from None
    # The official lists are in the order of the names.
    return [_frame_labels(frame, KAIST_SIZE, frames[frame]) for frame in sorted(frames)]


def _text_files(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.is_dir():
        yield from ((file.relative_to(path).as_posix(), file.open("rb")) for file in path.rglob("*.txt"))
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, zipped.open(name)) for name in zipped.namelist() if name.endswith(".txt"))
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(".txt") and (file := archive.extractfile(member)):
                    yield member.name, file
