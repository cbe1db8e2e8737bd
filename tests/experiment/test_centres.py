"""The presets for own data, from a folder to an exported file."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.inference.export import quantisation
from tests import runs, trees

SIZE = (48, 64)
WITHOUT_JAX = """
import sys
sys.modules["jax"] = sys.modules["flax"] = None
from rgbt_jax.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("preset", ["own_count", "own_detect"])
def test_a_preset_learns_predicts_and_exports(preset, tmp_path, capsys, monkeypatch):
    config, data = rgbt_jax.get_config(preset), trees.own_folder(tmp_path / "data", 20, SIZE)
    config.update(imagenet="", eval_every=0)
    config.model.update(width=0.01, frozen_stem=False)
    config.data.update(root=str(data), batch_size=2)
    config.data.augment.update(crop=(48, 48), scale=(1.0, 1.0), gain=1.0, drop_rgb=0.0, drop_aux=0.0)
    config.data.augment.update(gamma=1.0, stretch=1.0)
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
    check_exported(model, rgbt_jax.load(tmp_path / "model.onnx"))

    capsys.readouterr()
    assert main(["info", str(tmp_path / "run")]) == 0
    assert {"own_count": "people wrong per frame", "own_detect": "AP50"}[preset] in capsys.readouterr().out

    small, export = tmp_path / "int8.onnx", ["export", str(tmp_path / "run"), "--int8", f"--data={data}"]
    assert main([*export, f"--out={small}"]) == 0
    check_integers(small)
    assert cv2.dnn.readNetFromONNX(small).getUnconnectedOutLayersNames()
    command = ["predict", str(small), *pair, f"--out={tmp_path / 'small'}"]
    subprocess.run([sys.executable, "-c", WITHOUT_JAX, *command], check=True)
    assert json.loads((tmp_path / "small" / "predictions.jsonl").read_text())["count"] == pytest.approx(
        3, abs=0.3
    )

    # Calibrated on frames of ImageNet's mean colour, the integers cannot hold a person.
    flat = lambda cameras, frame: dict.fromkeys(("rgb", "aux"), np.uint8([124, 116, 104]) + 0 * frame.rgb)  # noqa: E731
    monkeypatch.setattr(quantisation, "as_inputs", flat)
    assert main([*export, f"--out={tmp_path / 'poor.onnx'}"]) == 1
    assert "loses too much" in capsys.readouterr().err and not (tmp_path / "poor.onnx").exists()


def check_exported(model, exported):
    """At its own size and at another, and at another threshold."""
    for zoom, threshold in ((1, model.predictor.threshold), (2, model.predictor.threshold), (1, 0.999)):
        frames = [cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in trees.frames(50, SIZE)]
        expected, found = (each.with_threshold(threshold).predict(*frames) for each in (model, exported))
        assert found.count == pytest.approx(expected.count, abs=0.05)
        rows = "points" if expected.boxes is None else "boxes"
        np.testing.assert_allclose(
            np.sort(getattr(found, rows), 0), np.sort(getattr(expected, rows), 0), atol=0.5
        )
    with pytest.raises(rgbt_jax.InputError, match="--size=48x48"):
        exported.predict(*(frame[:, :48] for frame in trees.frames(50, SIZE)))


def check_integers(path):
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    kinds = {value.type.tensor_type.elem_type for value in graph.value_info}
    kinds |= {tensor.data_type for tensor in graph.initializer}
    assert onnx.TensorProto.INT8 in kinds and onnx.TensorProto.UINT8 not in kinds
