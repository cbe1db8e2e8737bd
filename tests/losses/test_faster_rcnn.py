from functools import partial

import jax
import numpy as np
import pytest

from rgbt_jax.losses.faster_rcnn import dense_losses, sampled_losses
from rgbt_jax.ops.matching import Matches
from rgbt_jax.structures import BATCH_AXIS

# One image: two people, one background and one ignored candidate, each given a probability of 3/4.
LOGITS = np.full((1, 4), np.log(3), np.float32)
ERRORS = np.tile(np.float32([0.25, -2, 0, 0]), (1, 4, 1))
SMOOTH_L1 = 0.25**2 / (2 * 0.5) + (2 - 0.5 / 2)


def losses_of(function, positive):
    matches = Matches(ERRORS, np.array([positive], bool), np.array([[1, 1, 1, 0]], bool))
    inputs = jax.tree.map(lambda x: x[None], (LOGITS, ERRORS, matches))
    return np.ravel(jax.jit(jax.vmap(partial(function, beta=0.5), axis_name=BATCH_AXIS))(*inputs))


def test_sampled_losses_are_means_over_the_sample():
    expected = [-(2 * np.log(3 / 4) + np.log(1 / 4)) / 3, 2 * SMOOTH_L1 / 3]
    assert losses_of(sampled_losses, [1, 1, 0, 0]) == pytest.approx(expected, rel=1e-5)


def test_dense_losses_are_focal_and_divided_by_the_positives_or_by_one():
    person, background = -0.25 * (1 / 4) ** 2 * np.log(3 / 4), -0.75 * (3 / 4) ** 2 * np.log(1 / 4)
    assert losses_of(dense_losses, [1, 1, 0, 0]) == pytest.approx(
        [person + background / 2, SMOOTH_L1], rel=1e-5
    )
    assert losses_of(dense_losses, [0, 0, 0, 0]) == pytest.approx([3 * background, 0], rel=1e-5)
