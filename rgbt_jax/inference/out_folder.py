"""The folder of a run of predictions, which holds one run's files at a time, beside any of the user's own."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from rgbt_jax.errors import InputError
from rgbt_jax.files import last_lines

ROWS, SHEET, OVERLAYS, MOVIE, PLOT = (
    "predictions.jsonl",
    "counts.csv",
    "overlays",
    "annotated.mp4",
    "counts.png",
)
SUMMARY, INTERVALS, CROSSINGS, VISITS = "summary.json", "intervals.csv", "crossings.csv", "visits.csv"
TRACKS = "tracks.txt"
# Names that other programs use too. Such a file is ours only if our summary lists it.
_COMMON = (SUMMARY, INTERVALS, CROSSINGS, VISITS, TRACKS)
_NAMES = (ROWS, SHEET, OVERLAYS, MOVIE, PLOT, *_COMMON)


class OutFolder:
    """Refuses a run that would harm what is there. Nothing is removed before `clear`."""

    def __init__(
        self, path: Path, inputs: Iterable[Path | None], writes: Collection[str] = (), live: bool = False
    ) -> None:
        self.path, self._lock = path, -1
        targets = [(path / name).resolve() for name in _NAMES]
        for given in filter(None, inputs):
            if any(map(given.resolve().is_relative_to, targets)):
                raise InputError(
                    f"{given} is an input, which the results could replace. Choose another --out."
                )
        path.mkdir(parents=True, exist_ok=True)
        self.summary = _our_summary(path / SUMMARY)
        self.resumes = bool(self.summary.get("live"))
        if self.resumes and not live:
            raise InputError(
                f"{path} holds a live camera's record, which would be lost. Choose another --out."
            )
        for name in _COMMON:
            if name in writes and name not in self.summary.get("files", ()) and (path / name).exists():
                raise InputError(f"{path / name} is not from rgbt, and would be lost. Choose another --out.")
        self._take_lock()

    def _take_lock(self) -> None:
        if sys.platform == "win32":
            return
        import fcntl

        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(
                f"Another run is writing to {self.path}. Stop it, or choose another --out."
            ) from None
        except OSError:  # Some network file systems have no locks.
            pass

    def clear(self) -> None:
        """Removes the earlier run. Its table and summary go last, because they say what was ours."""
        pictures, names = (
            self.path / OVERLAYS,
            [name for name in _NAMES if name in self.summary.get("files", ())],
        )
        for row in _earlier_rows(self.path / ROWS):
            if "frame" in row:
                names += [] if self.summary else [MOVIE, PLOT]  # The first release wrote no summary.
                break
            picture = pictures / f"{row['id']}.jpg"
            if picture.is_file() and picture.parent.resolve().is_relative_to(pictures.resolve()):
                picture.unlink()
                with contextlib.suppress(OSError):  # A folder that holds anything else stays.
                    for folder in picture.relative_to(self.path).parents[:-1]:
                        (self.path / folder).rmdir()
        for name in sorted({*names, SHEET, ROWS}, key=lambda name: (name == SUMMARY, name == ROWS)):
            (self.path / name).unlink(missing_ok=True)
            (self.path / f"{name}.partial").unlink(missing_ok=True)
        self.summary = {}

    def next_movie(self) -> Path:
        """A restart leaves a live run's earlier videos alone."""
        names = [re.fullmatch(r"annotated(?:-(\d+))?\.mp4", name) for name in os.listdir(self.path)]  # noqa: PTH208
        last = max((int(name[1] or 1) for name in names if name), default=0) if self.resumes else 0
        return self.path / (f"annotated-{last + 1}.mp4" if last else MOVIE)

    def close(self) -> None:
        if self._lock >= 0:
            os.close(self._lock)
        self._lock = -1


def _our_summary(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads(path.read_bytes())
        if {ROWS, SUMMARY} <= set(summary["files"]):
            return summary
    return {}


def _earlier_rows(path: Path) -> Iterator[dict[str, Any]]:
    for line in last_lines(path):
        with contextlib.suppress(ValueError):
            if isinstance(row := json.loads(line), dict) and "id" in row:
                yield row
