"""The endless stream of training batches. Its content follows from the seed and the step alone."""

import dataclasses
import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import grain
import jax
import numpy as np
from jaxtyping import PyTree

from rgbt_jax.examples import Example, Image, Labels, Split
from rgbt_jax.pipeline.augment import Augmentation, padded_size
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.structures import Batch

_MOST_READERS = 8
# 1.9 GB, which holds RGBT-CC's training split.
_REMEMBERED_BYTES = 1030 * 640 * 480 * 6
# Grain's own endless length overflows when it is batched one at a time.
_ENDLESS = 2**48


@dataclasses.dataclass(frozen=True)
class Pipeline:
    split: Split = dataclasses.field(repr=False)  # Grain names each stage by its function's repr.
    augmentation: Augmentation
    targets: Callable[[Labels], PyTree]
    batch_size: int  # over all hosts
    seed: int

    def ids(self, step: int) -> list[str]:
        """The examples of the batch that follows `step` finished steps."""
        return [self.split.labels[self._order[position]].id for position in self._positions(step)]

    @property
    def batch_pixels(self) -> int:
        return self.batch_size * math.prod(padded_size(self._size))

    def bursts(
        self, first_step: int, length: int, place: Callable[[Batch], Batch], host: int = 0, hosts: int = 1
    ) -> grain.DatasetIterator[Batch]:
        """This host's share of `length` batches at a time. Threads read them ahead, and `place` them."""
        shares = self._samples.batch(self.batch_size // hosts, batch_fn=list)[
            first_step * hosts + host :: hosts
        ]
        readers = max(1, min(_MOST_READERS, (os.cpu_count() or 1) - 1))
        options = grain.ReadOptions(num_threads=readers, prefetch_buffer_size=readers + 2)
        return shares.batch(length, batch_fn=self._burst).map(place).to_iter_dataset(options).__iter__()

    def batch(self, step: int) -> Batch:
        return self._stack([self._samples[position] for position in self._positions(step)])

    @functools.cached_property
    def _samples(self) -> grain.MapDataset[Any]:
        return self._order.random_map(self._sample)

    def _positions(self, step: int) -> range:
        return range(step * self.batch_size, (step + 1) * self.batch_size)

    @functools.cached_property
    def _size(self) -> tuple[int, int]:
        return self.augmentation.largest_result(labels.size for labels in self.split.labels)

    @functools.cached_property
    def _remembered(self) -> Split:
        """Decoding costs several times the rest. A shuffled pass would defeat a cache of the latest pairs."""
        kept: dict[int, tuple[Image, Image]] = {}
        room, lock = _REMEMBERED_BYTES, threading.Lock()

        def read_images(index: int) -> tuple[Image, Image]:
            nonlocal room
            images = kept.get(index) or self.split.read_images(index)
            size = sum(image.nbytes for image in images)
            with lock:
                if index not in kept and size <= room:
                    kept[index], room = images, room - size
            return images

        return Split(self.split.labels, read_images)

    @functools.cached_property
    def _order(self) -> grain.MapDataset[Any]:
        return (
            grain.MapDataset.range(len(self.split))
            .seed(self.seed)
            .shuffle()
            .repeat(_ENDLESS // len(self.split))
        )

    def _sample(self, index: int, rng: np.random.Generator) -> tuple[Example, PyTree, np.ndarray]:
        example = self.augmentation(self._remembered[index], rng)
        return example, self.targets(example.labels), rng.integers(2**32, size=2, dtype=np.uint32)

    def _burst(self, batches: Sequence[Sequence[tuple[Example, PyTree, np.ndarray]]]) -> Batch:
        joined = self._stack([sample for batch in batches for sample in batch])
        return jax.tree.map(lambda x: x.reshape(len(batches), -1, *x.shape[1:]), joined)

    def _stack(self, samples: Sequence[tuple[Example, PyTree, np.ndarray]]) -> Batch:
        examples, targets, keys = zip(*samples, strict=True)
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *targets)
        return Batch(stack_pairs(examples, self._size, np.float32), stacked, np.stack(keys))
