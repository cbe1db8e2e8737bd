"""Follows people from frame to frame, in seconds, so that the frames may come at any pace.

Each track is a Kalman filter of constant velocity, and boxes go to the tracks under which they are likeliest.
Lengths are in people's heights, so that one set of numbers serves near and far, at any resolution.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

# Standard deviations: of a box's centre, a newcomer's speed, and the change of speed in a second.
_JITTER, _SPEED, _SWERVE = 0.04, 0.8, 0.2
# Those of the logarithms of a box's width and height. Limbs swing, so the width says less.
_WIDTH_JITTER, _HEIGHT_JITTER = 0.25, 0.12
# The most squared standard deviations between a track and its box. People stop and turn at once, so it is
# wide for a track that is in sight.
_GATE, _LOST_GATE = 32.0, 14.0
# Seconds: seen before a track is believed, unseen before it leaves the count, and before it is forgotten.
_PROOF, _HOLD, MEMORY = 0.3, 0.6, 2.0
_COVER = 0.6  # a box hides those whose centre is within this many of its widths and heights
_EDGE_SECONDS = 0.4  # a walker this near to the frame's edge came in, or went out, by it

Extent = tuple[float, float]  # the frame's width and height, infinite where they are not known


class Step(NamedTuple):
    """Where someone's feet were."""

    time: float
    x: float
    y: float


@dataclasses.dataclass(slots=True)
class Track:
    id: int
    x: float  # the centre, when it was last seen
    y: float
    width: float
    height: float
    drop: float  # from the centre to the feet, in heights: a point stands for itself
    seen: float
    newcomer: bool  # was not there when the watch began
    vx: float = 0.0
    vy: float = 0.0
    # Of position and velocity along either axis: their variances, with the covariance between them.
    spread: tuple[float, float, float] = (_JITTER**2, 0.0, _SPEED**2)
    proof: float = 0.0
    sure: bool = False
    lost: bool = False  # in the last frame
    hidden: bool = False  # and expected behind someone
    over: bool = False
    steps: list[Step] = dataclasses.field(default_factory=list)  # since the last report

    @property
    def feet(self) -> Step:
        return Step(self.seen, self.x, self.y + self.drop * self.height)

    def expected(self, time: float) -> tuple[float, float, float]:
        """The centre at that time, and the variance of a box's centre about it."""
        gap = time - self.seen
        return self.x + gap * self.vx, self.y + gap * self.vy, self._spread_after(gap)[0] + _JITTER**2

    def _spread_after(self, gap: float) -> tuple[float, float, float]:
        (place, both, speed), swerve = self.spread, _SWERVE**2 * gap
        return (
            place + gap * (2 * both + gap * (speed + swerve / 3)),
            both + gap * (speed + swerve / 2),
            speed + swerve,
        )

    def observe(self, time: float, x: float, y: float, width: float, height: float) -> None:
        expected_x, expected_y, variance = self.expected(time)
        place, both, speed = self._spread_after(time - self.seen)
        gain, pull, dx, dy = place / variance, both / variance, x - expected_x, y - expected_y
        self.x, self.y = expected_x + gain * dx, expected_y + gain * dy
        self.vx, self.vy = self.vx + pull * dx, self.vy + pull * dy
        self.width += gain * (width - self.width)
        self.height += gain * (height - self.height)
        self.spread = (1 - gain) * place, (1 - gain) * both, speed - pull * both
        self.seen, self.lost, self.hidden = time, False, False
        self.steps.append(self.feet)

    def past_edge(self, step: Step, way: int, extent: Extent) -> Step | None:
        """Where a walk from `step` leaves the frame, if that is close by. `way` is -1 for back in time.

        Nobody is detected in the last few pixels, and a line may lie there.
        """
        speed = math.hypot(self.vx, self.vy)
        if speed < 0.1 * self.height:
            return None
        # How far the body reaches from the step. A point is somewhere in its middle.
        beside, above, below = (self.width / 2, self.height, 0.0) if self.drop else [self.height / 4] * 3
        soonest = math.inf
        for place, velocity, before, after, end in (
            (step.x, way * self.vx, beside, beside, extent[0]),
            (step.y, way * self.vy, above, below, extent[1]),
        ):
            distance, body = (end - place, after) if velocity > 0 else (place, before)
            if velocity and distance - body <= _EDGE_SECONDS * abs(velocity):
                soonest = min(soonest, max(distance, 0) / abs(velocity))
        if soonest * speed > _EDGE_SECONDS * speed + self.height:
            return None
        return Step(step.time, step.x + way * self.vx * soonest, step.y + way * self.vy * soonest)


class Walk(NamedTuple):
    """The steps that a believed track has taken since the last report."""

    track: Track
    steps: list[Step]


class Tracker:
    """Holds only the tracks of the last few seconds."""

    def __init__(self, first_id: int = 1) -> None:
        self.tracks: list[Track] = []
        self._next_id = first_id
        self._time, self._began, self._pace = -math.inf, -math.inf, 0.0
        self._extent: Extent = (math.inf, math.inf)

    def update(
        self, time: float, found: Float[np.ndarray, "found coordinates"], extent: Extent
    ) -> tuple[list[int], list[Walk]]:
        """Takes boxes or points, and returns an id for each."""
        walks = self.expire(time)
        gap, self._time, self._extent = time - self._time, time, extent
        if gap > MEMORY:
            self._began = time
        self._pace = gap
        shapes = _shapes(found, extent)
        owners = {box: self.tracks[track] for track, box in _matches(self.tracks, shapes, time)}
        found_again = {track.id for track in owners.values()}
        missed = [track for track in self.tracks if track.id not in found_again]
        for track, hidden in zip(missed, _hidden(missed, shapes, time), strict=True):
            track.lost, track.hidden = True, hidden
            if not hidden:
                track.proof -= gap / 2
        ids = []
        for index, (x, y, width, height) in enumerate(shapes.tolist()):
            if index in owners:
                track = owners[index]
                track.observe(time, x, y, width, height)
                track.proof += min(gap, 0.8 * _PROOF)  # Any two boxes lie on a line.
                self._believe(track)
                if track.sure:
                    walks.append(_report(track))
            else:
                drop = 0.5 if found.shape[1] == 4 else 0.0
                track = Track(self._next_id, x, y, width, height, drop, time, time > self._began)
                track.steps.append(track.feet)
                self.tracks.append(track)
                self._next_id += 1
            ids.append(track.id)
        self.tracks = [track for track in self.tracks if track.sure or track.proof >= -max(0.05, gap / 2)]
        return ids, walks

    def _believe(self, track: Track) -> None:
        if not track.sure and track.proof >= _PROOF:
            track.sure = True
            if track.newcomer and (entry := track.past_edge(track.steps[0], -1, self._extent)):
                track.steps.insert(0, entry)

    def expire(self, time: float) -> list[Walk]:
        """Ends the tracks that are lost by this time. At infinity, that is all of them."""
        walks = []
        for track in self.tracks:
            unseen, missed = time - track.seen, self._time - track.seen
            gone = missed > _EDGE_SECONDS or (unseen > MEMORY and missed > 0)
            last = track.past_edge(track.feet, 1, self._extent) if gone else None
            track.over = unseen > MEMORY or last is not None
            if track.over and track.sure:
                # The watch ends just as they are behind someone.
                if last is None and time == math.inf and track.hidden and missed <= _HOLD:
                    last = Step(self._time, track.x + missed * track.vx, track.feet.y + missed * track.vy)
                track.steps += [last] if last else []
                walks.append(_report(track))
        self.tracks = [track for track in self.tracks if not track.over]
        return walks

    def present(self) -> list[Track]:
        """Those who count in the last frame: without the flickers, and with those just hidden."""
        time = self._time
        # At the start, and where frames are far apart, there is nothing to tell a flicker by.
        if self._pace >= _PROOF or time - self._began < 1.5 * _PROOF:
            return [track for track in self.tracks if track.seen == time]
        # Someone hidden stays for as long as they had been seen, so that a doubled box does not linger.
        return [
            track
            for track in self.tracks
            if track.sure and time - track.seen <= max(_HOLD, track.hidden * track.proof)
        ]


def _report(track: Track) -> Walk:
    steps, track.steps = track.steps, []
    return Walk(track, steps)


def _shapes(found: Float[np.ndarray, "found coordinates"], extent: Extent) -> Float[np.ndarray, "found 4"]:
    """Centres, widths and heights. A point gets the size of someone in a frame that holds so many."""
    if found.shape[1] == 4:
        return np.hstack([(found[:, :2] + found[:, 2:]) / 2, np.maximum(found[:, 2:] - found[:, :2], 1)])
    side = math.sqrt(math.prod(extent)) if max(extent) < math.inf else 550.0
    return np.hstack([found, np.full_like(found, side * min(0.2, 1.5 / math.sqrt(len(found) or 1)))])


def _matches(tracks: list[Track], shapes: Float[np.ndarray, "found 4"], time: float) -> list[tuple[int, int]]:
    """The pairs of track and box that are likeliest together."""
    if not tracks or not len(shapes):
        return []
    x, y, variance, width, height, lost = np.array(
        [(*track.expected(time), track.width, track.height, track.lost) for track in tracks]
    ).T
    away = ((x[:, None] - shapes[:, 0]) ** 2 + (y[:, None] - shapes[:, 1]) ** 2) / (variance * height**2)[
        :, None
    ]
    rows, columns = np.nonzero(away < _GATE)
    away = (
        away[rows, columns]
        + (np.log(shapes[columns, 2] / width[rows]) / _WIDTH_JITTER) ** 2
        + (np.log(shapes[columns, 3] / height[rows]) / _HEIGHT_JITTER) ** 2
    )
    # A long-lost track expects its box anywhere, and so has the weaker claim to each.
    gains = _GATE - away - 2 * np.log(variance[rows] / _JITTER**2)
    near = (gains > 0) & ((lost[rows] == 0) | (away < _LOST_GATE))
    rows, columns = rows[near].tolist(), columns[near].tolist()
    if len(set(rows)) == len(rows) == len(set(columns)):
        return list(zip(rows, columns, strict=True))
    from scipy.optimize import linear_sum_assignment  # slow to import

    table = np.zeros((len(tracks), len(shapes)))
    table[rows, columns] = gains[near]
    chosen = zip(*(side.tolist() for side in linear_sum_assignment(table, maximize=True)), strict=True)
    return [pair for pair in chosen if table[pair] > 0]


def _hidden(tracks: list[Track], shapes: Float[np.ndarray, "found 4"], time: float) -> list[bool]:
    """Whether each is expected behind someone who was found."""
    if not tracks:
        return []
    centres = np.array([track.expected(time)[:2] for track in tracks])
    return (
        (np.abs(centres[:, None] - shapes[:, :2]) < _COVER * shapes[:, 2:]).all(axis=2).any(axis=1).tolist()
    )
