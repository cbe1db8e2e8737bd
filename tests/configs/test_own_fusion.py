from pathlib import Path

import jax
import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.models.weights import weight_shapes
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.tasks.kinds import TASKS

EXAMPLE = Path(__file__).parents[2] / "configs" / "own_fusion.py"


@pytest.mark.parametrize(("preset", "stages"), [("demo,vgg", 4), ("own_detect,full", 5), ("own_count", 3)])
def test_the_example_block_follows_every_stage_of_either_task(preset, stages):
    config = rgbt_jax.get_config(f"{EXAMPLE}:{preset}")
    train = Scenes(pairs=(2, 0, 0)).splits()["train"]
    task = TASKS[config.task].for_data(
        config.model.to_dict(), config.to_dict().get(config.task, {}), train, "float32", Augmentation()
    )
    blocks = [part for name, part in weight_shapes(task.model)["backbone"].items() if "fusion" in name]
    assert [len(block) for block in blocks] == [4] * stages


def test_the_example_block_starts_as_the_identity_and_ignores_padding():
    block, rng = rgbt_jax.get_config(EXAMPLE).model.fusion(), np.random.default_rng(0)
    rgb, aux = rng.random((2, 1, 4, 4, 3), np.float32)
    valid = np.broadcast_to(np.arange(4) < 2, (1, 4, 4))
    apply = jax.jit(block.apply)
    first = jax.jit(block.init)(jax.random.key(0), rgb, aux, valid, False)
    np.testing.assert_array_equal(apply(first, rgb, aux, valid, False), (rgb, aux))
    trained = jax.tree.map(lambda x: rng.normal(size=x.shape), first)
    padded = np.array(apply(trained, rgb, aux, valid, False))[:, :, :, :2]
    alone = np.array(apply(trained, rgb[:, :, :2], aux[:, :, :2], valid[:, :, :2], False))
    np.testing.assert_allclose(padded, alone, atol=1e-5)
    assert not np.allclose(alone[0], rgb[:, :, :2])
