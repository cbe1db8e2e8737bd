"""The rows of intervals.csv: what happened in each minute."""

import collections
import dataclasses
import math
from collections.abc import Iterator, Sequence

from rgbt_jax.inference.tables import Row, rounded
from rgbt_jax.video.crossings import LATEST, Crossing
from rgbt_jax.video.footage import clock_time

Cells = list[str | float | None]


@dataclasses.dataclass
class _Interval:
    sums: list[float]  # of the whole frame and of each zone, over the frames that have a count
    peaks: list[float]
    frames: int = 0
    counted: int = 0
    warned: int = 0
    watched: float = 0.0  # seconds
    warnings: set[str] = dataclasses.field(default_factory=set)
    crossings: collections.Counter[tuple[str, str]] = dataclasses.field(default_factory=collections.Counter)


class Intervals:
    """Holds only those that a crossing can still be dated in. An interval without frames has no row."""

    def __init__(self, length: float, zones: Sequence[str], lines: Sequence[str], live: bool = False) -> None:
        self._length, self._zones, self._live = length, zones, live
        self._ways = [(line, way) for line in lines for way in ("in", "out")]
        self._open: dict[int, _Interval] = {}
        self._time, self._gap, self._had_count = -math.inf, math.inf, False
        self.written = -math.inf  # the end of the last row
        self.columns = [
            *("start", "end", *(["clock"] if live else []), "frames", "seconds_counted", "mean", "peak"),
            *(f"{zone} {figure}" for zone in zones for figure in ("mean", "peak")),
            *(f"{line} {way}" for line, way in self._ways),
            *("warning_share", "warnings"),
        ]

    def _at(self, time: float) -> _Interval:
        index = math.floor(time / self._length + 1e-9)
        if index not in self._open:
            zeros = [0.0] * (1 + len(self._zones))
            self._open[index] = _Interval(zeros, zeros.copy())
        return self._open[index]

    def add(self, row: Row) -> None:
        interval, gap = self._at(row["time"]), row["time"] - self._time
        interval.frames += 1
        interval.warned += bool(row.get("warnings"))
        interval.warnings.update(row.get("warnings", ()))
        if row["steady"] is not None:
            interval.counted += 1
            for index, count in enumerate([row["steady"], *(row["occupancy"][zone] for zone in self._zones)]):
                interval.sums[index] += count
                interval.peaks[index] = max(interval.peaks[index], count)
            # A gap far longer than the one before it is a stretch that nobody watched.
            if self._had_count and gap <= max(1.0, 3 * self._gap):
                self._watch(self._time, row["time"])
        self._time, self._gap, self._had_count = row["time"], gap, row["steady"] is not None

    def _watch(self, start: float, end: float) -> None:
        for index, interval in self._open.items():
            interval.watched += max(
                0, min(end, (index + 1) * self._length) - max(start, index * self._length)
            )

    def pause(self) -> None:
        """The time until the next row is not watched."""
        self._had_count = False

    def cross(self, crossing: Crossing) -> None:
        self._at(crossing.time).crossings[crossing.line, crossing.direction] += 1

    def closed(self, at_end: bool = False) -> Iterator[Cells]:
        """Each row once, as soon as it is complete."""
        for index in sorted(self._open):
            end = (index + 1) * self._length
            if at_end or end + LATEST < self._time:
                start, self.written = max(index * self._length, self.written), min(end, self._time)
                yield self._cells(round(start, 6), round(self.written, 6), self._open.pop(index))

    def _cells(self, start: float, end: float, interval: _Interval) -> Cells:
        cells: Cells = [start, end, *([clock_time(start)] if self._live else [])]
        cells += [interval.frames, round(interval.watched, 2)]
        for total, peak in zip(interval.sums, interval.peaks, strict=True):
            cells += [rounded(total / interval.counted), rounded(peak)] if interval.counted else [None, None]
        # Where nothing was seen, that nobody crossed is not known.
        cells += [interval.crossings[way] or (0 if interval.counted else None) for way in self._ways]
        share = round(interval.warned / interval.frames, 4) if interval.frames else None
        return [*cells, share, " ".join(sorted(interval.warnings))]
