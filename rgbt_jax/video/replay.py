"""Tracks, lines and zones from stored detections, with no model."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from rgbt_jax.cameras import levels
from rgbt_jax.cameras.video import Frame, Video
from rgbt_jax.drawing.overlays import Picture, as_picture
from rgbt_jax.errors import InputError
from rgbt_jax.files import write_whole
from rgbt_jax.inference.out_folder import TRACKS
from rgbt_jax.inference.tables import Outcome, Row
from rgbt_jax.inference.threads import writing_behind
from rgbt_jax.inference.zones import Zones, feet_of
from rgbt_jax.video import detections
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.record import Record
from rgbt_jax.video.tally import Reading, Tally, found_in, size_in

_USUAL_FPS = 25.0


def replay(
    path: Path,
    out: Path,
    zones: Zones | None = None,
    lines: Lines | None = None,
    interval: float = 60.0,
    fps: float | None = None,
    video: Path | None = None,
) -> Outcome:
    """Writes what `rgbt predict` would have. `video` is the one that the detections came from, to draw on."""
    if fps is not None and not 0 < fps < math.inf:
        raise InputError("--fps must be a number above 0.")
    with contextlib.ExitStack() as stack:
        film = stack.enter_context(contextlib.closing(Video(video))) if video else None
        fps = fps or (film.rate if film else None)
        mot = detections.read_mot(path, fps or _USUAL_FPS) if detections.is_mot(path) else []

        def rows() -> Iterable[Row]:
            return mot or detections.read_rows(path, fps)

        tally = Tally(zones, lines, extent=detections.frame_extent(rows()))
        rate, more = film.rate if film else None, [TRACKS] if mot else []
        record = Record(out, [path, video], path.name, zones, lines, interval, rate, more_files=more)
        outcome, finished = record.outcome, False
        if mot and not fps:
            outcome.notes.append(
                f"{path} holds no times, so {_USUAL_FPS:g} frames a second were assumed. Give --fps."
            )
        try:
            with outcome.keeping(), writing_behind(record.add) as keep:
                readings: Iterable[Reading] = (tally.add(_zoned(row, zones, path)) for row in rows())
                if mot:
                    readings = _with_whole_tracks(list(readings), zones, path)
                frames = film.frames(outcome.fail) if film else iter(())
                for reading in readings:
                    keep(*(_with_picture(reading, frames, video) if video else [reading]))
            if mot and outcome.rows == len(mot):
                with outcome.keeping():
                    write_whole(out / TRACKS, detections.mot_text(reading.row for reading in readings))
            if blind := outcome.rows - outcome.counted:
                outcome.notes.append(f"There is no count for {blind} of {outcome.rows} frames.")
            finished = True
        finally:
            record.close(tally, finished)
    return outcome


def _zoned(row: Row, zones: Zones | None, path: Path) -> Row:
    if not zones or row["count"] is None:
        return row | ({"zones": dict.fromkeys(zones.names)} if zones else {})
    if (found := found_in(row)) is None:
        raise InputError(f"{path} holds neither boxes nor points. Give the zones to rgbt predict instead.")
    feet = feet_of(np.array(found, float).reshape(-1, 4 if "boxes" in row else 2))
    return row | {
        "zones": {name: int(inside.sum()) for name, inside in zones.holding(feet, size_in(row)).items()}
    }


def _with_whole_tracks(readings: list[Reading], zones: Zones | None, path: Path) -> list[Reading]:
    believed = {track for reading in readings for track in reading.believed}
    rows = detections.whole_tracks([reading.row for reading in readings], believed)
    return [
        reading._replace(row=_zoned(row, zones, path)) for reading, row in zip(readings, rows, strict=True)
    ]


def _with_picture(
    reading: Reading, frames: Iterator[Frame], video: Path
) -> tuple[Reading, Callable[[], Picture]]:
    frame = next((frame for frame in frames if frame.time > reading.row["time"] - 2e-3), None)
    if frame is None:
        raise InputError(
            f"{video} ends before {reading.row['time']:.2f} s. Give the video of these detections."
        )
    size = reading.row.get("size") or list(frame.pixels.shape[1::-1])

    def picture() -> Picture:
        pixels = (
            frame.pixels
            if frame.pixels.dtype == np.uint8
            else as_picture(levels.stretch(frame.pixels, 0, 255))
        )
        return cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels, size)

    return reading._replace(row=reading.row | {"size": size}), picture
