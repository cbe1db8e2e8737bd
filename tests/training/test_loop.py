"""The loop and the step, on a task small enough to solve on paper."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn

from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.errors import TrainingError
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.training.devices import Devices
from rgbt_jax.training.loop import Stage, Trainer
from rgbt_jax.training.optimizers import Recipe
from tests import runs


class Constant(nn.Module):
    @nn.compact
    def __call__(self, pair):
        return self.param("value", nn.initializers.zeros, ())


@dataclasses.dataclass
class FitTheMean:
    values: list
    model = Constant()

    def targets(self, labels):
        return np.float32(self.values[int(labels.id[-1])])

    def loss(self, params, batch, dropout_key):
        return jnp.mean((params["value"] - batch.targets) ** 2) / 2, {}


def fit(workdir, values, steps, batch_size=1, accumulate=1, optimizer="sgd", burst=1):
    task = FitTheMean(values)
    split = Scenes(size=(16, 16), people=(1, 1), pairs=(len(values), 0, 0)).splits()["train"]
    pipeline = Pipeline(split, Augmentation(crop=(16, 16)), task.targets, batch_size, seed=0)
    recipe = Recipe(steps, optimizer, learning_rate=0.1)
    stage = Stage("train", task, pipeline, recipe, lambda: {"value": np.float32(0)}, lambda *_: None)
    return float(Trainer(workdir, Devices("jit", accumulate, burst), 5, 100, 0).train(stage)["value"])


def test_a_non_finite_batch_leaves_the_state_untouched_and_is_named(tmp_path):
    # Two steps of momentum 0.9 towards 1: the gradients are -1 and -0.9.
    assert fit(tmp_path, [1, np.nan], steps=4) == pytest.approx(0.1 + 0.1 * (0.9 + 0.9))
    assert [row["skipped"] for row in runs.rows(tmp_path) if "skipped" in row] == [["train_0001"]] * 2


@pytest.mark.parametrize("steps", [3, 50])
def test_a_streak_of_non_finite_batches_stops_the_run(steps, tmp_path):
    with pytest.raises(TrainingError, match=f"{min(steps, 10)} steps in a row"):
        fit(tmp_path, [np.inf], steps)


def test_accumulation_gives_the_whole_batchs_gradient(tmp_path):
    assert fit(tmp_path, [1, 2, 4, 9], steps=1, batch_size=4, accumulate=2) == pytest.approx(0.1 * 4)


@pytest.mark.parametrize(
    ("schedule", "rates"), [("constant", [1, 1, 1]), ("cosine", [1, 0.5, 0]), ("step", [1, 1, 0.1])]
)
def test_schedules_follow_their_warm_up(schedule, rates):
    rate = Recipe(100, learning_rate=1.0, schedule=schedule, warmup=0.2).rate()
    assert [float(rate(step)) for step in (0, 20, 60, 100)] == pytest.approx([1 / 21, *rates], abs=1e-6)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_bursts_equal_single_steps_also_when_a_run_stops_inside_one(optimizer, tmp_path):
    values = [1, 2, np.nan, 9, 4]
    fit(tmp_path / "bursts", values, steps=3, optimizer=optimizer, burst=5)
    in_bursts = fit(tmp_path / "bursts", values, steps=12, optimizer=optimizer, burst=5)
    assert in_bursts == pytest.approx(
        fit(tmp_path / "single", values, steps=12, optimizer=optimizer), rel=1e-6
    )
    assert [row["step"] for row in runs.rows(tmp_path / "bursts") if "loss" in row] == [3, 5, 10, 12]


def test_muon_steps_equally_far_in_every_direction_of_a_convolution():
    rng = np.random.default_rng(0)
    gradient = rng.standard_normal((3, 3, 8, 4), np.float32) * np.float32([1, 3, 10, 30])
    optimizer, weights = Recipe(1, "muon", learning_rate=1.0).transformation(), {"kernel": 0 * gradient}
    updates, _ = optimizer.update({"kernel": gradient}, optimizer.init(weights), weights)
    # Five Newton-Schulz steps leave the singular values between 0.68 and 1.21.
    lengths = np.linalg.svdvals(updates["kernel"].reshape(72, 4)) / (0.2 * 72**0.5)
    assert lengths == pytest.approx(np.ones(4), abs=0.33)
    assert np.vdot(updates["kernel"], gradient) < 0


@jax.enable_x64(True)  # Ours multiplies in another order, which float32 would round differently.
def test_muon_takes_the_steps_of_optaxs_own_with_consistent_scaling():
    weights = {"kernel": np.random.default_rng(0).standard_normal((3, 3, 8, 4))}
    axes = {"kernel": optax.contrib.MuonDimensionNumbers((0, 1, 2), 3)}
    theirs = optax.contrib.muon(0.1, muon_weight_dimension_numbers=axes, consistent_rms=0.2)
    ours, expected = (
        optimizer.update(weights, optimizer.init(weights), weights)[0]["kernel"]
        for optimizer in (Recipe(1, "muon", learning_rate=0.1).transformation(), theirs)
    )
    np.testing.assert_allclose(ours, expected, rtol=1e-5)
