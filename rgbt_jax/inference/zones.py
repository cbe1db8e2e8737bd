"""Counting the people in named parts of the image."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from jaxtyping import Bool, Float

from rgbt_jax.cameras.images import Size, show_size, size_of
from rgbt_jax.cameras.rig import same_shape
from rgbt_jax.drawing.overlays import save_picture
from rgbt_jax.drawing.zones import draw_zones
from rgbt_jax.errors import InputError
from rgbt_jax.inference.model import Result
from rgbt_jax.labels.polygons import Polygon, contains
from rgbt_jax.labels.zone_files import read_zones
from rgbt_jax.predictions import STRIDE


class Zones:
    """Named polygons in the pixels of the upright RGB image, from a file or a dictionary."""

    def __init__(self, source: str | os.PathLike | Mapping[str, Any]) -> None:
        given = Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
        self.path = given if isinstance(given, Path) else None
        self._polygons, self._drawn_on = read_zones(given)
        self.names = list(self._polygons)
        # A video asks for one size over and over.
        self._shares = functools.lru_cache(maxsize=4)(self._cell_shares)

    def count(self, result: Result) -> dict[str, float]:
        """The density inside each zone, or the number of boxes whose bottom centre is in it."""
        size = size_of(result.rgb)
        shares = self._shares(size)  # for a detector too: it refuses zones that miss the image
        if result.density is not None:
            return {name: float((share * result.density).sum()) for name, share in shares.items()}
        assert result.boxes is not None
        left, _, right, bottom = result.boxes.T
        # Half a pixel up and inside the image, so that someone cut off by its edge is still in a zone.
        x, y = np.clip((left + right) / 2, 0.5, size[1] - 0.5), np.clip(bottom - 0.5, 0.5, size[0] - 0.5)
        return {name: int(_inside(polygons, x, y).sum()) for name, polygons in self._placed(size).items()}

    def plot(self, result: Result, path: str | Path | None = None) -> PIL.Image.Image:
        """`result.plot()` with each zone's outline, name and count."""
        size = size_of(result.rgb)
        picture = draw_zones(np.asarray(result.plot()), size[1], self._placed(size), self.count(result))
        if path is not None:
            save_picture(Path(path), picture)
        return PIL.Image.fromarray(picture)

    def _placed(self, size: Size) -> dict[str, list[Polygon]]:
        drawn_on = self._drawn_on or size
        if not same_shape(drawn_on, size):
            raise InputError(
                f"{self.path or 'The zones'}: drawn on an image of {show_size(drawn_on)}, but this one is "
                f"{show_size(size)}. Draw the zones on a frame of the RGB camera, not on an overlay."
            )
        scale = np.divide(size, drawn_on)[::-1]
        return {name: [polygon * scale for polygon in polygons] for name, polygons in self._polygons.items()}

    def _cell_shares(self, size: Size) -> dict[str, Float[np.ndarray, "rows columns"]]:
        """The part of each density cell's pixels that each zone covers."""
        y, x = np.arange(size[0])[:, None] + 0.5, np.arange(size[1]) + 0.5
        areas, shares = _sum_cells(np.ones(size, bool)), {}
        for name, polygons in self._placed(size).items():
            shares[name] = _sum_cells(_inside(polygons, x, y)) / areas
            if not shares[name].any():
                raise InputError(
                    f"{self.path or 'The zones'}: {name!r} covers no pixel of the {show_size(size)} image. "
                    "Give its corners as [x, y], in the pixels of the RGB image."
                )
        return shares


def _inside(
    polygons: list[Polygon], x: Float[np.ndarray, "*#points"], y: Float[np.ndarray, "*#points"]
) -> Bool[np.ndarray, "*points"]:
    return functools.reduce(np.logical_or, (contains(polygon, x, y) for polygon in polygons))


def _sum_cells(mask: Bool[np.ndarray, "height width"]) -> Float[np.ndarray, "rows columns"]:
    rows, columns = (np.arange(0, side, STRIDE) for side in mask.shape)
    return np.add.reduceat(np.add.reduceat(mask, rows, axis=0, dtype=float), columns, axis=1)
