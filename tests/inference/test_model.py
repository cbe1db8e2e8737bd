import dataclasses
import functools
import json
import shutil

import numpy as np
import PIL.Image
import pytest
import safetensors.numpy

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.formats.blocks import describe_block
from rgbt_jax.formats.model_file import read_model
from tests import runs


def sample(run, index=0):
    return [run / "samples" / camera / f"val_{index:04d}.png" for camera in ("rgb", "thermal")]


def predict(run, rgb, aux, out):
    return main(
        ["predict", str(run), f"--config={runs.TINY}", f"--rgb={rgb}", f"--aux={aux}", f"--out={out}"]
    )


def test_paths_arrays_and_pil_images_give_the_count_that_validation_saw(tiny_run):
    model = rgbt_jax.load(tiny_run, config=runs.TINY)
    results = [model.predict(*sample(tiny_run, index)) for index in range(3)]
    images = [PIL.Image.open(path) for path in sample(tiny_run)]
    assert model.predict(*images).count == model.predict(*map(np.asarray, images)).count == results[0].count
    assert (results[0].density.shape, results[0].boxes, results[0].plot().size) == ((4, 4), None, (64, 32))
    val = Scenes(**rgbt_jax.get_config(runs.TINY).data.generated).splits()["val"]
    errors = [
        abs(result.count - len(labels.points)) for result, labels in zip(results, val.labels, strict=True)
    ]
    assert np.mean(errors) == pytest.approx(runs.results(tiny_run)["val"]["game"][0])


def test_predict_names_a_truncated_file_and_keeps_the_rest(tiny_run, tmp_path, capsys):
    samples = shutil.copytree(tiny_run / "samples", tmp_path / "samples")
    broken = samples / "thermal" / "val_0001.png"
    broken.write_bytes(broken.read_bytes()[:400])
    assert predict(tiny_run, samples / "rgb", samples / "thermal", tmp_path / "out") == 1
    assert str(broken) in capsys.readouterr().err
    rows = [json.loads(line) for line in (tmp_path / "out" / "predictions.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == ["val_0000", "val_0002"]
    assert sorted(path.stem for path in (tmp_path / "out" / "overlays").iterdir()) == ["val_0000", "val_0002"]


def test_an_own_block_comes_only_from_the_callers_config(tiny_run):
    with pytest.raises(rgbt_jax.InputError, match=r"own fusion block, Swap.*--config"):
        rgbt_jax.load(tiny_run)


def test_an_own_block_with_other_arguments_is_refused(tiny_run):
    config = rgbt_jax.get_config(runs.TINY)
    config.model.fusion = functools.partial(config.model.fusion, name="own")
    with pytest.raises(rgbt_jax.InputError, match=r'arguments {}, and the config gives {"name": "own"}'):
        rgbt_jax.load(tiny_run, config=config)
    assert (
        read_model(tiny_run, config.model.fusion, retrains=True).predictor.network.fusion
        is config.model.fusion
    )


def test_an_own_blocks_description_holds_its_arguments_and_no_address():
    def block(*_, **__):
        pass

    described = describe_block(functools.partial(block, 3, gate=object(), bias=0.5, act=np.tanh))
    assert described == {
        "own_block": "block",
        "arguments": '{"0": 3, "act": "tanh", "bias": 0.5, "gate": "?"}',
    }


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda weights, about: about.update(format_version=3), "format 3.*Upgrade"),
        (lambda weights, about: weights.pop("density/bias"), "density/bias is absent"),
        (lambda weights, about: weights.update({"density/bias": np.full(1, np.nan, np.float32)}), "damaged"),
        (lambda weights, about: about.update(task="os.system"), "damaged"),
        (lambda weights, about: about["architecture"].update(width="wide"), "damaged"),
    ],
)
def test_a_changed_model_file_is_refused_by_name(damage, message, tiny_run, tmp_path):
    with safetensors.safe_open(tiny_run / "model.safetensors", "numpy") as file:
        weights, about = file.get_tensors(), json.loads(file.metadata()["rgbt_jax"])
    damage(weights, about)
    safetensors.numpy.save_file(weights, tmp_path / "changed.safetensors", {"rgbt_jax": json.dumps(about)})
    with pytest.raises(rgbt_jax.InputError, match=rf"changed\.safetensors.*{message}"):
        rgbt_jax.load(tmp_path / "changed.safetensors", config=runs.TINY)


def test_a_missing_or_truncated_model_file_is_named(tiny_run, tmp_path):
    with pytest.raises(rgbt_jax.InputError, match="no model at"):
        rgbt_jax.load(tmp_path)
    (tmp_path / "model.safetensors").write_bytes((tiny_run / "model.safetensors").read_bytes()[:-100])
    with pytest.raises(rgbt_jax.InputError, match=r"model\.safetensors is damaged"):
        rgbt_jax.load(tmp_path)


def test_a_missing_camera_is_black_for_a_model_trained_for_that_and_refused_otherwise(tiny_run):
    model = rgbt_jax.load(tiny_run, runs.TINY)
    aux = np.random.default_rng(0).integers(0, 255, (16, 16), np.uint8)
    with pytest.raises(rgbt_jax.InputError, match="not trained to work without aux"):
        model.predict(rgb=aux)
    model = dataclasses.replace(model, cameras=dataclasses.replace(model.cameras, zoom=2.0))
    np.testing.assert_array_equal(
        model.predict(aux=aux).density, model.predict(np.zeros((32, 32, 3), np.uint8), aux).density
    )
