"""The work that is timed, with weights and inputs that every contender rebuilds identically."""

import dataclasses
import math

import jax
import numpy as np

from rgbt_jax.configs.loading import load_config
from rgbt_jax.data.augment import Augmentation
from rgbt_jax.data.generated import Scenes
from rgbt_jax.data.pipeline import Pipeline
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.models.weights import weight_shapes
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.tasks.kinds import TASKS
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.training.optimizers import Recipe

CONFIGS = {
    "csrnet_mat": "rgbtcc:csrnet_mat",
    "bl_mat": "rgbtcc:bl_mat",
    "pretraining": "rgbtcc",
    "detector": "kaist",
}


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
    """Written as MODEL:train:BATCH or MODEL:predict:WIDTHxHEIGHT."""

    def __init__(self, name):
        model, mode, amount = name.split(":")
        training = mode == "train"
        width, height = (
            (640, 512 if model == "detector" else 480) if training else map(int, amount.split("x"))
        )
        config = load_config(CONFIGS[model])
        # About as many people as the benchmarks have.
        crowd = {"people": (2, 6), "heights": (60, 160)} if model == "detector" else {"people": (40, 100)}
        split = Scenes(size=(height, width), pairs=(4 if training else 1, 0, 0), **crowd).splits()["train"]
        settings = config.model.to_dict(), config[config.task].to_dict()
        task = TASKS[config.task].for_data(*settings, split.labels, compute_dtype("auto"))
        if model == "pretraining":
            task = Pretraining(MaskedAutoencoder(task.model.trunk()), **config.masking)
        pipeline = Pipeline(
            split, Augmentation(**config.data.augment), task.targets, int(amount) if training else 1, 0
        )
        recipe = Recipe(**config["pretrain" if model == "pretraining" else "train"])
        # A tiny rate keeps random weights from diverging, at the same cost.
        recipe = dataclasses.replace(recipe, learning_rate=1e-9)
        self.model, self.training, self.task, self.recipe = model, training, task, recipe
        self.weights, self.example = random_weights(task.model), split[0]
        self.batch = pipeline.batch(0) if training else None
