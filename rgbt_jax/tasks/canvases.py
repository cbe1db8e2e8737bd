"""The size that prediction pads an image to. A new one costs a compilation; padding changes no result."""

import math

from rgbt_jax.pipeline.augment import padded_size

Size = tuple[int, int]

# A camera or two get their own size. A collection of many sizes shares a few.
_EXACT_SIZES = 3
_MOST_WASTE = 4
# Past this, predicting takes longer than compiling.
_LARGEST_SHARED_PIXELS = 2**21


class Canvases:
    """Remembers its choices, so that one image size always gets the same canvas."""

    def __init__(self) -> None:
        self._chosen: dict[Size, Size] = {}

    def __call__(self, size: Size) -> Size:
        size = padded_size(size)
        if size not in self._chosen:
            exact = len(self._chosen) < _EXACT_SIZES or math.prod(size) > _LARGEST_SHARED_PIXELS
            self._chosen[size] = size if exact else _shared(size, set(self._chosen.values()))
        return self._chosen[size]


def _shared(size: Size, compiled: set[Size]) -> Size:
    height, width = size
    fitting = [each for each in compiled if each[0] >= height and each[1] >= width]
    rounded_up = 1 << (height - 1).bit_length(), 1 << (width - 1).bit_length()
    smallest = min(sorted(fitting), key=math.prod, default=rounded_up)
    return smallest if math.prod(smallest) <= _MOST_WASTE * height * width else rounded_up
