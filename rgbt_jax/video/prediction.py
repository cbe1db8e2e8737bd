"""Prediction over video files and live cameras."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Generator
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from rgbt_jax.drawing.overlays import Picture, as_picture
from rgbt_jax.errors import InputError
from rgbt_jax.inference.model import Model, Result
from rgbt_jax.inference.tables import Outcome, Row
from rgbt_jax.inference.threads import writing_behind
from rgbt_jax.inference.watch import Watch
from rgbt_jax.inference.zones import Zones
from rgbt_jax.video.footage import Live, Recording, Report
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.record import Record
from rgbt_jax.video.tally import Tally

# A model that refuses this many frames before it takes one, or live at any time, would refuse them all.
_PATIENCE = 30
_EARLY = 20  # rows, by which a live run's pace is known


def answers(
    model: Model, footage: Recording | Live, report: Report, first_frame: int = 0
) -> Generator[tuple[Row, Result]]:
    """Each frame's row and result. `report` hears of frames that are left out, and the footage gets notes."""
    watch, refused, patience = Watch(model, footage.sample()), 0, _PATIENCE
    try:
        with contextlib.closing(footage.moments(report, first_frame)) as moments:
            for source, rgb, aux, away in moments:
                try:
                    result = watch.predict(rgb, aux, source["time"])
                except InputError as error:
                    refused += 1
                    if refused == patience:
                        raise InputError(f"{footage.name}: {error}") from None
                    report(f"{footage.title}, frame {source['frame']}: {error}")
                    continue
                refused, patience = 0, _PATIENCE if footage.live else -1
                if away:  # The watch cannot know of a camera that has not answered yet.
                    words = dict.fromkeys([*result.warnings, *(f"{camera}_missing" for camera in away)])
                    result = dataclasses.replace(result, warnings=tuple(words))
                yield source | {"size": list(result.rgb.shape[1::-1])} | result.to_json(), result
    finally:
        footage.notes += watch.findings()


def predict_footage(
    model: Model,
    footage: Recording | Live,
    out: Path,
    overlays: bool = True,
    zones: Zones | None = None,
    lines: Lines | None = None,
    interval: float = 60.0,
) -> Outcome:
    """Writes the tables, the plot and the annotated video. What was done before a failure or Ctrl-C is kept.

    Decoding, the network, and all that follows it run in a thread each.
    """
    rate = footage.rate if overlays else None
    record = Record(out, footage.paths.values(), footage.title, zones, lines, interval, rate, footage.live)
    tally, outcome, finished = Tally(zones, lines, record.next_track), record.outcome, False

    def write(row: Row, result: Result) -> None:
        reading = tally.add(row | ({"zones": zones.count(result)} if zones else {}))
        record.add(reading, functools.partial(_views, result, tally.sums_density))
        if footage.live and outcome.rows == _EARLY:  # Its end may be months away.
            for note in tally.findings():
                logging.getLogger(__name__).warning(note)

    try:
        with (
            outcome.keeping(),
            writing_behind(write) as keep,
            contextlib.closing(answers(model, footage, outcome.fail, record.next_frame)) as found,
            tqdm(found, "predict", footage.frames, unit="frame", leave=False, disable=None) as progress,
        ):
            for row, result in progress:
                keep(row, result)
        finished = True
    finally:
        outcome.notes += footage.notes
        record.close(tally, finished)
    return outcome


def _views(result: Result, with_density: bool) -> Picture:
    if with_density:
        return np.array(dataclasses.replace(result, points=None).plot())
    views = [getattr(result, result.only)] if result.only else [result.rgb, result.aux]
    return np.hstack([view if view.dtype == np.uint8 else as_picture(view) for view in views])
