"""Trains and measures one group's runs."""

import dataclasses
import functools
import os
from concurrent.futures import ThreadPoolExecutor

import jax

from rgbt_jax.configs.loading import load_config
from rgbt_jax.data.augment import Augmentation
from rgbt_jax.data.dataset import open_dataset
from rgbt_jax.data.example import Split
from rgbt_jax.data.generated import Scenes
from rgbt_jax.data.pipeline import Pipeline
from rgbt_jax.experiment.start import FirstWeights
from rgbt_jax.inference.model import Model
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.tasks.kinds import TASKS
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.training.optimizers import Recipe
from studies.measures import measure
from studies.rows import FOLDS
from studies.together import Feeder, convolutions_as_products, train_together

_CROWDS = Scenes(size=(480, 640), people=(0, 500), heights=(12.0, 40.0), pairs=(80, 16, 32))
_STRETCHES = 3 * FOLDS


def run_group(group, runs, root, overrides, turn):
    """Yields the figures of each of `runs`, which are pairs of a row and a seed."""
    configs = [_config(group, row, seed, overrides) for row, seed in runs]
    splits = [_splits(root, row.data, seed) for row, seed in runs]
    labels = [each for split in splits for each in split["train"].labels]

    def task_for(config, dtype):
        return TASKS[config.task].for_data(
            config.model.to_dict(), config[config.task].to_dict(), labels, dtype
        )

    def feeder(targets):
        pipelines = [
            Pipeline(
                split["train"],
                Augmentation(**config.data.augment),
                targets,
                config.data.batch_size,
                config.seed,
            )
            for config, split in zip(configs, splits, strict=True)
        ]
        return Feeder(pipelines, readers=min(6, os.cpu_count()))

    def first_weights(model):
        with jax.default_device(jax.devices("cpu")[0]):
            return [
                jax.device_get(FirstWeights(config, split["train"]).fresh(model))
                for config, split in zip(configs, splits, strict=True)
            ]

    first = configs[0]
    batches, unlabelled = (
        feeder(task_for(first, "float32").targets),
        first.pretrain.steps and feeder(lambda _: None),
    )
    tasks = [task_for(config, compute_dtype(first.dtype)) for config in configs]
    with convolutions_as_products():
        weights = first_weights(tasks[0].model)
        if unlabelled:
            task = Pretraining(MaskedAutoencoder(tasks[0].model.trunk()), **first.masking)
            recipes = [Recipe(**config.pretrain) for config in configs]
            pretrained = train_together(task, recipes, first_weights(task.model), unlabelled, turn)
            weights = [
                own | {"backbone": donor["backbone"]} for own, donor in zip(weights, pretrained, strict=True)
            ]
        weights = train_together(
            tasks[0], [Recipe(**config.train) for config in configs], weights, batches, turn
        )
        for (row, _), task, params, split in zip(runs, tasks, jax.device_put(weights), splits, strict=True):
            chosen = task.calibrate(predict_split(task, params, split["val"]), split["val"].labels)
            model = Model(dataclasses.replace(task, **chosen), params, cameras=None)
            yield measure(model, split.get("test", split["val"]), row.faults)


def _config(group, row, seed, overrides):
    config = load_config(group.config)
    config.update_from_flattened_dict(overrides | group.changes | row.changes | {"seed": seed})
    return config


def _splits(root, data, seed):
    splits = _decoded(None if data == "generated" else root)
    if data != "held_out":
        return splits
    # Neighbouring frames are alike, so whole stretches are held out: every fourth.
    train = splits["train"]
    order = sorted(range(len(train)), key=lambda index: train.labels[index].id)
    held = [index for place, index in enumerate(order) if place * _STRETCHES // len(order) % FOLDS == seed]
    return {"train": train.select([index for index in order if index not in held]), "val": train.select(held)}


@functools.cache
def _decoded(root):
    splits = open_dataset("folder", root).splits if root else _CROWDS.splits()
    with ThreadPoolExecutor(4) as readers:
        return {
            name: Split(split.labels, list(readers.map(split.read_images, range(len(split)))).__getitem__)
            for name, split in splits.items()
        }
