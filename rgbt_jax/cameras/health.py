"""Whether one frame shows a scene at all. A sparse grid of its pixels is enough to tell."""

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.examples import Image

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


def fault(image: Image, camera: str, depth: bool = False) -> str:
    """One of "black", "saturated", "blank" and "noisy", or nothing for a frame that can be used."""
    grid = grid_of(image)
    # In depth, a bare floor is as flat as a fault, and holes are as speckled.
    if depth or min(grid.shape) < _SMALLEST_JUDGED:
        return "" if np.ptp(image[::2, ::2, 1]) else "blank" if depth else _flat(grid)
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


def _flat(grid: Grid) -> str:
    return "black" if grid.mean() < _BLACK else "saturated" if grid.mean() > _WHITE else "blank"


def _noise(first: Grid, second: Grid) -> float:
    """The standard deviation of normal noise that would make them differ so, going by the median."""
    return float(np.median(np.abs(first[::3] - second[::3]))) / 0.954
