import numpy as np
import pytest

from benchmarks.workloads import random_weights
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.examples import Labels
from rgbt_jax.models.counter import Counter
from rgbt_jax.structures import Prediction
from rgbt_jax.tasks.counting import Counting
from rgbt_jax.tasks.evaluation import has_collapsed, predict_split


def test_every_image_is_scored_once_whatever_the_batch_size():
    wide, tall = (Scenes(size, (1, 9), pairs=(3, 0, 0)).splits()["train"] for size in ((16, 32), (30, 16)))
    split = (wide + tall).select([0, 3, 1, 4, 2])
    task = Counting(Counter("csrnet", "aux", width=0.01))
    params = random_weights(task.model)
    alone = [task.predict(params, [example])[0] for example in split]
    batched = predict_split(task, params, split, batch_size=2)
    assert [each.count for each in batched] == pytest.approx([each.count for each in alone], rel=1e-4)
    assert task.score(batched, split.labels)["game"] == pytest.approx(
        task.score(alone, split.labels)["game"], rel=1e-4
    )


@pytest.mark.parametrize(("peak", "floor", "collapsed"), [(0, 0, True), (1e-4, 1e-4, True), (0.9, 0, False)])
def test_zero_and_a_faint_constant_count_as_collapsed(peak, floor, collapsed):
    density = np.full((60, 80), float(floor))
    density[0, 0] = peak
    labels = Labels("a", (480, 640), np.zeros((2, 2)))
    assert has_collapsed([Prediction(density.sum(), density)], [labels]) == collapsed


@pytest.mark.parametrize(("haze", "floor"), [(0.008, 0.01), (0.0, 0.0)])
def test_the_floor_is_the_lowest_that_removes_the_haze(haze, floor):
    density = np.full((10, 10), haze)
    density[0, 0] = 1
    task = Counting(Counter(), calibrate_floor=True)
    assert task.calibrate([Prediction(density.sum(), density)], [Labels("a", (80, 80), np.ones((1, 2)))]) == {
        "floor": floor
    }
