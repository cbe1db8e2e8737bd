"""The endless stream of training batches. Its content follows from the seed and the step alone."""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import grain
import jax
import numpy as np
from jaxtyping import PyTree

from rgbt_jax.data.augment import Augmentation
from rgbt_jax.data.batching import stack_pairs
from rgbt_jax.data.example import Example, Labels, Split
from rgbt_jax.structures import Batch

_MOST_READERS = 8
# Grain's own endless length overflows when it is batched one at a time.
_ENDLESS = 2**48


@dataclasses.dataclass(frozen=True)
class Pipeline:
    split: Split
    augmentation: Augmentation
    targets: Callable[[Labels], PyTree]
    batch_size: int  # over all hosts
    seed: int

    def ids(self, step: int) -> list[str]:
        """The examples of the batch that follows `step` finished steps."""
        positions = range(step * self.batch_size, (step + 1) * self.batch_size)
        return [self.split.labels[self._order()[position]].id for position in positions]

    def batches(self, first_step: int, host: int = 0, hosts: int = 1) -> grain.DatasetIterator[Batch]:
        """This host's share of each batch, read ahead by threads."""
        shares = self._batched(self.batch_size // hosts)
        readers = max(1, min(_MOST_READERS, (os.cpu_count() or 1) - 1))
        options = grain.ReadOptions(num_threads=readers, prefetch_buffer_size=2 * readers + 2)
        return shares[first_step * hosts + host :: hosts].to_iter_dataset(options).__iter__()

    def batch(self, step: int) -> Batch:
        return self._batched(self.batch_size)[step]

    def _batched(self, size: int) -> grain.MapDataset[Any]:
        return self._order().random_map(self._sample).batch(size, batch_fn=self._stack)

    @functools.cached_property
    def _size(self) -> tuple[int, int]:
        return self.augmentation.largest_result(labels.size for labels in self.split.labels)

    def _order(self) -> grain.MapDataset[Any]:
        return (
            grain.MapDataset.range(len(self.split))
            .seed(self.seed)
            .shuffle()
            .repeat(_ENDLESS // len(self.split))
        )

    def _sample(self, index: int, rng: np.random.Generator) -> tuple[Example, PyTree, np.ndarray]:
        example = self.augmentation(self.split[index], rng)
        return example, self.targets(example.labels), rng.integers(2**32, size=2, dtype=np.uint32)

    def _stack(self, samples: Sequence[tuple[Example, PyTree, np.ndarray]]) -> Batch:
        examples, targets, keys = zip(*samples, strict=True)
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *targets)
        return Batch(stack_pairs(examples, self._size), stacked, np.stack(keys))
