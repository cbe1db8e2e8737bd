"""Stored detections as rows: predictions.jsonl, or the text of the MOT benchmarks."""

import collections
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from rgbt_jax.errors import InputError
from rgbt_jax.inference.tables import Row
from rgbt_jax.labels import marks
from rgbt_jax.video.tracking import Extent

_ROWS = "the predictions.jsonl of a video"
_MOT = "MOT text: frame, id, left, top, width, height, score"
_MOST_FRAMES = 10**7
_REDONE = ("tracks", "steady", "zones", "occupancy")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that hold anything, with their numbers."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip(" \t\n,;"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Give {_ROWS}, or MOT text.") from None
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None


def is_mot(path: Path) -> bool:
    for _, line in _lines(path):
        return not line.lstrip().startswith("{")
    raise InputError(f"{path} is empty.")


def read_rows(path: Path, fps: float | None) -> Iterator[Row]:
    """One at a time. `fps` gives times to rows that have none, such as those of a folder of frames."""
    latest = -math.inf
    for index, (number, line) in enumerate(_lines(path)):
        with marks.expecting(_ROWS, f"{path}, line {number}"):
            try:
                row = {key: value for key, value in json.loads(line).items() if key not in _REDONE}
            except json.JSONDecodeError:
                if line.endswith("\n") or not index:
                    raise
                return  # The run that wrote it was killed, or is still going.
            if "time" not in row and not fps:
                raise InputError(
                    f"{path}, line {number} has no time. If these are a video's frames, give --fps."
                )
            frame = row.get("frame", index)
            time = float(row["time"]) if "time" in row else round(frame / (fps or 1), 6)
            if not latest <= time < math.inf:
                raise ValueError("its time is before that of the line above")
            latest, row = time, {"id": f"{frame:06d}", "frame": frame, "time": time} | row | {"time": time}
            yield _checked(row)


def _checked(row: Row) -> Row:
    key = next((key for key in ("boxes", "points") if key in row), None)
    if key:
        length = 4 if key == "boxes" else 2
        row[key] = [list(map(marks.number, shape)) for shape in row[key] or ()]
        if any(len(shape) != length for shape in row[key]):
            raise ValueError(f"each of its {key} must have {length} numbers")
        row.setdefault("count", len(row[key]))
    if row["count"] is not None and not math.isfinite(row["count"]):
        raise ValueError("its count is not a number")
    if "size" in row:
        width, height = row["size"] = [int(marks.number(side)) for side in row["size"]]
        if min(width, height) < 1:
            raise ValueError("its size is not a width and a height")
    if not isinstance(words := row.get("warnings", []), list) or not all(isinstance(w, str) for w in words):
        raise ValueError("its warnings are not a list of words")
    return row


def read_mot(path: Path, fps: float) -> list[Row]:
    """A frame without a line is empty, unless the frames come in steps, such as every fifth."""
    frames = collections.defaultdict(list)
    for index, (number, line) in enumerate(_lines(path)):
        cells = [
            cell.strip(' "') for cell in re.split(";" if ";" in line else r"[ ]*[,\t][ ]*| +", line.strip())
        ]
        if line.startswith("#") or (not index and cells[0].lower().startswith("frame")):
            continue
        with marks.expecting(_MOT, f"{path}, line {number}"):
            frame, score = float(cells[0]), marks.number(cells[6]) if any(cells[6:7]) else 1.0
            if len(cells) < 6 or not frame.is_integer() or not 0 <= frame < _MOST_FRAMES:
                raise ValueError("it is not a frame's number and a box")
            frames[int(frame)].append((list(marks.from_corner(*cells[2:6])), score))
    if not frames:
        raise InputError(f"{path} holds no detections.")
    first, last = min(frames), max(frames)
    step = math.gcd(*(frame - first for frame in frames)) or 1
    origin = min(first, 1)  # MOT counts from 1, and some tools from 0.
    return [
        {"id": f"{frame:06d}", "frame": frame, "time": round((frame - origin) / fps, 6), "count": len(found)}
        | {"boxes": [box for box, _ in found], "scores": [score for _, score in found]}
        for frame in range(origin + (first - origin) % step, last + 1, step)
        for found in [frames.get(frame, [])]
    ]


def frame_extent(rows: Iterable[Row]) -> Extent:
    """The right and bottom edges, where boxes of different sizes were cut off at the same farthest place."""
    ends, starts = [-math.inf] * 2, [set[float](), set[float]()]
    for row in rows:
        if "size" in row:
            return row["size"]
        for box, axis in itertools.product(row.get("boxes", ()), (0, 1)):
            if (end := round(box[axis + 2], 1)) > ends[axis]:
                ends[axis], starts[axis] = end, set()
            if end == ends[axis] and len(starts[axis]) < 3:
                starts[axis].add(round(box[axis]))
    width, height = (end if len(cut) == 3 else math.inf for end, cut in zip(ends, starts, strict=True))
    return width, height


def whole_tracks(rows: list[Row], believed: set[int]) -> list[Row]:
    """The rows as a benchmark wants them: without stray boxes, and with those of hidden people drawn in.

    A box that was drawn in has a score of 0.
    """
    seen: dict[int, dict[int, tuple[list[float], float]]] = collections.defaultdict(dict)
    for index, row in enumerate(rows):
        for track, box, score in zip(row["tracks"], row["boxes"], row["scores"], strict=True):
            if track in believed:
                seen[track][index] = box, score
    filled: list[Row] = [row | {"boxes": [], "scores": [], "tracks": []} for row in rows]
    for track, found in seen.items():
        span = range(min(found), max(found) + 1)
        sides = [
            np.interp(span, list(found), side)
            for side in zip(*(box for box, _ in found.values()), strict=True)
        ]
        for index, box in zip(span, np.transpose(sides).round(3).tolist(), strict=True):
            for key, value in (
                ("tracks", track),
                ("boxes", box),
                ("scores", found.get(index, (box, 0.0))[1]),
            ):
                filled[index][key].append(value)
    return [row | {"count": len(row["boxes"])} for row in filled]


def mot_text(rows: Iterable[Row]) -> bytes:
    return "".join(
        f"{row['frame']},{track},{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},1,-1,-1,-1\n"
        for row in rows
        for track, (x1, y1, x2, y2) in zip(row["tracks"], row["boxes"], strict=True)
    ).encode()
