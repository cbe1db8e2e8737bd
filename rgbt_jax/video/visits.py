"""How long each person stays in each zone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rgbt_jax.video.tracking import Walk

_STEP_OUT = 1.0  # seconds outside that do not end a visit, as for someone who stands on the border


class Visit(NamedTuple):
    zone: str
    track: int
    start: float
    end: float


class Visits:
    def __init__(self) -> None:
        self._open: dict[tuple[str, int], tuple[float, float]] = {}

    def update(self, walks: list[Walk], inside: Mapping[str, Iterable[bool]]) -> list[Visit]:
        """The visits that these walks end. `inside` runs through all their steps, for each zone."""
        ended = []
        for zone, answers in inside.items():
            flags = iter(answers)
            for track, steps in walks:
                key = zone, track.id
                for step, within in zip(steps, flags, strict=False):
                    if within:
                        self._open[key] = self._open.get(key, (step.time,))[0], step.time
                    elif key in self._open and step.time - self._open[key][1] > _STEP_OUT:
                        ended.append(Visit(*key, *self._open.pop(key)))
                if track.over and key in self._open:
                    ended.append(Visit(*key, *self._open.pop(key)))
        return [visit for visit in ended if visit.end > visit.start]
