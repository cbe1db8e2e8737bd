"""Zones drawn over a picture."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from rgbt_jax.drawing.overlays import Picture
from rgbt_jax.labels.polygons import Polygon

# Bright enough for a night scene, dark enough for a plot's white, and apart from the boxes' yellow.
_COLOURS = ("#00b4f0", "#ff6e28", "#28c850", "#f050c8", "#a078ff", "#ff4646", "#00c8b4", "#b4a050")


def zone_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


@functools.cache
def _font(size: int) -> PIL.ImageFont.FreeTypeFont:
    """matplotlib's own, which has the accents and alphabets that Pillow's lacks."""
    return PIL.ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def draw_zones(
    picture: Picture, view_width: int, zones: Mapping[str, Sequence[Polygon]], counts: Mapping[str, float]
) -> Picture:
    """Outlines each zone on each of the views that lie side by side, and lists the counts at the bottom."""
    height, views = len(picture), []
    for left in range(0, picture.shape[1], view_width):
        view = PIL.Image.fromarray(picture[:, left : left + view_width])
        pen = PIL.ImageDraw.Draw(view)
        for index, polygons in enumerate(zones.values()):
            for polygon in polygons:
                outline = (np.vstack([polygon, polygon[:1]]) - 0.5).ravel().tolist()
                pen.line(outline, zone_colour(index), max(1, height // 240))
        views.append(np.asarray(view))
    canvas = PIL.Image.fromarray(np.hstack(views))
    pen, font = PIL.ImageDraw.Draw(canvas), _font(max(10, height // 30))
    line = round(1.25 * font.size)
    for index, name in enumerate(zones):
        text, top = f" {name}: {round(counts[name], 1) + 0:g} ", height - line * (len(zones) - index)
        pen.rectangle((0, top, pen.textlength(text, font), top + line), "black")
        pen.text((0, top), text, zone_colour(index), font)
    return np.asarray(canvas)
