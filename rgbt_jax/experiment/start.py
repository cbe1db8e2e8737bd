"""What a run starts from: its data and its first weights."""

import collections
import dataclasses
import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from flax import linen as nn
from flax import traverse_util
from ml_collections import ConfigDict

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.datasets.dataset import Dataset, open_dataset
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.drawing.overlays import save_picture
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Split
from rgbt_jax.formats.backbone_file import read_backbone
from rgbt_jax.formats.model_file import read_model
from rgbt_jax.models.weights import (
    fitting_parts,
    initial_weights,
    is_convolution,
    parts,
    weight_shapes,
    with_backbone,
)
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.structures import Pair, Params
from rgbt_jax.tasks.task import Task

_log = logging.getLogger(__name__)

_SAMPLES = 4
_SAMPLE_CROPS = 32
_SAMPLE_VIEW = Augmentation(crop=(128, 128), scale=(0.7, 1.4), near_people=0.5, gain=1.4)


def dataset_for(data: ConfigDict) -> Dataset:
    if data.name == "generated":
        if data.root or data.folds:
            raise InputError(
                "This config generates its scenes, and takes no data.root or data.folds. Use own_count or "
                "own_detect."
            )
        scenes = Scenes(**data.generated)
        splits = scenes.splits()
        dataset = Dataset(
            "generated", splits, splits["train"].select([]), Cameras(), repr(scenes), partial=False
        )
    else:
        dataset = open_dataset(
            data.name,
            data.root,
            data_dir=data.data_dir,
            classes=data.classes,
            rig=data.rig,
            train_frames=data.train_frames,
            rgb_folder=data.rgb_folder,
            aux_folder=data.aux_folder,
            holdout=data.holdout,
            folds=data.folds,
            fold=max(data.fold, 0),
        )
    for name in ("train", "val"):
        if not dataset.splits.get(name):
            raise InputError(
                f"{data.root} has no labelled pairs for {name}. `rgbt check` shows what it holds."
            )
    if not any(len(labels.points) for labels in dataset.splits["train"].labels):
        raise InputError(
            f"The training labels in {data.root} hold no people. Check data.classes, {data.classes}."
        )
    return dataset


def save_samples(split: Split, folder: Path) -> None:
    """A few pairs as files, so that generated scenes can be tried with `rgbt predict`."""
    for index in range(min(_SAMPLES, len(split))):
        example = split[index]
        save_picture(folder / "rgb" / f"{example.labels.id}.png", example.rgb)
        save_picture(folder / "thermal" / f"{example.labels.id}.png", example.aux)


@dataclasses.dataclass(frozen=True)
class FirstWeights:
    config: ConfigDict
    task: Task
    train: Split

    def fresh(self, model: nn.Module) -> Params:
        params = initial_weights(model, self.config.seed)
        if source := self.config.imagenet:
            params["backbone"] = self.task.from_imagenet(params["backbone"], source, self._sample)
        return params

    def _sample(self) -> Pair:
        rng = np.random.default_rng(self.config.seed)
        indices = rng.integers(len(self.train), size=_SAMPLE_CROPS).tolist()
        return stack_pairs([_SAMPLE_VIEW(self.train[index], rng) for index in indices])

    def after_pretraining(self, pretrained: Params) -> Params:
        return with_backbone(
            initial_weights(self.task.model, self.config.seed), pretrained, "the pretrained backbone"
        )

    def from_file(self) -> Params:
        """Takes every part of `init_from` that fits. The rest starts as in a fresh model."""
        source, model = self.config.init_from, self.task.model
        shapes, donor = weight_shapes(model), self._donor(source)
        taken = fitting_parts(shapes, donor, source)
        new, unused = ([path for path in parts(tree) if path not in taken] for tree in (shapes, donor))
        _log.info("Taken from %s: %s.", source, _names(taken))
        _log.info("Started afresh: %s. Left unused: %s.", _names(new), _names(unused))
        if any(map(is_convolution, new)):
            taken = parts(self.fresh(model)) | taken
        elif new:  # No layer needs ImageNet's weights, so do not download them.
            taken = parts(initial_weights(model, self.config.seed)) | taken
        return traverse_util.unflatten_dict(taken)

    def _donor(self, source: str) -> Params:
        if (backbone := read_backbone(Path(source).expanduser())) is not None:
            return backbone
        try:
            donor = read_model(source, self.task.model.fusion, retrains=True)
        except InputError as error:
            raise InputError(f"init_from: {error}") from error
        return self.task.adapted(donor.predictor.network, donor.params)


def _names(paths: Iterable[tuple[str, ...]]) -> str:
    """Each stage is named once, for all its layers and streams."""
    counts = collections.Counter(
        re.sub(r".*_conv(\d).*", r"stage \1", path[-1]) if is_convolution(path) else path[-1]
        for path in paths
    )
    names = (f"{name} ({count} layers)" if count > 1 else name for name, count in counts.items())
    return ", ".join(sorted(names)) or "nothing"
