"""Zones, lines and their legend, drawn into a picture that holds each camera's view side by side."""

import functools
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageColor
import PIL.ImageDraw
import PIL.ImageFont

from rgbt_jax.drawing.overlays import Picture
from rgbt_jax.labels.polygons import Polygon

# Bright enough for a night scene, dark enough for a plot's white, and apart from the boxes' yellow.
_COLOURS = ("#00b4f0", "#ff6e28", "#28c850", "#f050c8", "#a078ff", "#ff4646", "#00c8b4", "#b4a050")

Legend = list[tuple[str, str]]  # texts and their colours


def zone_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def show_count(count: float | None) -> str:
    return "no count" if count is None else f"{round(count, 1) + 0:g}"


def views_of(picture: Picture, view_width: int) -> Iterator[Picture]:
    return (picture[:, left : left + view_width] for left in range(0, picture.shape[1], view_width))


def draw_zones(picture: Picture, view_width: int, zones: Mapping[str, Sequence[Polygon]]) -> None:
    for view in views_of(picture, view_width):
        for index, polygons in enumerate(zones.values()):
            outlines = [np.floor(polygon).astype(np.int32) for polygon in polygons]
            colour = PIL.ImageColor.getrgb(zone_colour(index))
            cv2.polylines(view, outlines, True, colour, line_width(view))


def zone_legend(counts: Mapping[str, float | None]) -> Legend:
    return [
        (f"{name}: {show_count(count)}", zone_colour(index))
        for index, (name, count) in enumerate(counts.items())
    ]


def draw_lines(picture: Picture, view_width: int, lines: Mapping[str, Sequence[float]]) -> None:
    """Each with an arrow that points in."""
    height = len(picture)
    for view in views_of(picture, view_width):
        for index, (x1, y1, x2, y2) in enumerate(lines.values()):
            colour, thickness = PIL.ImageColor.getrgb(zone_colour(-1 - index)), line_width(view)
            seen, start, end = cv2.clipLine(
                (0, 0, view_width, height), (int(x1), int(y1)), (int(x2), int(y2))
            )
            if seen:
                middle, inwards = np.add(start, end) / 2, np.array([y2 - y1, x1 - x2])
                tip = middle + inwards / np.linalg.norm(inwards) * height / 16
                cv2.line(view, start, end, colour, thickness)
                cv2.arrowedLine(
                    view,
                    middle.astype(int).tolist(),
                    tip.astype(int).tolist(),
                    colour,
                    thickness,
                    tipLength=0.4,
                )


def line_legend(totals: Mapping[str, Mapping[str, int]]) -> Legend:
    return [
        (f"{name}: {total['in']} in, {total['out']} out", zone_colour(-1 - index))
        for index, (name, total) in enumerate(totals.items())
    ]


def draw_legend(picture: Picture, legend: Legend) -> None:
    """At the bottom right, clear of the title and of a density's scale."""
    (height, width), size = picture.shape[:2], text_size(picture)
    for index, (text, colour) in enumerate(legend):
        left = width - _label(f" {text} ", colour, size).shape[1]
        draw_label(picture, f" {text} ", colour, left, height - _line(size) * (len(legend) - index), size)


def line_width(picture: Picture) -> int:
    """A video keeps the colour of every second pixel only."""
    return max(1 if len(picture) < 200 else 2, len(picture) // 300)


def text_size(picture: Picture) -> int:
    return max(10, len(picture) // 30)


def draw_label(picture: Picture, text: str, colour: str, left: int, top: int, size: int) -> None:
    label = _label(text, colour, size)
    place = picture[max(top, 0) :, max(left, 0) :][: label.shape[0], : label.shape[1]]
    place[:] = label[: place.shape[0], : place.shape[1]]


def _line(size: int) -> int:
    return round(1.25 * size)


@functools.lru_cache(maxsize=256)
def _label(text: str, colour: str, size: int) -> Picture:
    """Kept, since a video shows the same words in frame after frame."""
    label = PIL.Image.new("RGB", (round(_font(size).getlength(text)) + 1, _line(size)))
    PIL.ImageDraw.Draw(label).text((0, 0), text, colour, _font(size))
    return np.asarray(label)


@functools.cache
def _font(size: int) -> PIL.ImageFont.FreeTypeFont:
    """matplotlib's own, which has the accents and alphabets that Pillow's lacks. It is slow to import."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    return PIL.ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
