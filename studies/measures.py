"""Scores a trained model on `val`, as the frames are and under each fault of a camera."""

import argparse
import dataclasses

import numpy as np

import rgbt_jax
from rgbt_jax.configs.loading import load_config
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.examples import Split
from rgbt_jax.pipeline.augment import crop
from rgbt_jax.tasks.counting import Counting
from rgbt_jax.tasks.evaluation import predict_split

_FAULTS = {
    "rgb_black": lambda example: dataclasses.replace(example, rgb=np.zeros_like(example.rgb)),
    "aux_black": lambda example: dataclasses.replace(example, aux=np.zeros_like(example.aux)),
    "aux_shifted": lambda example: dataclasses.replace(example, aux=_shifted(example.aux)),
}


def headline(scores):
    """The count error or AP50."""
    return scores["game"][0] if "game" in scores else scores["ap50"]


def under_faults(model, split):
    figures = {name: _score(model, _changed(split, fault)) for name, fault in _FAULTS.items()}
    if isinstance(model.task, Counting):
        figures["quarters"] = _quarters_difference(model, split)
    elif model.task.model.undo_drift:
        task = dataclasses.replace(model.task, model=model.task.model.clone(undo_drift=False))
        figures["without_undo_drift"] = _score(dataclasses.replace(model, task=task), split)
    return figures


def by_crowd_size(model, scenes):
    """The count error on new generated scenes that all hold the same number of people."""
    sized = (
        dataclasses.replace(scenes, people=(people, people), pairs=(0, 0, 6)) for people in (0, 10, 100, 500)
    )
    return {f"of_{each.people[0]}": _score(model, each.splits()["test"]) for each in sized}


def rescaled(model, train, split):
    """The count error of a model from another recipe, once it is given the preset's scale and floor."""
    task = dataclasses.replace(
        model.task, calibrate_scale=True, floor=load_config("own_count").counting.floor
    )
    return _score(dataclasses.replace(model, task=task, params=task.rescaled(model.params, train)), split)


def _shifted(image):
    """Eight pixels to the right. The labels stay."""
    return np.pad(image, ((0, 0), (8, 0), (0, 0)), "edge")[:, :-8]


def _score(model, split):
    return headline(model.task.score(predict_split(model.task, model.params, split), split.labels))


def _changed(split, change):
    def read(index):
        example = change(split[index])
        return example.rgb, example.aux

    return Split([change(example).labels for example in split], read)


def _quarters_difference(model, split):
    """The mean difference between a frame's count and its quarters' sum, over the mean count."""

    def counts(row, column):
        def quarter(example):
            height, width = (side // 2 for side in example.labels.size)
            return crop(example, row * height, column * width, height, width)

        return [found.count for found in predict_split(model.task, model.params, _changed(split, quarter))]

    whole = np.array([found.count for found in predict_split(model.task, model.params, split)])
    summed = np.sum([counts(row, column) for row, column in np.ndindex(2, 2)], axis=0)
    return float(np.abs(whole - summed).mean() / whole.mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", required=True, help="a folder with a val split")
    args = parser.parse_args()
    model = rgbt_jax.load(args.model)
    split = open_dataset("folder", args.data, cameras=model.cameras).splits["val"]
    for name, figure in ({"score": _score(model, split)} | under_faults(model, split)).items():
        print(f"{name:12} {figure:.3f}")


if __name__ == "__main__":
    main()
