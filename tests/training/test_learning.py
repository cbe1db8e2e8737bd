"""MAT and CAT learn, through the real loop, what neither camera shows alone.

The head reads the RGB stream only, so all that it knows of the second camera has come through the block.
In both tasks the answer is a fair coin given either image by itself.
"""

import dataclasses
import functools

import jax
import numpy as np
import optax
import pytest
from flax import linen as nn

from rgbt_jax.examples import Labels, Split
from rgbt_jax.models.cat import CAT
from rgbt_jax.models.mat import MAT
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.training.devices import Devices
from rgbt_jax.training.loop import Stage, Trainer
from rgbt_jax.training.optimizers import Recipe

CELLS, CELL = 2, 8


def same_brightness(rng):
    """Each camera has one cell that is bright or dark, anywhere. Are they alike? MAT can read it off."""
    cells, bright = np.full((2, CELLS**2), 128), rng.integers(2, size=2)
    cells[[0, 1], rng.integers(CELLS**2, size=2)] = 255 * bright
    return cells, bright[0] == bright[1]


def marked_cell(rng):
    """Half of the RGB cells are bright. Is the one that the second camera marks? CAT's keys can point."""
    rgb, mark = rng.permutation(np.arange(CELLS**2) % 2), rng.integers(CELLS**2)
    return 255 * np.stack([rgb, np.arange(CELLS**2) == mark]), rgb[mark] == 1


def generated(draw, count, seed):
    rng = np.random.default_rng(seed)
    cells, answers = zip(*(draw(rng) for _ in range(count)), strict=True)
    images = np.kron(np.reshape(cells, (count, 2, CELLS, CELLS, 1)), np.ones((CELL, CELL, 3)))
    images = np.clip(images + rng.normal(0, 10, images.shape), 0, 255).astype(np.uint8)
    labels = [Labels(str(answer), images.shape[2:4], np.zeros((0, 2), np.float32)) for answer in answers]
    return Split(labels, lambda index: tuple(images[index])), np.array(answers)


class ThroughTheBlock(nn.Module):
    block: functools.partial

    @nn.compact
    def __call__(self, pair):
        rgb, aux = (
            nn.relu(nn.Dense(16)(nn.avg_pool(image / 64 - 2, (CELL, CELL), (CELL, CELL))))
            for image in (pair.rgb, pair.aux)
        )
        rgb, _ = self.block()(rgb, aux, pair.valid[:, ::CELL, ::CELL], False)
        return nn.Dense(1)(rgb.mean((1, 2)))[:, 0]


@dataclasses.dataclass
class YesOrNo:
    model: nn.Module

    def targets(self, labels):
        return np.float32(labels.id == "True")

    def loss(self, params, batch, dropout_key):
        logits = self.model.apply({"params": params}, batch.pair)
        return optax.sigmoid_binary_cross_entropy(logits, batch.targets).mean(), {}


@pytest.mark.parametrize(
    ("block", "draw"),
    [(functools.partial(MAT, 1, 8, 16, 2), same_brightness), (functools.partial(CAT, 1, 16, 2), marked_cell)],
    ids=["MAT", "CAT"],
)
def test_the_block_learns_what_takes_both_cameras(block, draw, tmp_path):
    task = YesOrNo(ThroughTheBlock(block))
    (train, _), (unseen, answers) = generated(draw, 200, seed=0), generated(draw, 200, seed=1)
    pair = stack_pairs(list(unseen))
    first = jax.jit(task.model.init)(jax.random.key(0), pair)["params"]
    pipeline = Pipeline(train, Augmentation(crop=(CELLS * CELL,) * 2), task.targets, 16, seed=0)
    recipe = Recipe(300, "adamw", 5e-3, schedule="cosine", warmup=0.05, clip_norm=1.0)
    stage = Stage("train", task, pipeline, recipe, lambda: first, lambda *_: None)
    params, apply = Trainer(tmp_path, Devices(), 100, 300, 0).train(stage), jax.jit(task.model.apply)

    def share_right(pair):
        return np.mean((apply({"params": params}, pair) > 0) == answers)

    assert share_right(pair) > 0.95
    assert share_right(pair.replace(aux=pair.aux[::-1])) < 0.65
