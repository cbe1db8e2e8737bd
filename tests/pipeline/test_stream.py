import collections

import numpy as np

from rgbt_jax.examples import Example, Split
from rgbt_jax.pipeline import stream
from rgbt_jax.pipeline.augment import Augmentation


def test_decoded_pairs_are_kept_up_to_a_number_of_bytes(monkeypatch):
    pair = Example.unlabelled(np.zeros((16, 16, 3), np.uint8), np.zeros((16, 16, 3), np.float32))
    monkeypatch.setattr(stream, "_REMEMBERED_BYTES", 3 * 16 * 16 * 3 * (1 + 4))
    reads = collections.Counter()

    def read(index):
        reads[index] += 1
        return pair.rgb, pair.aux

    pipeline = stream.Pipeline(Split([pair.labels] * 8, read), Augmentation(), lambda _: None, 8, seed=0)
    for step in range(2):
        pipeline.batch(step)
    assert sorted(reads.values()) == [1] * 3 + [2] * 5
