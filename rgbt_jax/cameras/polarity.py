"""Whether thermal frames show heat as white or as black, against how the training frames showed it."""

import collections
from collections.abc import Callable, Sequence

import numpy as np

from rgbt_jax.cameras.health import detail, grid_of
from rgbt_jax.examples import Image

# A frame's look and the model's evidence add up to this before a frame is inverted.
_CONVINCING = 2.5
_SLIGHT_LOOK, _PLAIN_LOOK = 0.5, 3.0
_EVIDENCE_WEIGHT, _MOST_EVIDENCE = 3.0, 2.0
_TRIALS, _FRAMES_BETWEEN_TRIALS = 4, 30


def lean(image: Image) -> float:
    """Positive for a dark frame with small bright things, as white-hot mostly is. Inverting negates it."""
    grid = grid_of(image)
    skews = [(x * x * x).mean() / (x.var() ** 1.5 + 1e-6) for x in (detail(grid, 31), grid - grid.mean())]
    return float(np.mean(skews) + (127.5 - grid.mean()) / 50)


def usual_polarity(leans: Sequence[float]) -> int:
    """1 where the frames look white-hot, -1 where they look black-hot, and 0 where their look varies."""
    low, high = np.percentile(leans, [10, 90])
    return 1 if low > 0 else -1 if high < 0 else 0


class Polarity:
    """Decides for each frame of a run. A frame's look raises the question, and the model helps to settle it.

    `trained` is the `usual_polarity` of the training frames, or None where that is not known.
    """

    def __init__(self, trained: int | None) -> None:
        self._trained = trained
        self._trials: collections.deque[tuple[float, float]] = collections.deque(maxlen=2 * _TRIALS)
        self._untried = 0

    @property
    def settled(self) -> bool:
        return len(self._trials) >= _TRIALS and self._untried < _FRAMES_BETWEEN_TRIALS

    def inverts(self, frame: Image, evidence: Callable[[bool], float]) -> bool:
        """`evidence` runs the model on the frame, inverted or not, and says how surely it sees people."""
        doubt = self._doubt(frame)
        if self._trials and abs(doubt - np.mean(self._trials, axis=0)[0]) > _PLAIN_LOOK:
            self._trials.clear()  # The camera has been switched, or this is another one.
        if doubt < (_SLIGHT_LOOK if self._trained is None else -_SLIGHT_LOOK) and not self._verdict():
            return False
        if self.settled:
            self._untried += 1
        else:
            given = evidence(False)
            # Where the model is already sure of somebody, a second run is seldom worth its time.
            suspected = doubt > _CONVINCING / 2 or given < 0.5 or self._verdict()
            gain = (evidence(True) if suspected else 0) - given
            self._trials.append((doubt, float(np.clip(gain, -_MOST_EVIDENCE, _MOST_EVIDENCE))))
            self._untried = 0
        return self._verdict()

    def _doubt(self, frame: Image) -> float:
        if self._trained is None:  # Most likely white-hot, but then the look alone must never decide.
            return float(np.clip(-lean(frame), -_PLAIN_LOOK, _CONVINCING - 0.25))
        return float(np.clip(-self._trained * lean(frame), -_PLAIN_LOOK, _PLAIN_LOOK))

    def _verdict(self) -> bool:
        if not self._trials:
            return False
        # One scene's frames look alike, so more add nothing to the look, and only so much to the rest.
        doubt, gain = np.mean(self._trials, axis=0)
        return bool(doubt + _EVIDENCE_WEIGHT * gain * min(len(self._trials), _TRIALS) ** 0.5 > _CONVINCING)
