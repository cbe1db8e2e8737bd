"""How far the second camera has slipped against the first. One frame cannot tell; many that agree can."""

import collections
from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Complex, Float

from rgbt_jax.examples import Image

Shift = tuple[float, float]  # right and down, as shares of the frame's short side

_SIDE, _SMALLEST_SIDE, _MOST_ELONGATED = 240, 96, 4  # The search runs at a short side of _SIDE.
_REACH = 14
_NEIGHBOURHOOD = 15, 15
# A correlation times the root of the pixels. Unrelated street scenes reach 10.
_LEAST_MATCH = 13
_LEAST_PROMINENCE = 6  # over the median score. Unrelated walls and windows match a little at many shifts.
# Single frames of aligned cameras stray by about a third of this, and their median by less.
_STRAY = 8 / 480
# Parallax moves the match by a few pixels for a while, so a sudden change must be larger.
_SMALLEST_SHIFT, _SMALLEST_KNOCK = 4 / 480, 5.5 / 480
_LEAST_AGREEING = 0.8
_FEWEST_FRAMES, _RECENT_FRAMES, _MOST_FRAMES = 4, 6, 64


def edge_directions(grey: Float[np.ndarray, "height width"]) -> Complex[np.ndarray, "height width"]:
    """Each pixel's edge direction with its angle doubled, so that light-to-dark equals dark-to-light."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.8)
    gradient = cv2.Sobel(smooth, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    strength = np.abs(gradient)
    # Clear edges all count the same, and noise counts little.
    return (gradient**2 / (strength**2 + (2 * strength.mean()) ** 2 + 1e-6)).astype(np.complex64)


def measurable(image: Image) -> bool:
    short, long = sorted(image.shape[:2])
    return short >= _SMALLEST_SIDE and long <= _MOST_ELONGATED * short


def shift_of(rgb: Image, aux: Image) -> Shift | None:
    """Where the second frame's edges lie against the first's. None unless they clearly match somewhere."""
    if not measurable(rgb):
        return None
    height, width = rgb.shape[:2]
    side = min(_SIDE, height, width)
    size = round(width * side / min(height, width)), round(height * side / min(height, width))
    visible, second = (
        cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        for image in (rgb, aux)
    )
    # The root brings out the edges of a night scene.
    product = cv2.mulSpectrums(_spectrum(second), _spectrum(np.sqrt(np.abs(visible))), 0, conjB=True)
    shifts = np.arange(-_REACH, _REACH + 1)
    scores = cv2.idft(product, flags=cv2.DFT_SCALE)[..., 0][np.ix_(shifts, shifts)] * visible.size**0.5
    least = max(_LEAST_MATCH, _LEAST_PROMINENCE * np.median(np.abs(scores)), scores.max())
    if scores[1:-1, 1:-1].max() < least:  # A peak on the rim may lie beyond it.
        return None
    # The centre of the peak's top is finer than the grid.
    weights = np.maximum(scores - 0.8 * scores.max(), 0)
    right, down = (float(np.average(shifts, weights=weights.sum(axis))) / side for axis in (0, 1))
    return right, down


def _spectrum(grey: Float[np.ndarray, "height width"]) -> Float[np.ndarray, "rows columns 2"]:
    edges = edge_directions(grey)[..., None].view(np.float32)
    edges = edges - cv2.blur(
        edges, _NEIGHBOURHOOD
    )  # Otherwise a street's many uprights match at every shift.
    below, beside = (cv2.getOptimalDFTSize(side + _REACH) - side for side in grey.shape)
    return cv2.dft(np.pad(edges / np.float32(cv2.norm(edges) + 1e-6), ((0, below), (0, beside), (0, 0))))


def usual_shift(shifts: Sequence[Shift | None]) -> Shift | None:
    """That of the training frames, where half of them or more agree on one."""
    found = np.array([shift for shift in shifts if shift]).reshape(-1, 2)
    if len(found) < _FEWEST_FRAMES:
        return None
    right, down = middle = np.median(found, axis=0)
    agreeing = (np.linalg.norm(found - middle, axis=1) < _STRAY).sum()
    return (round(float(right), 5), round(float(down), 5)) if 2 * agreeing >= len(shifts) else None


class Drift:
    """The shift to undo, over a run of frames. `trained` is the `usual_shift` of the training frames."""

    def __init__(self, trained: Shift) -> None:
        self._trained = trained
        self._seen: collections.deque[Float[np.ndarray, " 2"]] = collections.deque(maxlen=_MOST_FRAMES)
        self.shift = np.zeros(2)

    def see(self, shift: Shift | None, in_order: bool = True) -> None:
        if shift is None:
            return
        self._seen.append(np.subtract(shift, self._trained))
        recent = list(self._seen)[-_RECENT_FRAMES:]
        if (
            in_order
            and len(self._seen) > _RECENT_FRAMES
            and _agree_on_another(recent, self.shift, _SMALLEST_KNOCK)
        ):
            self._seen.clear()  # It has just been knocked, or put back.
            self._seen.extend(recent)
        self.shift = np.median(self._seen, axis=0) * _agree_on_another(
            list(self._seen), np.zeros(2), _SMALLEST_SHIFT
        )


def _agree_on_another(
    shifts: Sequence[Float[np.ndarray, " 2"]], than: Float[np.ndarray, " 2"], least: float
) -> bool:
    middle = np.median(shifts, axis=0)
    to_middle, to_other = (np.linalg.norm(np.subtract(shifts, place), axis=1) for place in (middle, than))
    apart = np.linalg.norm(middle - than) > least
    agreeing = np.mean((to_middle < to_other) & (to_middle < _STRAY))
    return bool(len(shifts) >= _FEWEST_FRAMES and apart and agreeing >= _LEAST_AGREEING)


def moved_back(image: Image, right: int, down: int) -> Image:
    """The frame's last pixels fill the gap."""
    matrix = np.array([[1, 0, -right], [0, 1, -down]], float)
    return cv2.warpAffine(
        image, matrix, image.shape[1::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
