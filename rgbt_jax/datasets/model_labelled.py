"""Frames whose labels are a model's, and their place beside those that a person has labelled."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from rgbt_jax.cameras.rig import Rig
from rgbt_jax.examples import Labels, Split
from rgbt_jax.labels import model_labels

_MOST_REPEATS, _CORRECTED_SHARE = 4, 0.25


@dataclasses.dataclass(frozen=True)
class ModelLabels(Labels):
    """A score against these is agreement with that model, and not accuracy."""


def count_model_labelled(labels: Iterable[Labels]) -> int:
    return sum(isinstance(frame, ModelLabels) for frame in labels)


def with_corrections_repeated(train: Split) -> Split:
    """A few frames with a person's labels would be lost among a model's many."""
    corrected = [index for index, labels in enumerate(train.labels) if not isinstance(labels, ModelLabels)]
    wanted = count_model_labelled(train.labels) * _CORRECTED_SHARE / (1 - _CORRECTED_SHARE)
    repeats = min(_MOST_REPEATS, int(wanted / max(len(corrected), 1)))
    return train + train.select(corrected * (repeats - 1)) if corrected and repeats > 1 else train


def labelling_rig(root: Path) -> Rig | None:
    """The one that `rgbt label` aligned the folder's frames with."""
    path = root / model_labels.FOLDER / model_labels.RIG
    return Rig.load(path) if path.is_file() else None
