"""Files as each release stored them. Never rewrite one: add a folder for a new release.

A folder's name starts with its format. Its expected.json holds what the release that wrote it gave: the
predictions for the two pictures, the losses of the next steps, and the content of the built datasets.
"""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.examples import Example
from rgbt_jax.formats.migrations import current_config
from rgbt_jax.formats.model_file import SCHEMAS, save_model
from rgbt_jax.formats.run_files import read_config
from rgbt_jax.tasks.kinds import TASKS
from tests import runs

FIRST, SECOND = (Path(__file__).with_name(name) for name in ("1", "1-a4e0569"))
EXPECTED = json.loads((SECOND / "expected.json").read_text())
PREDICTIONS = {
    **{FIRST / name: found for name, found in json.loads((FIRST / "expected.json").read_text()).items()},
    **{SECOND / name: found for name, found in EXPECTED["predictions"].items()},
}


@pytest.mark.parametrize("path", PREDICTIONS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_model_predicts_as_it_did_also_when_saved_again(path, tmp_path):
    save_model(tmp_path / "model.safetensors", rgbt_jax.load(path))
    for source in (path, tmp_path):
        model = rgbt_jax.load(source, dtype="float32")
        found = model.predict(path.with_name("rgb.png"), path.with_name("aux.png")).to_json()
        assert found.keys() == PREDICTIONS[path].keys()
        for key, value in PREDICTIONS[path].items():
            np.testing.assert_allclose(found[key], value, rtol=1e-3, atol=1e-3 * (key == "boxes"))
    with safetensors.safe_open(tmp_path / "model.safetensors", "numpy") as file:
        stored = json.loads(file.metadata()["rgbt_jax"])
    assert stored["settings"].keys() <= {"short_side", "floor", "threshold"}


def test_a_stored_detector_ranks_its_weaker_boxes_as_it_did():
    model = rgbt_jax.load(SECOND / "detector", dtype="float32")
    pair = Example.unlabelled(*model.cameras.prepare(SECOND / "rgb.png", SECOND / "aux.png"))
    (found,) = model.predictor.predict(model.params, [pair])
    np.testing.assert_allclose(np.c_[found.boxes, found.scores], EXPECTED["all_boxes"], atol=1e-3)


@pytest.mark.usefixtures("quick_to_compile")
def test_a_run_of_the_first_release_goes_on_from_its_own_config(tmp_path):
    workdir = shutil.copytree(FIRST / "counter", tmp_path / "run")
    assert main(["train", f"--workdir={workdir}", "--config.train.steps=31"]) == 0
    assert (runs.results(workdir)["resumed_from"], runs.results(workdir)["steps"]) == (30, 31)


@pytest.mark.parametrize("name", ["counter", "detector"])
@pytest.mark.usefixtures("quick_to_compile")
def test_a_muon_run_takes_the_steps_that_its_release_would_have(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SECOND, tmp_path / "copy"))
    assert main(["train", f"--workdir={name}", "--config.train.steps=40"]) == 0
    losses = [row["loss"] for row in runs.rows(Path(name)) if row["step"] > 20 and "loss" in row]
    assert losses[:4] == pytest.approx(EXPECTED["resumed_losses"][name], rel=1e-3)
    assert Path(read_config(Path(name))[0]["data.root"]) == Path("data").absolute()


def test_a_preset_that_has_changed_names_the_command_that_goes_on(tmp_path, capsys):
    workdir = shutil.copytree(FIRST / "counter", tmp_path / "run")
    assert main(["train", "--config=demo", f"--workdir={workdir}"]) == 1
    assert f"run `rgbt train --workdir={workdir}`" in capsys.readouterr().err


def test_a_key_that_a_run_did_not_know_cannot_change_unseen(tmp_path, capsys):
    workdir = shutil.copytree(FIRST / "counter", tmp_path / "run")
    assert main(["train", f"--workdir={workdir}", "--config.data.augment.drop_aux=0.5"]) == 1
    assert "drop_aux was 0.0 and is 0.5" in capsys.readouterr().err


@pytest.mark.parametrize("name", EXPECTED["built"])
def test_a_built_dataset_opens_without_its_source(name, tmp_path):
    dataset = open_dataset(name, "", data_dir=shutil.copytree(SECOND / "built", tmp_path / "built"))
    assert dataset.fingerprint == EXPECTED["built"][name]["fingerprint"]
    for split, expected in EXPECTED["built"][name]["splits"].items():
        for example, (id_, people, *means) in zip(dataset.splits[split], expected, strict=True):
            assert (example.labels.id, len(example.labels.points)) == (id_, people)
            assert [example.rgb.mean(), example.aux.mean()] == pytest.approx(means, abs=0.01)


def test_two_short_sides_that_differed_give_the_same_crops_as_one():
    stored = {"format_version": 1, "task": "detection", "data.name": "kaist", "data.augment.scale": (1, 2)}
    settings = current_config(stored | {"data.augment.short_side": 600, "detection.short_side": 400})
    assert (settings["data.short_side"], settings["data.augment.scale"]) == (400, (1.5, 3))


@pytest.mark.parametrize("name", TASKS)
def test_the_schema_holds_every_field_that_prediction_needs(name):
    predictor = TASKS[name].PREDICTOR
    network, settings = (
        {field.name for field in dataclasses.fields(c)} for c in (predictor.NETWORK, predictor)
    )
    only_for_training = {"dropout", "weight_init", "remat", "frozen_stem"}
    assert set(SCHEMAS[name].architecture) == network - only_for_training - {"dtype", "parent", "name"}
    assert set(SCHEMAS[name].settings) == settings - {"network"}
