"""The presets for own data, from a folder to an exported file."""

import json

import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.cli.main import main
from tests import runs, trees

SIZE = (48, 64)


@pytest.mark.parametrize("preset", ["own_count", "own_detect"])
def test_a_preset_learns_predicts_and_exports(preset, tmp_path):
    config, data = rgbt_jax.get_config(preset), trees.own_folder(tmp_path / "data", 20, SIZE)
    config.update(imagenet="", eval_every=0)
    config.model.update(width=0.01, frozen_stem=False)
    config.data.update(root=str(data), batch_size=2)
    config.data.augment.update(crop=(48, 48), scale=(1.0, 1.0), gain=1.0, drop_rgb=0.0, drop_aux=0.0)
    config.train.update(steps=150, optimizer="adamw", learning_rate=4e-3)
    rgbt_jax.train_and_evaluate(config, tmp_path / "run")
    assert (tmp_path / "run" / "report.html").exists() and runs.results(tmp_path / "run")["best_step"] == 150

    model, people = rgbt_jax.load(tmp_path / "run"), trees.people(50, SIZE)
    result = model.predict(*trees.frames(50, SIZE))
    found = result.points if preset == "own_count" else trees.centres(result.boxes)
    assert result.count == len(people) == 3
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], trees.centres(people), atol=5)
    assert model.predict(*trees.frames(50, SIZE, boxes=[])).count == 0

    pair = [f"--{flag}={data / name / 'frame2.png'}" for flag, name in (("rgb", "rgb"), ("aux", "thermal"))]
    assert main(["predict", str(tmp_path / "run"), *pair, f"--out={tmp_path / 'out'}"]) == 0
    row = json.loads((tmp_path / "out" / "predictions.jsonl").read_text())
    assert len(row["points" if preset == "own_count" else "boxes"]) == row["count"] == 3
    assert main(["export", str(tmp_path / "run"), *pair, f"--out={tmp_path / 'model.onnx'}"]) == 0
