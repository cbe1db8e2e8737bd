"""The size that prediction pads an image to. A new one costs a compilation; padding changes no result."""

import collections
import math

from flax import linen as nn

from rgbt_jax.pipeline.batching import padded_size

Size = tuple[int, int]

# A camera or two get their own size. A collection of many sizes shares a few.
_EXACT_SIZES = 3
_MOST_WASTE = 4
# Past this, predicting takes longer than compiling.
_LARGEST_SHARED_PIXELS = 2**21

_chosen: dict[nn.Module, dict[Size, Size]] = collections.defaultdict(dict)


def canvas(model: nn.Module, size: Size) -> Size:
    """Always the same for one model and size."""
    size, chosen = padded_size(size), _chosen[model]
    if size not in chosen:
        exact = len(chosen) < _EXACT_SIZES or math.prod(size) > _LARGEST_SHARED_PIXELS
        chosen[size] = size if exact else _shared(size, set(chosen.values()))
    return chosen[size]


def _shared(size: Size, compiled: set[Size]) -> Size:
    height, width = size
    fitting = [each for each in compiled if each[0] >= height and each[1] >= width]
    rounded_up = 1 << (height - 1).bit_length(), 1 << (width - 1).bit_length()
    smallest = min(sorted(fitting), key=math.prod, default=rounded_up)
    return smallest if math.prod(smallest) <= _MOST_WASTE * height * width else rounded_up
