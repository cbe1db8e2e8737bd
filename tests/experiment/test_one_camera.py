"""One camera's data, mixed data and folds, through the commands."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.experiment.start import dataset_for
from rgbt_jax.experiment.streams import augmentation_for, for_streams
from tests import runs, trees

SIZE = (48, 64)
SMALL = ("imagenet=", "model.width=0.01", "data.augment.crop=32,32", "data.batch_size=1", "train.steps=2")


@pytest.fixture(scope="module")
def folds(tmp_path_factory):
    """Two folds of a thermal-only folder."""
    root = tmp_path_factory.mktemp("thermal_only")
    shutil.rmtree(trees.own_folder(root / "data", 6, SIZE) / "rgb")
    keys = (*SMALL, f"data.root={root / 'data'}", "data.folds=2")
    assert (
        main(["train", "--config=own_count", f"--workdir={root / 'run'}", *(f"--config.{k}" for k in keys)])
        == 0
    )
    return root / "run"


def test_cross_validation_gives_the_mean_of_its_folds_and_goes_on_from_its_folder(folds, capsys):
    errors = [runs.results(folds / f"fold_{fold}")["test"]["game"][0] for fold in range(2)]
    assert errors[0] != errors[1]
    assert runs.results(folds)["test"]["game"][0] == pytest.approx(np.mean(errors))
    assert main(["train", f"--workdir={folds}"]) == 0
    assert main(["table", str(folds)]) == 0
    output = capsys.readouterr().out
    assert "the mean of 2 folds" in output and f"aux only | run | 1 | {np.mean(errors):.2f}" in output
    assert main(["train", f"--workdir={folds}", "--config.data.folds=0"]) == 1
    assert "holds a cross-validation" in capsys.readouterr().err


def test_one_cameras_data_gives_one_stream_that_refuses_to_answer_without_it(folds, tmp_path, capsys):
    model, data = rgbt_jax.load(folds / "fold_0"), folds.parent / "data"
    assert not any(name.startswith("rgb") for name in model.params["backbone"])
    frame = data / "thermal" / "frame0.png"
    result = model.predict(aux=frame)
    assert result.plot().size == SIZE[::-1]
    assert model.predict(np.zeros((20, 90, 3), np.uint8), frame).count == result.count
    with pytest.raises(rgbt_jax.InputError, match="one stream, which reads aux"):
        model.predict(rgb=frame)
    assert main(["predict", str(folds / "fold_0"), f"--aux={frame.parent}", f"--out={tmp_path}"]) == 0
    assert json.loads((tmp_path / "predictions.jsonl").read_text().splitlines()[0])["count"] == result.count
    assert main(["evaluate", str(folds / "fold_0"), f"--data={data}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["pairs"] == 6


def test_a_model_whose_data_named_no_camera_takes_its_frames_either_way(folds):
    named, frame = rgbt_jax.load(folds / "fold_0"), trees.frames(0, SIZE)[1]
    model = dataclasses.replace(named, cameras=dataclasses.replace(named.cameras, unnamed=True))
    assert model.predict(rgb=frame).count == model.predict(aux=frame).count == named.predict(aux=frame).count
    with pytest.raises(rgbt_jax.InputError, match="Give only that one"):
        model.predict(frame, frame)


@pytest.mark.parametrize(("fusion", "frames", "optional"), [("mat", 8, ("rgb", "aux")), ("aux", 5, ("rgb",))])
def test_no_crop_loses_the_only_camera_that_the_model_can_read(fusion, frames, optional, tmp_path):
    trees.own_folder(tmp_path / "train", 8, SIZE)
    trees.own_folder(tmp_path / "val", 1, SIZE)
    for name in ("thermal/frame0", "thermal/frame1", "thermal/frame2", "rgb/frame3"):
        (tmp_path / "train" / f"{name}.png").unlink()
    config = rgbt_jax.get_config("own_count")
    config.data.root, config.model.fusion = str(tmp_path), fusion
    config.data.augment.update(drop_rgb=0.5, drop_aux=0.5)
    config, dataset = for_streams(config, dataset_for(config.data))
    assert (len(dataset.splits["train"]), dataset.cameras.optional) == (frames, optional)
    augment, rng = augmentation_for(config), np.random.default_rng(0)
    crops = [augment(example, rng) for example in dataset.splits["train"] for _ in range(8)]
    assert all(crop.aux.any() or (fusion == "mat" and crop.rgb.any()) for crop in crops)
