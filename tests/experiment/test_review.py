import contextlib

import numpy as np
import pytest

from benchmarks.workloads import random_weights
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.experiment.review import Selection
from rgbt_jax.models.counter import Counter
from rgbt_jax.tasks.counting.training import Counting
from rgbt_jax.training.log import StageLog


def test_the_saved_counter_is_scaled_on_train_and_scored_as_saved(tmp_path):
    splits = {
        name: Scenes((16, 16), (people, people), pairs=(48, 0, 0)).splits()["train"]
        for name, people in (("train", 100), ("val", 70))
    }
    dataset = Dataset("generated", splits, splits["val"].select([]), Cameras(), "", partial=False)
    task = Counting(Counter("csrnet", "aux", width=0.01), calibrate_scale=True)
    params = random_weights(task.model)
    params["density"] = {"kernel": 0 * params["density"]["kernel"], "bias": np.float32([30])}
    selection = Selection(task, dataset, {}, tmp_path / "best.safetensors")
    with contextlib.closing(StageLog(tmp_path, "train", 0, writes=False)) as log:
        selection.review(params, 1, log)
    best, example = selection.best(), splits["val"][0]
    assert best.predictor.predict(best.params, [example])[0].count == pytest.approx(100, abs=0.1)
    assert best.provenance["validation"]["game"][0] == pytest.approx(30, abs=0.1)
