import dataclasses

import jax
import numpy as np
import pytest

from benchmarks.workloads import random_weights
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.models.counter import Counter
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.structures import Batch
from rgbt_jax.tasks.counting.training import Counting


def test_each_crop_counts_in_the_loss_by_its_weight():
    examples = list(Scenes((16, 16), (1, 4), pairs=(2, 0, 0)).splits()["train"])
    task = Counting(Counter("csrnet", "aux", width=0.01), "squared_error", most_people=4)
    params, compiled_loss = random_weights(task.model), jax.jit(task.loss)

    def loss(*weights):
        labels = [dataclasses.replace(e.labels, weight=w) for e, w in zip(examples, weights, strict=True)]
        targets = jax.tree.map(lambda *leaves: np.stack(leaves), *map(task.targets, labels))
        batch = Batch(stack_pairs(examples), targets, np.zeros((2, 2), np.uint32))
        return float(compiled_loss(params, batch, jax.random.key(0))[0])

    first, second = loss(1, 0), loss(0, 1)
    assert first != pytest.approx(second)
    assert loss(0.25, 3) == pytest.approx(0.25 * first + 3 * second, rel=1e-5)


@pytest.mark.parametrize(
    ("people", "each_cell", "scale"),
    [(100, 30, 100 / 120), (100, 20, 100 / 80), (100, 1, 2), (100, 1000, 0.5), (0, 0, 1)],
)
def test_the_scale_makes_training_frames_sum_right_within_its_bounds(people, each_cell, scale):
    train = Scenes((16, 16), (people, people), pairs=(60, 0, 0)).splits()["train"]
    task = Counting(Counter("csrnet", "aux", width=0.01), calibrate_scale=True)
    params = random_weights(task.model)
    params["density"] = {"kernel": 0 * params["density"]["kernel"], "bias": np.float32([each_cell])}
    (found,) = task.predictor.predict(task.rescaled(params, train), [train[0]])
    assert found.count == pytest.approx(4 * each_cell * scale, rel=1e-3)
    assert params["density"]["bias"] == each_cell
    assert dataclasses.replace(task, calibrate_scale=False).rescaled(params, train) is params


@pytest.mark.parametrize(("floor", "count"), [(0.02, 1.0), (0.0, 0.91)])
def test_a_floor_empties_faint_cells_and_none_keeps_negative_ones(floor, count):
    predictor = Counting(Counter(), floor=floor).predictor
    answer = predictor.postprocess(np.array([[1.0, 0.01, -0.1]]), np.ones(2))
    assert predictor.prediction(jax.device_get(answer)).count == pytest.approx(count)


def test_a_density_from_scaled_frames_is_shared_among_the_callers_cells_by_area():
    density = np.array([[4.0, 8.0, 0.0], [0.0, 12.0, 0.0]])  # The last column is padding.
    answer = Counting(Counter(), short_side=16).predictor.fitted({"density": density}, (32, 32))
    np.testing.assert_allclose(answer["density"], np.kron(density[:, :2], np.ones((2, 2))) / 4)


@pytest.mark.parametrize(("error", "says_so"), [(1.4, True), (1.2, False)])
def test_a_counter_that_is_no_better_than_a_constant_says_so(error, says_so):
    text = Counting.SCORING.describe("val", {"game": [error] * 4, "rmse": 2, "best_constant": 1.3})
    assert ("no better than" in text) == says_so
