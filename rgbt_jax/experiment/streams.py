"""Brings a run's model and its data into line over which cameras there are."""

import copy
import dataclasses
import logging

from ml_collections import ConfigDict

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Split
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.tasks.kinds import TASKS

_log = logging.getLogger(__name__)

_CAMERAS = ("rgb", "aux")


def for_streams(config: ConfigDict, dataset: Dataset) -> tuple[ConfigDict, Dataset]:
    """One camera's data gets a one-stream model. The result says which cameras the model can do without."""
    if only := dataset.cameras.only:
        if config.model.fusion in _CAMERAS and config.model.fusion != only:
            raise InputError(f"model.fusion is {config.model.fusion}, but the data has only {only} frames.")
        _log.info("The data has one camera, so the model has one stream (model.fusion=%s).", only)
        config = copy.deepcopy(config)
        config.update_from_flattened_dict({"model.fusion": only, **TASKS[config.task].ONE_STREAM})
    if (stream := config.model.fusion) in _CAMERAS:
        splits = {name: _with_camera(split, stream) for name, split in dataset.splits.items()}
        if empty := [name for name, split in splits.items() if not split]:
            raise InputError(f"model.fusion is {stream}, but no frame of {empty[0]} has that camera.")
        dataset = dataclasses.replace(
            dataset, splits=splits, unlabelled=_with_camera(dataset.unlabelled, stream)
        )
        optional = tuple(camera for camera in _CAMERAS if camera != stream)
    else:
        absent = {labels.missing for labels in dataset.splits["train"].labels}
        optional = tuple(name for name in _CAMERAS if config.data.augment[f"drop_{name}"] or name in absent)
    cameras = dataclasses.replace(dataset.cameras, optional=optional).accustomed_to(dataset.splits["train"])
    return config, dataclasses.replace(dataset, cameras=cameras)


def augmentation_for(config: ConfigDict) -> Augmentation:
    """A one-stream model never has its only camera blanked."""
    kept = {f"drop_{config.model.fusion}": 0.0} if config.model.fusion in _CAMERAS else {}
    return Augmentation(**config.data.augment.to_dict() | kept, short_side=config.data.short_side)


def _with_camera(split: Split, camera: str) -> Split:
    return split.select([index for index, labels in enumerate(split.labels) if labels.missing != camera])
