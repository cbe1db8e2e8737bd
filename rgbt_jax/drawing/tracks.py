"""People with their tracks' ids, drawn into a picture that holds each camera's view side by side."""

from collections.abc import Collection, Sequence

import cv2
import PIL.ImageColor

from rgbt_jax.drawing.overlays import Picture
from rgbt_jax.drawing.zones import draw_label, line_width, text_size, views_of

_COLOURS = ("#ffdc00", "#64ffb4", "#ff96c8", "#8cd2ff", "#c8ff50", "#ffaa64", "#d2aaff")
_DOUBTED = "#969696"
_MOST_LABELS = 40  # More would hide the crowd.


def draw_tracks(
    picture: Picture,
    view_width: int,
    found: Sequence[Sequence[float]],
    ids: Sequence[int],
    counted: Collection[int],
) -> None:
    """Boxes or points, with a dot where each is taken to stand. Those that do not count yet are grey."""
    size, thickness = round(0.75 * text_size(picture)), line_width(picture)
    for view in views_of(picture, view_width):
        for shape, track in zip(found, ids, strict=True):
            name = _COLOURS[track % len(_COLOURS)] if track in counted else _DOUBTED
            colour = PIL.ImageColor.getrgb(name)
            left, top, right, bottom = map(round, (*shape[:2], *shape[-2:]))
            if len(shape) == 4:
                cv2.rectangle(view, (left, top), (right - 1, bottom - 1), colour, thickness)
            cv2.circle(view, ((left + right) // 2, bottom), 2 * thickness, colour, cv2.FILLED)
            if track in counted and len(found) <= _MOST_LABELS:
                draw_label(view, str(track), name, left, top - round(1.6 * size), size)
