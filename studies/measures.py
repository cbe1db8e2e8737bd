"""Further scores of a trained model, for the rows of the study."""

import dataclasses

import numpy as np

from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.examples import Split
from rgbt_jax.pipeline.augment import crop
from rgbt_jax.tasks.evaluation import predict_split

CROWDS = Scenes(size=(480, 640), people=(0, 500), heights=(12.0, 40.0), pairs=(80, 8, 24))

_FAULTS = {
    "rgb_black": lambda example: dataclasses.replace(example, rgb=np.zeros_like(example.rgb)),
    "aux_black": lambda example: dataclasses.replace(example, aux=np.zeros_like(example.aux)),
    "aux_shifted": lambda example: dataclasses.replace(example, aux=_shifted(example.aux)),
}


def under_faults(model, split):
    return {name: _score(model, _changed(split, fault)) for name, fault in _FAULTS.items()}


def by_lighting(model, split):
    lightings = np.array([labels.lighting for labels in split.labels])
    return {
        name: _score(model, split.select(np.flatnonzero(lightings == name)))
        for name in sorted(set(lightings))
    }


def by_crowd_size(model, _):
    """The count error on new generated scenes that all hold the same number of people."""
    sized = (
        dataclasses.replace(CROWDS, people=(people, people), pairs=(0, 0, 6)) for people in (0, 10, 100, 500)
    )
    scenes = {f"of_{each.people[0]}": each for each in sized}
    scenes["bare"] = _Bare(CROWDS.size, (0, 0), pairs=(0, 0, 24))
    return {name: _score(model, each.splits()["test"]) for name, each in scenes.items()}


class _Bare(Scenes):
    """Without the warm bollards either. In the dark, nothing tells those from people."""

    def _crowd(self, _, rng):
        return super()._crowd(0, rng)


def _shifted(image):
    """Eight pixels to the right. The labels stay."""
    return np.pad(image, ((0, 0), (8, 0), (0, 0)), "edge")[:, :-8]


def _score(model, split):
    scores = model.scoring.score(predict_split(model.predictor, model.params, split), split)
    return model.scoring.headline(scores)["score"]


def _changed(split, change):
    def read(index):
        example = change(split[index])
        return example.rgb, example.aux

    return Split([change(example).labels for example in split], read)


def against_quarters(model, split):
    """The mean difference between a frame's count and its quarters' sum, over the mean count."""

    def counts(row, column):
        def quarter(example):
            height, width = (side // 2 for side in example.labels.size)
            return crop(example, row * height, column * width, height, width)

        return [
            found.count for found in predict_split(model.predictor, model.params, _changed(split, quarter))
        ]

    whole = np.array([found.count for found in predict_split(model.predictor, model.params, split)])
    summed = np.sum([counts(row, column) for row, column in np.ndindex(2, 2)], axis=0)
    return {"quarters": float(np.abs(whole - summed).mean() / whole.mean())}
