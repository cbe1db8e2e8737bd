import contextlib

import numpy as np
import pytest

from rgbt_jax.data.augment import Augmentation
from rgbt_jax.data.generated import Scenes
from rgbt_jax.data.pipeline import Pipeline
from rgbt_jax.training.optimizers import Recipe
from studies.together import Feeder, train_together
from tests.training.test_loop import FitTheMean, fit


# The readers use NumPy alone, so JAX's threads cannot block them.
@pytest.mark.filterwarnings("ignore:.*fork")
def test_runs_trained_together_end_as_they_do_alone(tmp_path):
    task = FitTheMean([1, 2, 9])
    split = Scenes(size=(16, 16), people=(1, 1), pairs=(3, 0, 0)).splits()["train"]
    feeder = Feeder([Pipeline(split, Augmentation(crop=(16, 16)), task.targets, 1, seed=0)] * 2, readers=1)
    recipes = [Recipe(50, "sgd", learning_rate=rate) for rate in (0.0, 0.1)]
    still, moved = train_together(
        task, recipes, [{"value": np.float32(0)}] * 2, feeder, contextlib.nullcontext()
    )
    assert still["value"] == 0
    assert moved["value"] == pytest.approx(fit(tmp_path, task.values, steps=50), rel=1e-5)
