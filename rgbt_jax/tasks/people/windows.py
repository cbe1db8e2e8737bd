"""Where a closer look is worth its time: at people who are small, or many."""

import itertools

import numpy as np
from jaxtyping import Float, Int

from rgbt_jax.tasks.canvases import Size
from rgbt_jax.tasks.people.merging import Found, within

Window = Int[np.ndarray, " 4"]

# As shares of the frame's short side.
_SMALL_PERSON, _CLEAR_OF_THE_EDGE = 0.15, 0.017
_FAINTEST_HINT = 0.1
# The sums of scores that earn the first windows, and any further one.
_FIRST_WINDOWS, _FIRST_WORTH, _FURTHER_WORTH = 2, 0.3, 6.0
_PLACES = 13  # along each side
_CROWD = 40


def is_crowded(found: Found) -> bool:
    """DETR has 100 boxes to give, and starts to leave people out well before it has used them."""
    return bool((found.scores > 0.5).sum() >= _CROWD)


def inner_part(window: Window, size: Size, margin: float) -> Float[np.ndarray, " 4"]:
    """Without a margin on the sides that cut through the frame, and so perhaps through a person."""
    at_the_edge = window == (0, 0, *size[::-1])
    return window + np.array([1, 1, -1, -1]) * np.where(at_the_edge, -np.inf, margin)


def windows_for(found: Found, size: Size, zoom: float) -> list[Window]:
    """Parts of the frame's own shape, each chosen to hold the most of those who are left."""
    small = found.boxes[:, 3] - found.boxes[:, 1] < _SMALL_PERSON * min(size)
    hints = found.only((found.scores > _FAINTEST_HINT) & (small | is_crowded(found)))
    sides = np.maximum(np.round(np.divide(size[::-1], zoom)).astype(int), 1)
    starts = (np.linspace(0, room, _PLACES).astype(int) for room in size[::-1] - sides)
    corners = np.array(list(itertools.product(*starts)))
    candidates = np.hstack([corners, corners + sides])
    inner = np.array([inner_part(each, size, _CLEAR_OF_THE_EDGE * min(size)) for each in candidates])
    worth = hints.scores[:, None] * within(hints.boxes, inner)
    centres = (hints.boxes[:, None, :2] + hints.boxes[:, None, 2:]) / 2
    # Of windows that hold the same people, the one with them in its middle.
    centred = 1 - 0.2 * np.abs((centres - corners) / sides - 0.5).max(-1)
    windows: list[Window] = []
    while True:
        best = (worth * centred).sum(0).argmax()
        if worth[:, best].sum() < (_FIRST_WORTH if len(windows) < _FIRST_WINDOWS else _FURTHER_WORTH):
            return windows
        windows.append(candidates[best])
        worth[worth[:, best] > 0] = 0
