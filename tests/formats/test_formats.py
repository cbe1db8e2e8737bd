"""Files as each released format stored them. Never rewrite one: add a folder for a new format.

expected.json holds what the release that wrote them predicted for the two pictures.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from flax import traverse_util

import rgbt_jax

FORMATS = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["counter", "detector.safetensors"])
def test_a_stored_model_predicts_as_it_did(folder, name):
    found = (
        rgbt_jax.load(folder / name, dtype="float32")
        .predict(folder / "rgb.png", folder / "aux.png")
        .to_json()
    )
    expected = json.loads((folder / "expected.json").read_text())[name]
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        np.testing.assert_allclose(found[key], value, rtol=1e-3, atol=1e-3 * (key == "boxes"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_checkpoint_resumes(folder, tmp_path):
    workdir = shutil.copytree(folder / "counter", tmp_path / "run")
    (workdir / "model.safetensors").rename(workdir / "checkpoints" / "best.safetensors")
    stored = traverse_util.flatten_dict(json.loads((workdir / "config.json").read_text()), sep=".")
    del stored["format_version"], stored["data.fingerprint"]
    config = rgbt_jax.get_config("demo")
    config.update_from_flattened_dict(
        {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
    )
    config.train.steps += 1
    results = rgbt_jax.train_and_evaluate(config, workdir)
    assert (results["resumed_from"], results["steps"]) == (stored["train.steps"], stored["train.steps"] + 1)
