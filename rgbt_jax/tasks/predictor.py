"""The one way from aligned frames to an answer. Every command, export, report and study calls it."""

import abc
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import jax
import numpy as np
from flax import struct
from jaxtyping import Array, Float

from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.pipeline.augment import padded_size, resize, size_with_short_side
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import AnyArray, Pair, Params
from rgbt_jax.tasks.answers import Answer, as_prediction
from rgbt_jax.tasks.canvases import Size

_MOST_ELONGATED, _LARGEST_STRIP = 16, 2**23
_MOST_PIXELS_IN_HASTE = 2**20  # A larger batch is scheduled for memory, and not for speed.


class Predictor(struct.PyTreeNode, abc.ABC):
    """A network and the few settings that prediction needs.

    A subclass's settings are leaves of this tree, so that a new threshold needs no new compilation.
    """

    network: Any = struct.field(pytree_node=False)  # a Flax module, called on a Pair
    short_side: int = struct.field(pytree_node=False, default=0)  # frames are scaled to it; 0 keeps them

    NETWORK: ClassVar[type]
    OUTPUTS: ClassVar[Mapping[str, str]]  # what an exported file gives: each name with its meaning
    # Outputs that are the first `count` rows of another. A compiled program cannot give them.
    COUNTED_ROWS: ClassVar[Mapping[str, str]] = {}

    def predict(
        self, params: Params, examples: Sequence[Example], canvas: Callable[[Size], Size] = padded_size
    ) -> list[Prediction]:
        """For examples of one size, without looking at their labels."""
        size = examples[0].rgb.shape[:2]
        pair = self.prepare(examples, canvas)
        answer = _answer(frugal=pair.valid.size > _MOST_PIXELS_IN_HASTE)
        answers = jax.device_get(answer(self, params, pair, self.zoom(size)))
        return [
            self.prediction(self.fitted({name: rows[index] for name, rows in answers.items()}, size))
            for index in range(len(examples))
        ]

    def working_size(self, size: Size) -> Size:
        working = size_with_short_side(size, self.short_side)
        too_dear = working[0] > size[0] or math.prod(working) > _LARGEST_STRIP
        if too_dear and max(size) > _MOST_ELONGATED * min(size):
            raise InputError(
                f"A frame of {size[1]}x{size[0]} is too long and thin: this model would work on "
                f"{working[1]}x{working[0]} pixels. Give whole frames, or cut it into parts."
            )
        return working

    def zoom(self, size: Size) -> Float[np.ndarray, " 2"]:
        """From the network's pixels to the caller's, as (x, y)."""
        return np.divide(size, self.working_size(size))[::-1].astype(np.float32)

    def at_working_size(self, example: Example) -> Example:
        return resize(example, self.working_size(example.rgb.shape[:2]))

    def prepare(self, examples: Sequence[Example], canvas: Callable[[Size], Size] = padded_size) -> Pair:
        """On the host: scales the frames, and pads them to the size that `canvas` chooses."""
        scaled = [self.at_working_size(example) for example in examples]
        return stack_pairs(scaled, canvas(scaled[0].rgb.shape[:2]))

    def answer(self, params: Params, pair: Pair, zoom: Float[AnyArray, " 2"]) -> Answer:
        """All that runs on the device. Each array has a row for each image."""
        return self.postprocess(self.network.apply({"params": params}, pair), zoom)

    @abc.abstractmethod
    def postprocess(self, output: Any, zoom: Float[Array, " 2"]) -> Answer:
        """From the network's output for a batch, in pure JAX."""

    def fitted(self, answer: Answer, size: Size) -> Answer:
        """The last step, for NumPy or JAX arrays. It alone may depend on the image's exact size."""
        return answer

    def prediction(self, answer: Answer) -> Prediction:
        return as_prediction(answer, getattr(self, "threshold", 0))

    @abc.abstractmethod
    def compare(self, exported: Answer, expected: Prediction) -> tuple[bool, str]:
        """Whether another runtime's outputs agree with ours, and their difference in words."""


@functools.cache  # Made on first use, because choosing the options starts the backend.
def _answer(frugal: bool) -> Callable[..., Answer]:
    return compiled(Predictor.answer, frugal)
