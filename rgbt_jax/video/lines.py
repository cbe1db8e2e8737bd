"""Named lines to count crossings at."""

import functools
from pathlib import Path

import cv2

from rgbt_jax.cameras.images import Size, show_size
from rgbt_jax.errors import InputError
from rgbt_jax.labels.zone_files import read_lines, scale_to
from rgbt_jax.video.crossings import Line


class Lines:
    """In the pixels of the upright RGB image."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._segments, self.drawn_on = read_lines(path)
        self.names = list(self._segments)
        # A video asks for one size over and over.
        self.placed = functools.lru_cache(maxsize=4)(self._placed)

    def _placed(self, size: Size | None) -> dict[str, Line]:
        scale, lines = scale_to(size, self.drawn_on, self.path), {}
        for name, segment in self._segments.items():
            start, end = (segment * scale).astype(int).tolist()
            if size and not cv2.clipLine((1, 1, size[1] - 1, size[0] - 1), start, end)[0]:
                raise InputError(
                    f"{self.path}: {name!r} does not pass through the {show_size(size)} image. "
                    "Give its ends as [x, y], in the pixels of the RGB image."
                )
            lines[name] = tuple((segment * scale).ravel().tolist())
        return lines
