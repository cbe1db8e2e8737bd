from pathlib import Path

import pytest

from rgbt_jax.configs.loading import PRESETS, check_values, load_config, run_name
from rgbt_jax.configs.reference import reference
from rgbt_jax.errors import InputError

FILES = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_has_a_file_that_gives_it(name):
    assert load_config(f"{FILES / name}.py").to_dict() == load_config(name).to_dict()
    check_values(load_config(name))


def test_overrides_take_the_type_of_their_key():
    overrides = {
        "train.steps": "1e3",
        "model.width": "1",
        "data.augment.crop": "(64, 96)",
        "data.root": "007",
    }
    config = load_config(
        "rgbtcc:csrnet_late", overrides | {"model.remat": "true", "data.classes": "person,rider"}
    )
    assert (config.train.steps, config.model.width, config.data.augment.crop) == (1000, 1.0, (64, 96))
    assert (config.data.root, config.model.remat, config.data.classes) == ("007", True, ("person", "rider"))
    assert (config.model.backbone, config.model.fusion, config.pretrain.steps) == ("csrnet", "late", 0)
    assert run_name("configs/rgbtcc.py:csrnet_late") == "rgbtcc_csrnet_late"


@pytest.mark.parametrize(
    ("spec", "overrides", "message"),
    [
        ("demo", {"train.step": "5"}, "no key train.step. Did you mean train.steps"),
        ("demo", {"train.steps": "2.5"}, "train.steps cannot be '2.5'"),
        ("demo", {"data.augment.crop": "64"}, r"data.augment.crop is \(64,\): it must be 2 values"),
        ("demo", {"data.batch_size": "0"}, "data.batch_size is 0"),
        ("demo", {"data.augment.scale": "2,1"}, "data.augment.scale is"),
        ("demo", {"data.augment.smallest_crop": "50"}, "smallest_crop is 50.0: .* above 0 up to 1"),
        ("demo", {"data.augment.flip": "50"}, "flip is 50.0: .* from 0 up to 1"),
        ("demo", {"model.dropout": "1"}, "dropout is 1.0: .* under 1"),
        ("demo", {"train.warmup": "100"}, "warmup is 100.0"),
        ("demo", {"train.optimizer": "lion"}, "one of adam, adamw, muon, sgd"),
        ("demo", {"data.augment.drop_rgb": "0.6", "data.augment.drop_aux": "0.6"}, "keep their sum to 1"),
        ("demo", {"train.lr": "0.1"}, r"Did you mean train.learning_rate\?"),
        ("kaist", {"detection.short_side": "480"}, r"Did you mean data.short_side\?"),
        ("rgbtcc:bl_mta", {}, "no variant 'bl_mta'"),
        ("nowhere.py", {}, "nowhere.py is neither"),
    ],
)
def test_a_bad_setting_is_named(spec, overrides, message):
    with pytest.raises(InputError, match=message):
        check_values(load_config(spec, overrides))


def test_an_unknown_key_in_a_config_file_is_named(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        (FILES / "demo.py").read_text().replace("    return", "    config.train.stepz = 3\n    return")
    )
    with pytest.raises(InputError, match=r"mine\.py.*stepz"):
        load_config(str(path))


@pytest.mark.parametrize(
    ("spec", "vgg"),
    [
        ("rgbtcc:tuned", 19),
        ("rgbtcc:tuned,csrnet_mat", 16),
        ("shanghaitech_rgbd:tuned", 16),
        ("kaist:tuned", 16),
        ("cvc14:tuned", 16),
    ],
)
def test_tuned_changes_the_recipe_alone_and_takes_the_backbones_own_vgg(spec, vgg):
    tuned, paper = load_config(spec), load_config(spec.replace("tuned", ""))
    assert tuned.model.to_dict() == paper.model.to_dict()
    assert (tuned.train.optimizer, tuned.imagenet) == ("muon", f"timm/vgg{vgg}.tv_in1k")


def test_a_run_keeps_a_value_that_an_earlier_release_accepted():
    config = load_config("demo", {"data.augment.flip": "50"})
    check_values(config, begun_with={"data.augment.flip": 50.0})
    with pytest.raises(InputError, match="flip"):
        check_values(config, begun_with={"data.augment.flip": 0.5})


def test_the_reference_of_keys_is_up_to_date():
    assert (FILES.parent / "docs" / "keys.md").read_text() == reference()
