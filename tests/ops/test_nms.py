from fractions import Fraction

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbt_jax.ops.nms import non_maximum_suppression
from rgbt_jax.structures import Detections

COUNT = 24
suppress = jax.jit(non_maximum_suppression, static_argnums=(2, 3))


def exact_iou(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return Fraction(shared, max(1, (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared))


def greedy(boxes, scores, valid, threshold, candidates):
    kept = []
    for i in sorted(np.flatnonzero(valid), key=lambda i: -scores[i])[:candidates]:
        if all(exact_iou(boxes[i].tolist(), boxes[j].tolist()) <= threshold for j in kept):
            kept.append(i)
    return kept


@settings(max_examples=200)
@given(
    st.integers(0, 2**32 - 1), st.integers(0, 64), st.sampled_from([(COUNT, COUNT), (12, 4)]), st.floats(0, 1)
)
def test_equals_greedy_nms_at_every_threshold(seed, sixty_fourths, limits, valid_share):
    # Small integers, so that equal scores, equal boxes, empty boxes and IoUs on the threshold all occur.
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 6, (COUNT, 2))
    boxes = np.concatenate([corners, corners + rng.integers(0, 8, (COUNT, 2))], 1)
    scores, valid = rng.integers(-5, 5, COUNT), rng.random(COUNT) < valid_share
    candidates, keep = limits

    found = suppress(Detections(boxes * 1.0, scores * 1.0, valid), sixty_fourths / 64, candidates, keep)

    expected = greedy(boxes, scores, valid, Fraction(sixty_fourths, 64), candidates)[:keep]
    assert found.valid.tolist() == [True] * len(expected) + [False] * (keep - len(expected))
    assert np.asarray(found.boxes)[: len(expected)].tolist() == boxes[expected].tolist()


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_chain_in_which_each_box_overlaps_only_the_next_keeps_every_other(backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    left = np.arange(COUNT, dtype=np.float32)[:, None]
    chain = Detections(left * [2, 0, 2, 0] + [0, 0, 3, 1], -left[:, 0], np.ones(COUNT, bool))
    found = jax.jit(lambda boxes: non_maximum_suppression(boxes, 0.1, COUNT, COUNT))(chain)
    assert found.boxes[found.valid, 0].tolist() == list(range(0, 2 * COUNT, 4))
