"""Grid Average Mean absolute Error (Wu et al., eq. 6) and the root mean square error of the count."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.examples import Labels
from rgbt_jax.predictions import STRIDE

Density = Float[np.ndarray, "rows columns"]
RegionErrors = Float[np.ndarray, "8 8"]

LEVELS = 4
# The finest level's edges include those of every coarser one.
_REGIONS = 2 ** (LEVELS - 1)
# ShanghaiTechRGBD's Gaussians: their reach and their sigma at 20 m, in cells. Then the reach of the
# window whose mean depth they take, in pixels.
_KERNEL_REACH, _SIGMA_AT_20_M, _DEPTH_REACH = 12, 1.25, 4


def _shares(length: int, cell: int) -> Float[np.ndarray, "regions cells"]:
    """How much of each cell lies in each region, along one side."""
    regions = np.arange(_REGIONS + 1) * length // _REGIONS
    starts = np.arange(0, length, cell)
    before = np.clip((regions[:, None] - starts) / np.minimum(cell, length - starts), 0, 1)
    return np.diff(before, axis=0)


def _by_region(density: Density, size: tuple[int, int], cell: int) -> RegionErrors:
    return _shares(size[0], cell) @ density @ _shares(size[1], cell).T


def _pixels(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    columns, rows = np.clip(labels.points, 0, np.array(labels.size[::-1]) - 1).astype(int).T
    return rows, columns


def errors_by_area(density: Density, labels: Labels) -> RegionErrors:
    """Shares each predicted cell among the regions by area, and compares with the true points."""
    rows, columns = _pixels(labels)
    true = _shares(labels.size[0], 1)[:, rows] @ _shares(labels.size[1], 1)[:, columns].T
    return _by_region(density, labels.size, STRIDE) - true


def errors_as_rgbt_cc(density: Density, labels: Labels) -> RegionErrors:
    """RGBT-CC's own script: bicubic enlargement, against a map where heads on one pixel merge."""
    height, width = labels.size
    enlarged = cv2.resize(density, None, fx=STRIDE, fy=STRIDE, interpolation=cv2.INTER_CUBIC) / STRIDE**2
    true = np.zeros(labels.size)
    true[_pixels(labels)] = 1
    return _by_region(enlarged[:height, :width] - true, labels.size, 1)


def errors_as_shanghaitech_rgbd(
    density: Density, labels: Labels, depth: Float[np.ndarray, "height width"]
) -> RegionErrors:
    """The script of Liu et al. (2021): on the grid of cells, against Gaussians that narrow with distance.

    `depth` is in units of 20 m. What a Gaussian spreads past the frame's edge is lost, as it is there.
    """
    rows, columns = (side // STRIDE for side in labels.size)
    true, offsets = np.zeros((rows, columns)), np.arange(-_KERNEL_REACH, _KERNEL_REACH + 1)
    for x, y in labels.points.astype(int).tolist():
        if x // STRIDE < columns and y // STRIDE < rows:
            window = tuple(slice(max(at - _DEPTH_REACH, 0), at + _DEPTH_REACH + 1) for at in (y, x))
            bell = np.exp(-0.5 * (offsets * depth[window].mean() / _SIGMA_AT_20_M) ** 2)
            down, across = (
                np.interp(np.arange(cells) - at // STRIDE, offsets, bell / bell.sum(), 0, 0)
                for at, cells in ((y, rows), (x, columns))
            )
            true += np.outer(down, across)
    return _by_region(density[:rows, :columns] - true, (rows, columns), 1)


def game_and_rmse(region_errors: Sequence[RegionErrors], labels: Sequence[Labels]) -> dict[str, Any]:
    """Over all images, and over each kind of lighting that the labels name."""
    errors = np.stack(region_errors)
    lighting = np.array([image.lighting for image in labels])
    return _summary(errors) | {
        name: _summary(errors[lighting == name]) for name in sorted(set(lighting.tolist()) - {""})
    }


def _summary(errors: Float[np.ndarray, "images 8 8"]) -> dict[str, Any]:
    def game(side: int) -> float:
        regions = errors.reshape(len(errors), side, _REGIONS // side, side, -1).sum(axis=(2, 4))
        return float(np.abs(regions).sum(axis=(1, 2)).mean())

    rmse = float(np.sqrt(np.mean(errors.sum(axis=(1, 2)) ** 2)))
    return {"game": [game(2**level) for level in range(LEVELS)], "rmse": rmse}


def best_constant_error(labels: Sequence[Labels]) -> float:
    """GAME(0) of always answering the median count, which no other constant beats."""
    counts = np.array([len(image.points) for image in labels])
    return float(np.abs(counts - np.median(counts)).mean())
