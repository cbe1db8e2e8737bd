"""Whether a camera repeats an old frame, as a thermal one does whenever it recalibrates.

A slow camera beside a fast one repeats frames too, and so does compressed video of a still scene. So a repeat
counts only if it outlasts the camera's own rhythm, and something shows that the scene has gone on.
"""

import collections
import dataclasses
import statistics
from collections.abc import Mapping

import cv2
import numpy as np

from rgbt_jax.cameras import drift
from rgbt_jax.cameras.health import Grid, grid_of
from rgbt_jax.examples import Image

# The largest change between two frames, in levels of 0 to 255.
_STILL = 3.5
_RECODED = 20  # A key frame changes a frozen picture by up to this.
_MOVED = 25
_SHORT_HOLD = 4  # frames: a 9 Hz camera beside a 30 Hz one
_GRACE = 0.15  # seconds, until a camera has shown its rhythm
# Of a camera's last few new pictures: the largest change, and the share of the picture that changed at all.
_RECENT = 6
_LIVE, _BUSY = (7, 0.02), (_MOVED, 0.1)


def _change(before: Grid, after: Grid) -> float:
    return float(np.abs(cv2.blur(after - before, (2, 2))).max()) if before.shape == after.shape else np.inf


def _moved(before: Grid, after: Grid) -> bool:
    """By more than a change of exposure or of polarity explains."""
    if before.shape != after.shape:
        return True
    before, after = before - before.mean(), after - after.mean()
    return _change(before * (before * after).mean() / (before.var() + 1e-6), after) > _MOVED


@dataclasses.dataclass
class _Hold:
    """A picture, for as long as a camera has shown it."""

    grid: Grid
    others: list[Grid]  # what the other camera showed when it began
    time: float | None
    frames: int = 1
    frozen: bool = False


class _Camera:
    def __init__(self, hold: _Hold) -> None:
        self._hold, self._last, self._last_change = hold, hold.grid, 0.0
        self._holds: collections.deque[int] = collections.deque(maxlen=64)
        self._changes: collections.deque[tuple[float, float]] = collections.deque(maxlen=_RECENT)

    def frozen(self, grid: Grid, others: list[Grid], time: float | None) -> bool:
        hold, change = self._hold, _change(self._last, grid)
        # An encoder goes on refining a picture that has just stopped.
        stopped = change < min(_RECODED, self._last_change / 4) and hold.frames == 1 and self._was(_BUSY)
        recoded = hold.frozen and self._last_change <= _STILL
        if (change <= _STILL or stopped or recoded) and _change(hold.grid, grid) <= _RECODED:
            hold.frames, hold.others = hold.frames + 1, hold.others or others
            hold.frozen = hold.frozen or (self._overdue(time) and self._left_behind(others))
        else:
            self._holds.append(hold.frames)
            self._changes.append((change, 1 if change == np.inf else float(np.mean(grid != self._last))))
            self._hold = _Hold(grid, others, time)
        self._last, self._last_change = grid, change
        return self._hold.frozen

    def _overdue(self, time: float | None) -> bool:
        began, holds = self._hold.time, self._holds or [1]
        if time is not None and began is not None and len(self._holds) < 3 and time - began < _GRACE:
            return False
        usual = statistics.median_low(holds)
        longest = max([usual, *(frames for frames in holds if frames <= _SHORT_HOLD)])
        return self._hold.frames > longest + (usual > 1)

    def _was(self, least: tuple[float, float]) -> bool:
        return bool(self._changes) and bool((np.median(self._changes, axis=0) > least).all())

    def _left_behind(self, others: list[Grid]) -> bool:
        if self._hold.time is not None and len(self._changes) == _RECENT and self._was(_BUSY):
            return True  # It stopped in the middle of a movement. In a folder, that may be a file's copy.
        # A picture that had come to rest by itself may be of a still scene, with leaves moving in the other.
        moved = any(_moved(*pair) for pair in zip(self._hold.others, others, strict=False))
        return moved and (self._was(_LIVE) or len(self._changes) < _RECENT)


class Freezes:
    """Follows the frames of one folder, video or stream, in their order."""

    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}

    def __call__(self, frames: Mapping[str, Image], time: float | None) -> list[str]:
        """The names of the frozen ones."""
        grids, frozen = {name: grid_of(frame) for name, frame in frames.items()}, []
        for name, grid in grids.items():
            others = [other for key, other in grids.items() if key != name]
            if name not in self._cameras:
                self._cameras[name] = _Camera(_Hold(grid, others, time))
            elif self._cameras[name].frozen(grid, others, time):
                frozen.append(name)
        return frozen


class StaleFrames:
    """For calls that need not be in any order, and that may try one frame with several partners.

    A frame is stale if it was given before with another scene, and its edges do not match this partner's.
    So a pair whose cameras agree always gets the same answer.
    """

    def __init__(self) -> None:
        self._first: dict[str, tuple[Grid, Grid]] = {}

    def __call__(self, frames: Mapping[str, Image], time: float | None) -> list[str]:
        if len(frames) < 2 or not drift.measurable(frames["rgb"]):
            return []
        grids, stale = {name: grid_of(frame) for name, frame in frames.items()}, []
        for name, other in (("rgb", "aux"), ("aux", "rgb")):
            first = self._first.get(name)
            if first is None or _change(first[0], grids[name]) > _STILL:
                self._first[name] = grids[name], grids[other]
            elif _other_scene(first[1], grids[other]) and not drift.shift_of(frames["rgb"], frames["aux"]):
                stale.append(name)
        return stale


def _other_scene(first: Grid, second: Grid) -> bool:
    """Whatever their exposure or polarity."""
    first, second = (cv2.resize(grid, (12, 9), interpolation=cv2.INTER_AREA) for grid in (first, second))
    return bool(abs(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item()) < 0.9)
