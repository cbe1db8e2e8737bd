import numpy as np
import pytest

from benchmarks.workloads import random_weights
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.examples import Labels
from rgbt_jax.models.counter import Counter
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.counting.training import Counting
from rgbt_jax.tasks.evaluation import predict_split


def test_every_image_is_scored_once_whatever_the_batch_size():
    wide, tall = (Scenes(size, (1, 9), pairs=(3, 0, 0)).splits()["train"] for size in ((16, 32), (30, 16)))
    split = (wide + tall).select([0, 3, 1, 4, 2])
    task = Counting(Counter("csrnet", "aux", width=0.01))
    params = random_weights(task.model)
    alone = [task.predictor.predict(params, [example])[0] for example in split]
    batched = predict_split(task.predictor, params, split, batch_size=2)
    assert [each.count for each in batched] == pytest.approx([each.count for each in alone], rel=1e-4)
    assert task.SCORING().score(batched, split)["game"] == pytest.approx(
        task.SCORING().score(alone, split)["game"], rel=1e-4
    )


@pytest.mark.parametrize(("peak", "floor", "collapsed"), [(0, 0, True), (1e-4, 1e-4, True), (0.9, 0, False)])
def test_zero_and_a_faint_constant_count_as_collapsed(peak, floor, collapsed):
    density = np.full((60, 80), float(floor))
    density[0, 0] = peak
    labels = Labels("a", (480, 640), np.zeros((2, 2)))
    assert Counting(Counter()).has_collapsed([Prediction(density.sum(), density)], [labels]) == collapsed
