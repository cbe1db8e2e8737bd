"""The files of a run over time, written as it goes. A live run adds to those of the run before it."""

import contextlib
import csv
import heapq
import json
import logging
import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rgbt_jax.drawing.movie import Movie
from rgbt_jax.drawing.overlays import Picture
from rgbt_jax.drawing.timeline import Timeline
from rgbt_jax.errors import InputError
from rgbt_jax.files import last_lines, write_json
from rgbt_jax.inference import out_folder as names
from rgbt_jax.inference.tables import Outcome, Row, Sheet, Tables
from rgbt_jax.inference.zones import Zones
from rgbt_jax.labels import marks
from rgbt_jax.spreadsheet import text_cell
from rgbt_jax.video.annotation import annotate
from rgbt_jax.video.crossings import LATEST, Crossing
from rgbt_jax.video.footage import clock_time
from rgbt_jax.video.intervals import Intervals
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.tally import Reading, Tally
from rgbt_jax.video.visits import Visit

_SUMMARY_PACE = 1.0  # seconds between a live run's looks at its summary and at the disk
_SPARE_BYTES = 2**30  # that a live run's video leaves to the tables
_log = logging.getLogger(__name__)


class Record:
    """Nothing in the folder changes before the first row. With `rate`, there is an annotated video."""

    def __init__(
        self,
        out: Path,
        inputs: Iterable[Path | None],
        title: str,
        zones: Zones | None,
        lines: Lines | None,
        interval: float,
        rate: float | None = None,
        live: bool = False,
        more_files: Iterable[str] = (),
    ) -> None:
        if not 0 < interval < math.inf:
            raise InputError("--interval must be a number of seconds above 0.")
        self._title, self._zones, self._lines, self._rate, self._live = title, zones, lines, rate, live
        self._names = [names.ROWS, names.SHEET, names.SUMMARY, names.INTERVALS, names.PLOT, *more_files]
        self._names += [
            name for name, on in ((names.CROSSINGS, lines), (names.VISITS, zones), (names.MOVIE, rate)) if on
        ]
        inputs = [*inputs, *(shapes.path for shapes in (zones, lines) if shapes)]
        self._folder, self._out = names.OutFolder(out, inputs, self._names, live), out
        zone_names, line_names = zones.names if zones else [], lines.names if lines else []
        self._line_totals = {name: {"in": 0, "out": 0} for name in line_names}
        self._zone_totals = {name: {"peak": 0.0, "visits": 0, "seconds": 0.0} for name in zone_names}
        self._intervals = Intervals(interval, zone_names, line_names, live)
        self._timeline = Timeline(zone_names)
        self._files = contextlib.ExitStack()
        self._tables: Tables | None = None
        self._sheets: dict[str, Sheet] = {}
        self._movie: Movie | None = None
        self._unsorted: list[Crossing] = []
        self._began, self._looked, self._summary = 0.0, -math.inf, self._folder.summary
        self.outcome = Outcome(most_messages=20, lines=self._line_totals)
        self.next_frame, self.next_track = 0, 1
        if self._folder.resumes:
            try:
                with marks.expecting("the record of a live run", out):
                    self._resume()
            except InputError:
                self._folder.close()
                raise

    def add(self, reading: Reading, picture: Callable[[], Picture] | None = None) -> None:
        """`picture` gives the cameras' views, which are then drawn on."""
        row, time = reading.row, reading.row["time"]
        if self._tables is None:
            self._tables = self._begin(row)
        self._tables.add(row)
        self._intervals.add(row)
        self.next_track = max(self.next_track, max(row.get("tracks", ()), default=0) + 1)
        occupancy = row.get("occupancy", {})
        self._timeline.add(time - self._began, [row["steady"], *occupancy.values()])
        for name, people in occupancy.items():
            self._zone_totals[name]["peak"] = max(self._zone_totals[name]["peak"], people or 0)
        self._note(reading.crossings, reading.visits, time)
        if self._live and time >= self._looked + _SUMMARY_PACE:
            self._looked = time
            self._write_summary(finished=False)
            if self._movie and shutil.disk_usage(self._out).free < _SPARE_BYTES:
                _log.warning(f"{self._out} has under 1 GB free, so {self._movie.path.name} ends here.")
                self._movie.close()
                self._movie = None
        if self._movie and picture:
            self._movie.add(annotate(picture(), reading, self._zones, self._lines, self._line_totals), time)

    def close(self, tally: Tally, finished: bool) -> None:
        """Each file gets its chance, whatever became of the others."""
        keeping = self.outcome.keeping
        if self.outcome.rows:
            self.outcome.notes += tally.findings()
            with keeping():
                self._note(*tally.finish(), math.inf)
        with keeping():
            self._files.close()
        if self.outcome.rows:
            with keeping():
                self._write_summary(finished and not (self.outcome.interrupted or self.outcome.unwritten))
            with keeping():
                self._timeline.save(self._out / names.PLOT, self._title)
        self._folder.close()

    def _begin(self, row: Row) -> Tables:
        if not self._folder.resumes:
            self._folder.clear()
            self._summary = {}
        self._write_summary(finished=False)  # first, since it says which files are ours
        clock = ["clock"] if self._live else []
        for name, columns in {
            names.INTERVALS: self._intervals.columns,
            names.CROSSINGS: [*Crossing._fields, *clock],
            names.VISITS: [*Visit._fields, "seconds", *clock],
        }.items():
            if name in self._names:
                self._sheets[name] = self._files.enter_context(
                    contextlib.closing(Sheet(self._out / name, columns))
                )
        if self._rate:
            self._movie = Movie(self._folder.next_movie(), self._rate, self._live)
            self._files.enter_context(contextlib.closing(self._movie))
        if self._live:
            self._began = row["time"]
            self._timeline.time_label = f"Seconds since {clock_time(self._began)}"
        return self._files.enter_context(contextlib.closing(Tables(self._out, row, self.outcome)))

    def _note(self, crossings: list[Crossing], visits: list[Visit], time: float) -> None:
        for crossing in crossings:
            self._line_totals[crossing.line][crossing.direction] += 1
            self._intervals.cross(crossing)
            heapq.heappush(self._unsorted, crossing)
        # They are decided a moment after they happen. Only a live run cannot wait to put them in order.
        while self._unsorted and (self._live or self._unsorted[0].time + LATEST < time):
            crossing = heapq.heappop(self._unsorted)
            self._sheets[names.CROSSINGS].add([*crossing, *self._clock(crossing.time)])
        for visit in visits:
            seconds = round(visit.end - visit.start, 3)
            self._count_visit(visit.zone, seconds)
            self._sheets[names.VISITS].add([*visit, seconds, *self._clock(visit.start)])
        for cells in self._intervals.closed(at_end=time == math.inf):
            self._sheets[names.INTERVALS].add(cells)

    def _clock(self, time: float) -> list[str]:
        return [clock_time(time)] if self._live else []

    def _count_visit(self, zone: str, seconds: float) -> None:
        self._zone_totals[zone]["visits"] += 1
        self._zone_totals[zone]["seconds"] += seconds

    def _write_summary(self, finished: bool) -> None:
        zones = {
            name: {
                "peak": round(total["peak"], 3),
                "visits": total["visits"],
                "mean_seconds": round(total["seconds"] / total["visits"], 3) if total["visits"] else None,
            }
            for name, total in self._zone_totals.items()
        }
        summary = {
            "lines": {name: dict(total) for name, total in self._line_totals.items()},
            "zones": zones,
            "notes": list(self.outcome.notes),
            "last_track": self.next_track - 1,
            "live": self._live,
            "finished": finished,
            "files": sorted({*self._names, *self._summary.get("files", ())}),
        }
        if summary != self._summary:
            write_json(self._out / names.SUMMARY, summary)
            self._summary = summary

    def _resume(self) -> None:
        """Takes up the totals, the numbering, and the interval that a crash left unwritten."""
        if [list(self._summary[key]) for key in ("lines", "zones")] != [
            [*self._line_totals],
            [*self._zone_totals],
        ]:
            raise InputError(
                f"{self._out} holds a live record with other zones or lines. Give the same, "
                "or choose another --out."
            )
        for cells in self._read(names.INTERVALS):
            self._intervals.written = float(cells["end"])
        rows: list[Row] = []
        self.next_track = self._summary["last_track"] + 1
        for line in last_lines(self._out / names.ROWS):
            row = json.loads(line)
            self.next_frame = max(self.next_frame, row["frame"] + 1)
            if row["time"] <= self._intervals.written:
                break
            self.next_track = max([self.next_track, *(track + 1 for track in row.get("tracks", ()))])
            rows.append({key: row[key] for key in ("time", "steady", "occupancy", "warnings") if key in row})
        for row in reversed(rows):
            self._intervals.add(row)
        self._intervals.pause()
        typed = {text_cell(name): name for name in (*self._line_totals, *self._zone_totals)}
        for cells in self._read(names.CROSSINGS):
            crossing = Crossing(
                float(cells["time"]), typed[cells["line"]], cells["direction"], int(cells["track"])
            )
            self._line_totals[crossing.line][crossing.direction] += 1
            if crossing.time > self._intervals.written:
                self._intervals.cross(crossing)
        for cells in self._read(names.VISITS):
            self._count_visit(typed[cells["zone"]], float(cells["seconds"]))
        for name, total in self._zone_totals.items():
            total["peak"] = self._summary["zones"][name]["peak"]

    def _read(self, name: str) -> Iterator[dict[str, Any]]:
        if name in self._names and (self._out / name).exists():
            with (self._out / name).open(encoding="utf-8-sig", errors="replace", newline="") as file:
                yield from csv.DictReader(line for line in file if line.endswith("\n"))
