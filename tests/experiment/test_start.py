import logging
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

import rgbt_jax
from benchmarks.workloads import random_weights
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.experiment import start
from rgbt_jax.formats.model_file import save_model
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.models.counter import Counter
from rgbt_jax.models.detector import Detector
from rgbt_jax.models.weights import flat, matched, weight_shapes
from rgbt_jax.tasks.counting.training import Counting
from rgbt_jax.tasks.detection.training import Detection
from tests import runs

SMALL = {"width": 0.01, "fusion_dim": 4, "fusion_heads": 1}
HEAD = {"head_dim": 8, "head_heads": 1}
FRESH = 7.0


@pytest.fixture
def started(monkeypatch, caplog):
    """A model's first weights, in which all that did not come from `source` is FRESH."""
    caplog.set_level(logging.INFO, "rgbt_jax")
    monkeypatch.setattr(
        start,
        "initial_weights",
        lambda model, _: jax.tree.map(lambda x: np.full(x.shape, FRESH), weight_shapes(model)),
    )

    def started(model, source):
        config = rgbt_jax.get_config("demo:vgg")
        config.init_from, config.model.fusion = str(source), model.fusion
        task = (Counting if isinstance(model, Counter) else Detection)(model)
        return flat(
            matched(
                weight_shapes(model),
                start.FirstWeights(config, task, Scenes(pairs=(1, 0, 0)).splits()["train"]).from_file(),
                "the result",
            )
        )

    return started


def saved(task, folder):
    params = random_weights(task.model)
    save_model(folder / "model.safetensors", StoredModel(task.predictor, params, Cameras(), task.SCORING()))
    return flat(params)


def test_a_counters_layers_start_a_detector_and_its_mat_blocks_do_not(tmp_path, started, caplog):
    donor = saved(Counting(Counter("csrnet", "mat", **SMALL)), tmp_path)
    for name, weight in started(Detector("cat", **SMALL, **HEAD), tmp_path).items():
        shared = "_conv" in name and "_conv5" not in name
        np.testing.assert_array_equal(weight, donor[name] if shared else FRESH, name)
    taken, rest = caplog.messages
    assert "stage 4 (6 layers)" in taken and "fusion" not in taken
    assert "stage 5 (6 layers). Left unused: density, fusion1" in rest


def test_a_runs_pretrained_backbone_starts_a_detector(tiny_run, started):
    path, name = tiny_run / "pretrained.safetensors", "backbone/aux_conv4_3/kernel"
    weights = started(Detector(rgbt_jax.get_config(runs.TINY).model.fusion, **SMALL, **HEAD), path)
    pretrained, tuned = (safetensors.numpy.load_file(p) for p in (path, tiny_run / "model.safetensors"))
    assert (weights[name] == pretrained[name]).all() and (weights[name] != tuned[name]).any()
    assert weights["backbone/fusion4/gate"] != weights["backbone/fusion5/gate"] == FRESH


def test_each_new_anchor_takes_the_outputs_of_the_nearest_trained_one(tmp_path, started):
    trained = Detector("late", **SMALL, **HEAD, anchor_heights=(10.0, 20.0, 40.0))
    donor = saved(Detection(trained), tmp_path)
    for name, weight in started(trained.clone(anchor_heights=(19.0, 90.0)), tmp_path).items():
        np.testing.assert_array_equal(
            weight, donor[name][..., 5:] if "/outputs/" in name else donor[name], name
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"width": 0.06}, "Set model.width"), ({"fusion": "early"}, "no stream in common")],
)
def test_a_model_of_which_nothing_sensible_fits_is_refused(changes, message, tmp_path, started):
    trained = Counter("csrnet", "late", **SMALL)
    saved(Counting(trained), tmp_path)
    with pytest.raises(rgbt_jax.InputError, match=message):
        started(trained.clone(**changes), tmp_path)


def test_a_file_that_is_no_model_is_refused(started):
    with pytest.raises(rgbt_jax.InputError, match=r"init_from: .*not an rgbt-jax model"):
        started(Counter(), Path(__file__))
