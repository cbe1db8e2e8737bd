"""Who crossed which line, and which way."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rgbt_jax.video.tracking import Step, Walk

# In people's heights. Feet have crossed once they are well past the line, or have stayed a little past it.
_WELL_PAST, _A_LITTLE_PAST = 0.25, 0.12
_STAY = 3.0  # seconds
# A crossing is dated back by at most this many seconds, so that intervals can be closed.
LATEST = 5.0

Line = tuple[float, float, float, float]  # from (x, y) to (x, y)


class Crossing(NamedTuple):
    time: float
    line: str
    direction: str  # "in" or "out"
    track: int


@dataclasses.dataclass(slots=True)
class _Passage:
    """One track at one line. Depth is the distance from the line, positive on the inside."""

    step: Step
    depth: float
    inside: bool  # the side that it was last counted on
    farthest: float  # that it has been on that side
    passed: float = 0.0  # when its feet last changed sides
    between_ends: bool = False  # and where


class Crossings:
    def __init__(self) -> None:
        self._passages: dict[tuple[int, str], _Passage] = {}

    def update(self, time: float, walks: Iterable[Walk], lines: Mapping[str, Line]) -> list[Crossing]:
        """The crossings that these steps decide. `time` is that of the frame before them."""
        crossings = []
        for track, steps in walks:
            for name, line in lines.items():
                key = track.id, name
                if key not in self._passages:
                    depth = _place(line, steps[0].x, steps[0].y)[0]
                    self._passages[key] = _Passage(steps[0], depth, depth > 0, abs(depth))
                passage = self._passages.pop(key) if track.over else self._passages[key]
                for step in steps:
                    _advance(passage, step, line)
                if _has_crossed(passage, track.height, track.over):
                    passage.inside, passage.farthest = not passage.inside, abs(passage.depth)
                    if passage.between_ends:
                        when = round(max(passage.passed, time - LATEST), 6)
                        crossings.append(Crossing(when, name, "in" if passage.inside else "out", track.id))
        return crossings


def _place(line: Line, x: float, y: float) -> tuple[float, float]:
    """The depth, and the place along the line, from 0 at its start to 1 at its end."""
    x1, y1, x2, y2 = line
    dx, dy, length = x2 - x1, y2 - y1, math.hypot(x2 - x1, y2 - y1)
    return ((x - x1) * dy - (y - y1) * dx) / length, ((x - x1) * dx + (y - y1) * dy) / length**2


def _advance(passage: _Passage, step: Step, line: Line) -> None:
    depth, along = _place(line, step.x, step.y)
    if (depth > 0) != (passage.depth > 0):
        share, last = passage.depth / (passage.depth - depth), passage.step
        before = _place(line, last.x, last.y)[1]
        passage.passed = last.time + share * (step.time - last.time)
        passage.between_ends = 0 <= before + share * (along - before) <= 1
    if (depth > 0) == passage.inside:
        passage.farthest = max(passage.farthest, abs(depth))
    passage.step, passage.depth = step, depth


def _has_crossed(passage: _Passage, height: float, over: bool) -> bool:
    if (passage.depth > 0) == passage.inside:
        return False
    past = abs(passage.depth) / height
    if over:  # They will get no farther, as at a door or at the frame's edge.
        return past + passage.farthest / height >= _WELL_PAST
    return past >= (_A_LITTLE_PAST if passage.step.time - passage.passed >= _STAY else _WELL_PAST)
