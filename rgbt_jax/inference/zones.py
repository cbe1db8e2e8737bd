"""Counting the people in named parts of the image."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image
from jaxtyping import Bool, Float

from rgbt_jax.cameras.images import Size, show_size, size_of
from rgbt_jax.drawing.overlays import save_picture
from rgbt_jax.drawing.zones import draw_legend, draw_zones, zone_legend
from rgbt_jax.errors import InputError
from rgbt_jax.labels.polygons import Polygon, contains
from rgbt_jax.labels.zone_files import read_zones, scale_to
from rgbt_jax.predictions import STRIDE

if TYPE_CHECKING:
    from rgbt_jax.inference.model import Result


class Zones:
    """Named polygons in the pixels of the upright RGB image, from a file or a dictionary."""

    def __init__(self, source: str | os.PathLike | Mapping[str, Any]) -> None:
        given = Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
        self.path = given if isinstance(given, Path) else None
        self._polygons, self.drawn_on = read_zones(given)
        self.names = list(self._polygons)
        # A video asks for one size over and over.
        self._shares = functools.lru_cache(maxsize=4)(self._cell_shares)

    def count(self, result: "Result") -> dict[str, float | None]:
        """The density inside each zone, or the number of boxes whose bottom centre is in it."""
        if result.count is None:
            return dict.fromkeys(self.names)
        size = size_of(result.rgb)
        if result.density is not None:
            return {name: float((share * result.density).sum()) for name, share in self._shares(size).items()}
        assert result.boxes is not None
        return {name: int(inside.sum()) for name, inside in self.holding(feet_of(result.boxes), size).items()}

    def holding(
        self, feet: Float[np.ndarray, "people 2"], size: Size | None
    ) -> dict[str, Bool[np.ndarray, " people"]]:
        """Who stands in each zone."""
        if size:
            self._shares(size)  # It refuses zones that miss the image.
        # Half a pixel up and inside the image, so that someone cut off by its edge is still in a zone.
        x, y = np.clip(feet - (0, 0.5), 0.5, np.subtract(size[::-1], 0.5) if size else np.inf).T
        return {name: _inside(polygons, x, y) for name, polygons in self.placed(size).items()}

    def plot(self, result: "Result", path: str | Path | None = None) -> PIL.Image.Image:
        """`result.plot()` with each zone's outline, name and count."""
        picture, size = np.array(result.plot()), size_of(result.rgb)
        draw_zones(picture, size[1], self.placed(size))
        draw_legend(picture, zone_legend(self.count(result)))
        if path is not None:
            save_picture(Path(path), picture)
        return PIL.Image.fromarray(picture)

    def placed(self, size: Size | None) -> dict[str, list[Polygon]]:
        scale = scale_to(size, self.drawn_on, self.path or "The zones")
        return {name: [polygon * scale for polygon in polygons] for name, polygons in self._polygons.items()}

    def _cell_shares(self, size: Size) -> dict[str, Float[np.ndarray, "rows columns"]]:
        """The part of each density cell's pixels that each zone covers."""
        y, x = np.arange(size[0])[:, None] + 0.5, np.arange(size[1]) + 0.5
        areas, shares = _sum_cells(np.ones(size, bool)), {}
        for name, polygons in self.placed(size).items():
            shares[name] = _sum_cells(_inside(polygons, x, y)) / areas
            if not shares[name].any():
                raise InputError(
                    f"{self.path or 'The zones'}: {name!r} covers no pixel of the {show_size(size)} image. "
                    "Give its corners as [x, y], in the pixels of the RGB image."
                )
        return shares


def feet_of(found: Float[np.ndarray, "people coordinates"]) -> Float[np.ndarray, "people 2"]:
    """The bottom centres of boxes. Points stay as they are."""
    return found if found.shape[1] == 2 else np.stack([(found[:, 0] + found[:, 2]) / 2, found[:, 3]], axis=1)


def _inside(
    polygons: list[Polygon], x: Float[np.ndarray, "*#points"], y: Float[np.ndarray, "*#points"]
) -> Bool[np.ndarray, "*points"]:
    return functools.reduce(np.logical_or, (contains(polygon, x, y) for polygon in polygons))


def _sum_cells(mask: Bool[np.ndarray, "height width"]) -> Float[np.ndarray, "rows columns"]:
    rows, columns = (np.arange(0, side, STRIDE) for side in mask.shape)
    return np.add.reduceat(np.add.reduceat(mask, rows, axis=0, dtype=float), columns, axis=1)
