"""`rgbt export` on the tiny stored models. The reference is `model.predict`."""

import dataclasses
import json
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

import rgbt_jax
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cli.main import main
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.formats.model_file import save_model
from rgbt_jax.inference.export import onnx_file
from rgbt_jax.models.weights import flat, nested, weight_shapes
from tests.ops import test_drift

STORED = Path(__file__).parents[2] / "formats" / "1"
COUNTER, DETECTOR = STORED / "counter", STORED / "detector.safetensors"

OWN_BLOCK = """
import jax.numpy as jnp
from flax import linen as nn

import rgbt_jax

class Block(nn.Module):
    @nn.compact
    def __call__(self, rgb, aux, valid, train):
        return rgb * nn.sigmoid(nn.Conv(1, (3, 3))({})), aux

def get_config():
    config = rgbt_jax.get_config("demo:vgg")
    config.model.fusion = Block
    return config
"""


pytestmark = pytest.mark.usefixtures("quick_to_compile")


def scene(width, height):
    """Not the one that the command checks with."""
    return Scenes((height, width), (3, 3), (14.0, 24.0), (1, 0, 0)).splits()["train"][0]


def stored(path, **settings):
    model = rgbt_jax.load(path, dtype="float32")
    return dataclasses.replace(model, predictor=model.predictor.replace(**settings))


def export(model, folder, *arguments):
    save_model(folder / "model.safetensors", model)
    return main(["export", str(folder), f"--out={folder / 'new' / 'model.onnx'}", *arguments])


def run(folder, rgb, aux):
    """As a consumer would, and holding the file to its own metadata."""
    session = onnxruntime.InferenceSession(folder / "new" / "model.onnx")
    contract = json.loads(session.get_modelmeta().custom_metadata_map["rgbt_jax"])
    feed = {"rgb": rgb, "aux": aux}
    for name, stated in contract["inputs"].items():
        assert (stated["dtype"], tuple(stated["shape"])) == (feed[name].dtype.name, feed[name].shape)
    return dict(zip(contract["outputs"], session.run(None, feed), strict=True))


@pytest.mark.parametrize(
    ("width", "height", "cameras"),
    [
        (48, 32, Cameras()),
        (37, 21, Cameras()),
        (48, 32, Cameras("depth", high=9e3)),
        (48, 32, Cameras("stretch")),
    ],
    ids=["whole patches", "padded", "depth", "stretch"],
)
def test_a_counter_counts_as_in_jax(tmp_path, width, height, cameras):
    pair, plain = scene(width, height), dataclasses.replace(stored(COUNTER), cameras=cameras)
    raw = fed = pair.aux
    if cameras.scaling != "eight_bit":
        raw = fed = pair.aux[..., 0] * np.float32(50.3)  # As depth, some of these are too far.
        raw[:9, :9] = 0
    if cameras.scaling == "stretch":
        fed = cameras.prepare(pair.rgb, raw)[1]
    floor = float(plain.predict(pair.rgb, raw).density.clip(0).mean())
    model = dataclasses.replace(plain, predictor=plain.predictor.replace(floor=floor))
    assert export(model, tmp_path, f"--size={width}x{height}") == 0
    found, expected = run(tmp_path, pair.rgb, fed), model.predict(pair.rgb, raw)
    assert 0 < np.count_nonzero(expected.density) < expected.density.size
    assert found["count"] == pytest.approx(expected.count, rel=1e-3)
    np.testing.assert_allclose(found["density"], expected.density, rtol=1e-3)


def test_a_counter_that_scales_its_frames_gives_cells_of_the_callers_pixels(tmp_path):
    model, pair = stored(COUNTER, short_side=32), scene(75, 50)
    assert export(model, tmp_path, "--size=75x50") == 0
    density = run(tmp_path, pair.rgb, pair.aux)["density"]
    assert density.shape == (7, 10)
    np.testing.assert_allclose(density, model.predict(pair.rgb, pair.aux).density, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("width", "height"), [(50, 40), (85, 68)])
def test_a_detector_finds_the_boxes_that_jax_finds(tmp_path, capsys, width, height):
    pair = scene(width, height)
    (every,) = stored(DETECTOR, short_side=40).predictor.predict(stored(DETECTOR).params, [pair])
    model = stored(DETECTOR, short_side=40, threshold=float(every.scores[3:5].mean()))
    for name in ("rgb", "aux"):
        cv2.imwrite(tmp_path / f"{name}.png", getattr(pair, name))
    assert export(model, tmp_path, f"--rgb={tmp_path / 'rgb.png'}", f"--aux={tmp_path / 'aux.png'}") == 0
    assert "ms in ONNX Runtime" in capsys.readouterr().out
    found, expected = run(tmp_path, pair.rgb, pair.aux), model.predict(pair.rgb, pair.aux)
    assert found["count"] == expected.count == 4
    np.testing.assert_allclose(found["boxes"], expected.boxes, atol=0.5)
    np.testing.assert_allclose(found["scores"], expected.scores, atol=1e-4)


@pytest.mark.parametrize("path", [COUNTER, DETECTOR], ids=["counter", "detector"])
def test_a_file_that_disagrees_does_not_replace_the_last(tmp_path, capsys, monkeypatch, path):
    def swapped(model, rgb, aux, answer=onnx_file.answer):
        return answer(model, aux, rgb)

    monkeypatch.setattr(onnx_file, "answer", swapped)
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "model.onnx").write_text("earlier")
    assert export(stored(path), tmp_path, "--size=48x32" if path == COUNTER else "--size=50x40") == 1
    assert "disagrees with JAX" in capsys.readouterr().err
    assert [file.read_text() for file in (tmp_path / "new").iterdir()] == ["earlier"]


def with_own_block(folder, expression):
    config = folder / "block.py"
    config.write_text(OWN_BLOCK.format(expression))
    network = stored(COUNTER).predictor.network.clone(fusion=rgbt_jax.get_config(config).model.fusion)
    rng = np.random.default_rng(0)
    weights = {
        name: rng.normal(0, 0.1, weight.shape).astype(np.float32)
        for name, weight in flat(weight_shapes(network)).items()
    }
    return dataclasses.replace(stored(COUNTER, network=network), params=nested(weights)), f"--config={config}"


def test_a_users_own_block_is_exported(tmp_path):
    model, config = with_own_block(tmp_path, "nn.avg_pool(aux, (3, 3), padding='SAME')")
    assert export(model, tmp_path, config, "--size=32x16") == 0
    pair = scene(32, 16)
    expected = rgbt_jax.load(tmp_path, tmp_path / "block.py", "float32").predict(pair.rgb, pair.aux)
    np.testing.assert_allclose(run(tmp_path, pair.rgb, pair.aux)["density"], expected.density, atol=1e-6)


def test_an_operation_without_a_translation_is_named_with_its_module(tmp_path, capsys):
    model, config = with_own_block(tmp_path, "jnp.fft.fft(aux).real")
    assert export(model, tmp_path, config, "--size=32x16") == 1
    message = capsys.readouterr().err
    assert "fusion1" in message and "`fft`" in message


@pytest.mark.parametrize(
    ("argument", "remedy"),
    [
        ("--size=640", "640x480"),
        ("--size=0x480", "640x480"),
        (f"--out={DETECTOR}", "ends in .onnx"),
        (f"--rgb={STORED / 'rgb.png'}", "both --rgb and --aux"),
    ],
    ids=["one side", "empty", "onto the model", "one camera"],
)
def test_a_bad_argument_names_its_remedy(tmp_path, capsys, argument, remedy):
    assert main(["export", str(tmp_path / "absent"), f"--out={tmp_path / 'model.onnx'}", argument]) == 1
    assert remedy in capsys.readouterr().err


def test_a_missing_extra_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["export", str(COUNTER), f"--out={tmp_path / 'model.onnx'}"]) == 1
    assert "pip install onnx onnxruntime" in capsys.readouterr().err


def test_the_file_undoes_a_drift(tmp_path):
    plain = stored(DETECTOR, threshold=0.0)
    model = stored(DETECTOR, threshold=0.0, network=plain.predictor.network.clone(undo_drift=True))
    assert export(model, tmp_path, "--size=150x110") == 0
    pair = test_drift.scene(6, -8)
    moved_back = np.pad(pair.aux, ((0, 6), (8, 0), (0, 0)), "edge")[6:, :-8]
    expected = plain.predict(pair.rgb, moved_back)
    found = run(tmp_path, np.ascontiguousarray(pair.rgb), pair.aux)
    np.testing.assert_allclose(found["boxes"][:3], expected.boxes[:3], atol=0.01)
    assert not np.allclose(plain.predict(pair.rgb, pair.aux).boxes[:3], expected.boxes[:3], atol=0.01)


@pytest.mark.parametrize("path", [COUNTER, DETECTOR], ids=["counter", "detector"])
def test_a_file_with_the_first_releases_metadata_predicts(tmp_path, path):
    model, pair, file = stored(path), scene(50, 40), tmp_path / "first.onnx"
    proto = onnx.load_from_string(onnx_file.to_onnx(model, (40, 50)))
    contract = json.loads(proto.metadata_props[0].value) | {"format_version": 1}
    first = {
        key: value for key, value in contract.items() if key not in ("architecture", "settings", "scoring")
    }
    proto.metadata_props[0].value = json.dumps(first)
    onnx.save(proto, file)
    found, expected = (each.predict(pair.rgb, pair.aux) for each in (rgbt_jax.load(file), model))
    assert found.count == pytest.approx(expected.count, rel=1e-3)


def test_a_file_that_is_no_export_is_named(tmp_path):
    (tmp_path / "other.onnx").write_text("not a model")
    with pytest.raises(rgbt_jax.InputError, match=r"other\.onnx is damaged, or is not from `rgbt export`"):
        rgbt_jax.load(tmp_path / "other.onnx")
