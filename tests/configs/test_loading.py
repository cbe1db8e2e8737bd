from pathlib import Path

import pytest

from rgbt_jax.configs.loading import PRESETS, check_numbers, load_config, run_name
from rgbt_jax.errors import InputError

FILES = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_has_a_file_that_gives_it(name):
    assert load_config(f"{FILES / name}.py").to_dict() == load_config(name).to_dict()
    check_numbers(load_config(name))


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
        ("demo", {"data.augment.crop": "64"}, "data.augment.crop cannot be '64'"),
        ("demo", {"data.batch_size": "0"}, "data.batch_size is 0"),
        ("demo", {"data.augment.scale": "2,1"}, "data.augment.scale is"),
        ("rgbtcc:bl_mta", {}, "no variant 'bl_mta'"),
        ("nowhere.py", {}, "nowhere.py is neither"),
    ],
)
def test_a_bad_setting_is_named(spec, overrides, message):
    with pytest.raises(InputError, match=message):
        check_numbers(load_config(spec, overrides))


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
