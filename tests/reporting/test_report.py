import functools
import re
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.workloads import random_weights
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cli.main import main
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.examples import BoxLabels, Labels
from rgbt_jax.inference.model import Model
from rgbt_jax.models import transformer
from rgbt_jax.models.counter import Counter
from rgbt_jax.predictions import Prediction
from rgbt_jax.reporting import report
from rgbt_jax.reporting.attention import attention_maps
from rgbt_jax.tasks.counting.training import Counting
from rgbt_jax.tasks.detection.scoring import BoxScoring
from tests import runs


def test_a_run_leaves_one_self_contained_page_with_its_test_scores(tiny_run):
    page = (tiny_run / "report.html").read_text()
    assert f"<td>{runs.results(tiny_run)['test']['rmse']:.2f}</td>" in page
    assert "generated scenes" in page and "published by" not in page
    assert {"Curves", "Worst cases of test", "Reconstructions from pretraining"} <= set(
        re.findall("<h2>(.*?)<", page)
    )
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_a_failed_report_loses_nothing_and_comes_later_without_the_test_split(
    tiny_run, tmp_path, capsys, monkeypatch
):
    workdir = shutil.copytree(tiny_run, tmp_path / "<b>a_b%")
    command = ["train", f"--config={runs.TINY}", f"--workdir={workdir}"]
    (workdir / "report.html").unlink()
    rendered = []

    def render(self, labels, rng, render=Scenes._render):
        rendered.append(labels.id)
        return render(self, labels, rng)

    monkeypatch.setattr(Scenes, "_render", render)
    with monkeypatch.context() as broken:
        broken.setattr(report, "plot_history", None)
        assert main(command) == 0
    assert "report.html could not be written" in capsys.readouterr().err
    assert runs.results(workdir)["test"] == runs.results(tiny_run)["test"]
    assert main(command) == 0
    page = (workdir / "report.html").read_text()
    assert "<h1>&lt;b&gt;a_b%</h1>" in page and "<b>" not in page
    # Every start looks at some training frames, for their polarity and alignment.
    assert {name.split("_")[0] for name in rendered} == {"train", "val"}


def test_a_detectors_worst_case_has_the_most_misses_and_false_detections():
    people = BoxLabels.of_people([[0, 0, 10, 20], [30, 0, 40, 20]])
    labels = Labels("", (64, 64), people.centres(), people)
    boxes = np.vstack([people.xyxy, [[50, 30, 60, 50]]])
    predictions = [
        Prediction(sum(score >= 0.5 for score in scores), boxes=boxes, scores=np.array(scores))
        for scores in ([0.9, 0.8, 0.1], [0.9, 0.2, 0.1], [0.3, 0.2, 0.7])
    ]
    worst = BoxScoring().worst_cases(predictions, [labels] * 3, most=3)
    assert list(worst.items()) == [(2, "2 of 2 missed, 1 false"), (1, "1 of 2 missed, 0 false")]


@pytest.mark.parametrize(("fusion", "side"), [("mat", 16), ("cat", 24), ("cat_pairwise", 24)])
def test_attention_maps_are_the_weights_that_the_model_applies(fusion, side, monkeypatch):
    applied = []

    def attention(queries, keys, values, valid, attention=transformer.attention):
        """Values that are rows of the identity make the operation return its weights."""
        batch, tokens, heads, _ = keys.shape
        identity = jnp.broadcast_to(jnp.eye(tokens)[:, None], (batch, tokens, heads, tokens))
        jax.debug.callback(applied.append, attention(queries, keys, identity, valid).mean(2), ordered=True)
        return attention(queries, keys, values, valid)

    monkeypatch.setattr(transformer, "attention", attention)
    quick = functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    monkeypatch.setattr("rgbt_jax.reporting.attention.compiled", quick)
    network = Counter("csrnet", fusion, width=0.01, fusion_dim=4, fusion_heads=2)
    model = Model(Counting(network).predictor, random_weights(network), Cameras(), Counting.SCORING())
    example = Scenes(size=(40, 70), pairs=(1, 0, 0)).splits()["train"][0]
    last = attention_maps(model, example, np.array([50.0, 30.0]))[-1]
    jax.effects_barrier()
    columns = -(-80 // side)  # padded to 48x80
    token = 30 // side * columns + 50 // side
    if fusion == "cat_pairwise":
        tokens = last.weights[0].size
        expected = applied[-1][0, token, tokens:], applied[-1][0, tokens + token, :tokens]
    else:
        expected = np.concatenate(applied[-2:])[-2:, token]
    assert (last.stage, last.token_side) == (4, side)
    assert np.ptp(expected[0][:3]) > 1e-4
    np.testing.assert_allclose(last.weights, np.reshape(expected, (2, -1, columns)), atol=1e-6)
