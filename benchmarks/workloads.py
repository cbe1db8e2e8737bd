"""The work that is timed, with weights and inputs that every contender rebuilds identically."""

import dataclasses
import math

import jax
import numpy as np

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.configs.loading import load_config
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.drawing.overlays import save_picture
from rgbt_jax.examples import Split
from rgbt_jax.experiment.streams import augmentation_for
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.models.weights import weight_shapes
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.tasks.kinds import TASKS
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.training.optimizers import Recipe

CONFIGS = {
    "csrnet_mat": "rgbtcc:csrnet_mat",
    "bl_mat": "rgbtcc:bl_mat",
    "pretraining": "rgbtcc",
    "detector": "kaist",
}
_SCENES = 8  # A longer split repeats their files.


def random_weights(model, seed=0):
    """Every weight is random, also those that start at zero, at a scale that keeps the signal alive."""
    rng = np.random.default_rng(seed)

    def draw(path, shape):
        noise = rng.standard_normal(shape.shape, np.float32)
        if path[-1].key == "kernel":
            return noise * math.sqrt((2 if noise.ndim == 4 else 0.5) / math.prod(noise.shape[:-1]))
        return 0.05 * noise + (path[-1].key == "scale")

    return jax.tree.map_with_path(draw, weight_shapes(model))


class Workload:
    """Written as MODEL:MODE:AMOUNT; see `benchmarks.run`. Its files go in `folder`."""

    def __init__(self, name, folder, dtype="auto"):
        self.model, self.mode, amount = name.split(":")
        self.training, self.folder = self.mode in ("train", "epoch"), folder
        detects = self.model == "detector"
        width, height = map(int, amount.split("x")) if "x" in amount else (640, 512 if detects else 480)
        self.count = {"train": 1, "predict": 1, "command": _SCENES}.get(self.mode) or int(amount)
        pairs = 4 if self.mode == "train" else self.count
        config = load_config(CONFIGS[self.model])
        # About as many people as the benchmarks have.
        crowd = {"people": (2, 6), "heights": (60, 160)} if detects else {"people": (40, 100)}
        scenes = Scenes(size=(height, width), pairs=(min(pairs, _SCENES), 0, 0), **crowd).splits()["train"]
        self.split = _as_files(scenes, folder).select(np.arange(pairs) % len(scenes))
        settings = config.model.to_dict(), config[config.task].to_dict()
        self.task = TASKS[config.task].for_data(
            *settings, scenes, compute_dtype(dtype), augmentation_for(config)
        )
        if self.model == "pretraining":
            self.task = Pretraining(MaskedAutoencoder(self.task.model.trunk()), **config.masking)
        batch_size = int(amount) if self.mode == "train" else 1
        self.pipeline = Pipeline(self.split, augmentation_for(config), self.task.targets, batch_size, 0)
        recipe = Recipe(**config["pretrain" if self.model == "pretraining" else "train"])
        # A tiny rate keeps random weights from diverging, at the same cost.
        self.recipe = dataclasses.replace(recipe, learning_rate=1e-9)
        self.weights = random_weights(self.task.model)


def _as_files(scenes, folder):
    def paths(index):
        return [folder / camera / f"{index}.jpg" for camera in ("rgb", "thermal")]

    for index, example in enumerate(scenes):
        for path, image in zip(paths(index), (example.rgb, example.aux), strict=True):
            save_picture(path, image)
    return Split(scenes.labels, lambda index: Cameras().prepare(*paths(index)))
