"""Whether one frame shows a scene at all. A sparse grid of its pixels is enough to tell."""

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.examples import Image, Labels

Grid = Float[np.ndarray, "rows columns"]

_GRID_SIDE = 120
_SMALLEST_JUDGED = 32  # rows or columns of a grid
# In levels of 0 to 255. Thick smoke keeps details of 7 or more.
_FAINTEST_DETAIL = 4.0
_BLACK, _WHITE = 20, 235
_MOST_NOISE = {"rgb": 25.0, "aux": 12.0}
_HOT_PIXELS = 3


def grid_of(image: Image, right: int = 0) -> Grid:
    """Brightness at spaced pixels, without the margins, where a camera writes its clock even when blind."""
    height, width = image.shape[:2]
    step, top, left = max(1, min(height, width) // _GRID_SIDE), height // 10, width // 20
    return image[top : height - top : step, left + right : width - left + right : step, 1].astype(np.float32)


def detail(grid: Grid, reach: int = 15) -> Grid:
    """What stands out from its surroundings."""
    return cv2.blur(grid, (2, 2)) - cv2.blur(grid, (reach, reach))


def fault(image: Image, camera: str, bare: bool = False) -> str:
    """One of "black", "saturated", "blank" and "noisy", or nothing for a frame that can be used.

    A `bare` camera shows nothing when nobody is there, so only the plainest faults can be told from that.
    """
    grid = grid_of(image)
    if bare or min(grid.shape) < _SMALLEST_JUDGED:
        darkest, brightest = image[::2, ::2, 1].min(), image[::2, ::2, 1].max()
        return "black" if brightest == 0 else "saturated" if darkest == 255 else ""
    details = detail(grid)
    sizes, rank = np.abs(details).ravel(), -4 * _HOT_PIXELS - 1
    clearest, noise = np.partition(sizes, rank)[rank], _noise(grid, grid_of(image, 1))
    if clearest < _FAINTEST_DETAIL + 2 * min(noise, 8):
        return _flat(grid)
    # Nothing stands out, and there are no large shapes. In RGB that also describes a dense crowd.
    shapeless = (
        clearest < 3.8 * details.std() and cv2.blur(grid, (8, 8))[::4, ::4].std() < 0.45 * details.std()
    )
    if shapeless and camera == "aux":
        return "noisy"
    # Neighbouring pixels differ as much as distant ones, which is so of no scene.
    if (shapeless or noise > _MOST_NOISE[camera]) and noise > 0.8 * _noise(grid[:, 4:], grid[:, :-4]):
        return "noisy"
    return ""


def is_bare(image: Image, labels: Labels, camera: str) -> bool:
    """Whether the frame would pass for a fault without its people, as a plain floor does from above."""
    reach = 0.15 * min(labels.size)
    boxes = labels.boxes.xyxy if labels.boxes else np.hstack([labels.points - reach, labels.points + reach])
    people = np.zeros(image.shape[:2], bool)
    for left, top, right, bottom in np.add(boxes, (-3, -3, 3, 3)).clip(0).astype(int):
        people[top:bottom, left:right] = True
    if people.mean() > 0.7:
        return False
    rest, emptied = np.flatnonzero(~people), image.copy()
    emptied[people] = image.reshape(-1, 3)[np.random.default_rng(0).choice(rest, people.sum())]
    return bool(fault(emptied, camera))


def _flat(grid: Grid) -> str:
    return "black" if grid.mean() < _BLACK else "saturated" if grid.mean() > _WHITE else "blank"


def _noise(first: Grid, second: Grid) -> float:
    """The standard deviation of normal noise that would make them differ so, going by the median."""
    return float(np.median(np.abs(first[::3] - second[::3]))) / 0.954
