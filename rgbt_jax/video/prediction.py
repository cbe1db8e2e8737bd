"""Prediction over video, a frame at a time."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.time_pairing import nearest_frames
from rgbt_jax.cameras.video import Frame, Video
from rgbt_jax.drawing.movie import Movie
from rgbt_jax.drawing.timeline import Timeline
from rgbt_jax.errors import InputError
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.tables import ROWS, SHEET, Outcome, Tables, protect_inputs
from rgbt_jax.inference.zones import Zones

MOVIE, PLOT = "annotated.mp4", "counts.png"
# Seconds between paired frames that are always allowed: a walker moves about half their own width.
_GAP = 0.25
# A model that refuses this many frames before it takes one would refuse them all.
_PATIENCE = 30
_log = logging.getLogger(__name__)


def predict_videos(
    model: Model,
    rgb: Path | None,
    aux: Path | None,
    out: Path,
    overlays: bool = True,
    zones: Zones | None = None,
    offset: float = 0.0,
    max_gap: float | None = None,
) -> Outcome:
    """Writes the tables, the plot and the annotated video. What was done before Ctrl-C is kept."""
    outputs = [out / name for name in (ROWS, SHEET, MOVIE, PLOT)]
    protect_inputs([rgb, aux, zones.path if zones else None], outputs)
    outcome, timeline = Outcome(most_messages=20), Timeline(zones.names if zones else [])
    with contextlib.ExitStack() as stack:
        first, second = (
            stack.enter_context(contextlib.closing(Video(path, keep_bits=wide))) if path else None
            for path, wide in ((rgb, False), (aux, True))
        )
        lead = first or second
        assert lead is not None
        stem = naming.without_camera(naming.composed(lead.path.stem))[0]
        tables = stack.enter_context(contextlib.closing(Tables(out, outcome)))
        movie = stack.enter_context(contextlib.closing(Movie(out / MOVIE, lead.rate))) if overlays else None
        total = round(lead.seconds * lead.rate) or None
        frames = tqdm(lead.frames(outcome.fail), "predict", total, unit="frame", leave=False, disable=None)
        stack.enter_context(frames)
        pairs: Iterator[tuple[Frame, Frame | None]] = (
            _paired(frames, first, second, offset, max_gap, outcome.fail)
            if first and second
            else ((frame, None) for frame in frames)
        )
        try:
            for tried, (frame, partner) in enumerate(pairs, 1):
                views = (frame.pixels, partner and partner.pixels) if first else (None, frame.pixels)
                try:
                    result = model.predict(*views)
                except InputError as error:
                    if tried == _PATIENCE and not outcome.rows:
                        raise InputError(f"{naming.some(filter(None, (rgb, aux)))}: {error}") from None
                    outcome.fail(f"{lead.path}, frame {frame.index}: {error}")
                    continue
                in_zones = zones.count(result) if zones else {}
                tables.add(_source(stem, frame, partner), result, in_zones)
                timeline.add(frame.time, [result.count, *in_zones.values()])
                if movie:
                    movie.add(np.asarray(zones.plot(result) if zones else result.plot()), frame.time)
        except KeyboardInterrupt:
            outcome.interrupted = True
    if outcome.rows:
        timeline.save(out / PLOT, lead.path.name)
    return outcome


def _source(stem: str, frame: Frame, partner: Frame | None) -> dict[str, str | float]:
    row: dict[str, str | float] = {"id": f"{stem}/{frame.index:06d}"}
    row |= {"frame": frame.index, "time": round(frame.time, 6)}
    return row | ({"aux_frame": partner.index, "aux_time": round(partner.time, 6)} if partner else {})


def _paired(
    frames: Iterable[Frame],
    rgb: Video,
    aux: Video,
    offset: float,
    max_gap: float | None,
    report: Callable[[str], None],
) -> Iterator[tuple[Frame, Frame]]:
    """The RGB frames that have a partner. The rest are named in one warning, like a folder's orphans."""
    max_gap = max(_GAP, 1 / aux.rate) if max_gap is None else max_gap
    if not offset and abs(later := aux.start - rgb.start) > 0.5 / rgb.rate:
        _log.warning(
            f"{rgb.path} starts at {rgb.start:.3f} s and {aux.path} at {aux.start:.3f} s. "
            f"Their first frames are taken as simultaneous; if they share a clock, pass --offset={later:.3f}."
        )
    paired, skipped, first, last = 0, 0, 0.0, 0.0
    for frame, partner in nearest_frames(frames, aux.frames(report), offset, max_gap):
        if partner is None:
            skipped, first, last = skipped + 1, first if skipped else frame.time, frame.time
        else:
            paired += 1
            yield frame, partner
    cause = f"{aux.path} has no frame within {max_gap:.3g} s of"
    if not paired:
        raise InputError(f"{cause} any in {rgb.path}. Check --offset and --max_gap.")
    if skipped:
        _log.warning(
            f"Skipped {skipped} frames of {rgb.path} between {first:.2f} s and {last:.2f} s: {cause} them."
        )
