"""From each frame's answer to what only the frames together can tell."""

import collections
import math
import statistics
from typing import Any, NamedTuple

import numpy as np

from rgbt_jax.cameras.images import Size
from rgbt_jax.errors import InputError
from rgbt_jax.inference.tables import Row
from rgbt_jax.inference.zones import Zones
from rgbt_jax.video.crossings import Crossing, Crossings
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.tracking import Extent, Tracker, Walk
from rgbt_jax.video.visits import Visit, Visits

_WINDOW = 1.0  # seconds over which a summed density is steadied
_SPARSE = 0.4  # seconds between frames, beyond which walkers who are near each other get mixed up


class Reading(NamedTuple):
    row: Row  # with `steady`, and with `tracks` and `occupancy` where they apply
    counted: frozenset[int]  # the tracks in the steadied count
    believed: frozenset[int]  # those that this frame shows to be people
    crossings: list[Crossing]
    visits: list[Visit]


def found_in(row: Row) -> list[list[float]] | None:
    return row.get("boxes", row.get("points"))


def size_in(row: Row) -> Size | None:
    return (row["size"][1], row["size"][0]) if row.get("size") else None


class Tally:
    """Takes rows in the order of their times. `extent` stands in where they do not give the frame's size."""

    def __init__(
        self,
        zones: Zones | None = None,
        lines: Lines | None = None,
        first_id: int = 1,
        extent: Extent = (math.inf, math.inf),
    ) -> None:
        self._zones, self._lines, self._extent = zones, lines, extent
        self._tracker, self._crossings, self._visits = Tracker(first_id), Crossings(), Visits()
        self._time, self._size = -math.inf, size_in({})
        self._recent: collections.deque[tuple[float, list[float]]] = collections.deque()
        self._gaps, self._sparse_gaps = 0, 0
        self.sums_density = False  # so that its count is not the number of its points

    def add(self, row: Row) -> Reading:
        time, count, found = row["time"], row["count"], found_in(row)
        added: dict[str, Any] = {}
        if count is None or found is None:  # Then nothing is known of who has left.
            if count is not None and self._lines:
                raise InputError("This model gives neither boxes nor points, so it cannot count crossings.")
            walks, present = self._tracker.expire(time), []
            added |= {} if found is None else {"tracks": []}
        else:
            self._size = size_in(row)
            shapes = np.array(found, float).reshape(-1, 4 if "boxes" in row else 2)
            added["tracks"], walks = self._tracker.update(time, shapes, row.get("size") or self._extent)
            present = self._tracker.present()
            self._gaps += 1
            self._sparse_gaps += self._gaps > 1 and time - self._time > _SPARSE
        crossings, visits, occupancy = self._follow(walks, [track.feet for track in present])
        self._time = time
        steady: list[Any] = [len(present), *occupancy]
        if count is None:
            steady = [None] * len(steady)
        elif self.sums_density or found is None or abs(count - len(found)) > 1e-3:
            self.sums_density, steady = True, self._medians(time, [count, *row.get("zones", {}).values()])
        added["steady"] = steady[0]
        added |= {"occupancy": dict(zip(self._zones.names, steady[1:], strict=True))} if self._zones else {}
        counted, believed = frozenset(track.id for track in present), frozenset(w.track.id for w in walks)
        return Reading(row | added, counted, believed, crossings, visits)

    def finish(self) -> tuple[list[Crossing], list[Visit]]:
        """What those who are still there have done."""
        return self._follow(self._tracker.expire(math.inf), [])[:2]

    def findings(self) -> list[str]:
        if 2 * self._sparse_gaps < self._gaps or not self._sparse_gaps or not (self._lines or self._zones):
            return []
        return [
            f"Most frames were over {_SPARSE} s apart, which is too far to follow everyone: expect too "
            "few crossings and visits. Take five frames a second, with a smaller --every or a quicker model."
        ]

    def _follow(self, walks: list[Walk], standing: list) -> tuple[list[Crossing], list[Visit], list[int]]:
        lines = self._lines.placed(self._size) if self._lines else {}
        crossings = self._crossings.update(self._time, walks, lines)
        if not self._zones:
            return crossings, [], []
        steps = [step for walk in walks for step in walk.steps]
        inside = self._zones.holding(np.array(steps + standing).reshape(-1, 3)[:, 1:], self._size)
        visits = self._visits.update(walks, {name: flags.tolist() for name, flags in inside.items()})
        return crossings, visits, [int(flags[len(steps) :].sum()) for flags in inside.values()]

    def _medians(self, time: float, counts: list[float]) -> list[float]:
        self._recent.append((time, counts))
        while self._recent[0][0] <= time - _WINDOW:
            self._recent.popleft()
        return list(map(statistics.median, zip(*(counts for _, counts in self._recent), strict=True)))
