"""A short run of each preset: its generated data, in its benchmark's layout, and its three commands."""

import rgbt_jax
from checks import tiny
from tests import trees

_FRAMES = {"rgbt_cc": (480, 640), "shanghaitech_rgbd": (1080, 1920), "kaist": (512, 640), "cvc14": (471, 640)}
_OWN_FRAME = (480, 640)
# From 200 steps on, a run that finds nobody is refused, and these have too little to learn from.
_SHORT = {"train.steps": 150, "log_every": 25, "checkpoint_every": 75, "eval_every": 75}
_TINY_SHORT = {"train.steps": 3, "log_every": 1, "checkpoint_every": 3, "eval_every": 0}
# Attention takes most of the time to compile, and the tests and `checks.commands` run it.
_TINY = {
    "centre_counting": tiny.CENTRES,
    "centre_detection": tiny.CENTRES,
    "counting": tiny.COUNTER | {"model.fusion": "late"},
    "detection": tiny.DETECTOR
    | {"model.fusion": "halfway", "model.rpns": 1, "model.head": "concatenation"}
    | {"detection.content_weight": 0},
}


def commands(preset, folder, is_tiny):
    """Writes the data under `folder`, and returns each command's words. They run in that folder."""
    config = rgbt_jax.get_config(preset)
    name = config.data.name
    size = trees.SIZE if is_tiny else _FRAMES.get(name, _OWN_FRAME)
    # The model is the same without ImageNet's weights, which would need the network.
    settings = _TINY[config.task] | _TINY_SHORT if is_tiny else _SHORT | {"imagenet": ""}
    if config.pretrain.steps:
        settings["pretrain.steps"] = settings["train.steps"]

    trees.own_folder(folder / "own", size=size)
    data, pairs = "own", ["--rgb=own/rgb", "--aux=own/thermal"]
    if name in _FRAMES:
        data = getattr(trees, name)(folder / name, size=size).name
    if name == "shanghaitech_rgbd":
        test = f"{name}/test_data"
        pairs = [f"--rgb={test}/test_img/IMG_0000.png", f"--aux={test}/test_depth/DEPTH_0000.mat"]
    if name != "generated":
        settings["data.root"] = data
    elif is_tiny:
        settings |= {"data.generated.size": size, "data.generated.people": "1,3"}
    return {
        "train": ["train", f"--config={preset}", *tiny.as_flags(settings), "--workdir=run"],
        "evaluate": ["evaluate", "run", f"--data={data}"],
        "predict": ["predict", "run", *pairs, "--out=predicted"],
    }
