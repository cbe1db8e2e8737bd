"""Scores a trained model on `val`, as the frames are and under each fault of a camera."""

import argparse
import dataclasses

import numpy as np

import rgbt_jax
from rgbt_jax.data.augment import crop
from rgbt_jax.data.dataset import open_dataset
from rgbt_jax.data.example import Split
from rgbt_jax.metrics.game import best_constant_error
from rgbt_jax.tasks.evaluation import predict_split

_FAULTS = {
    "rgb_black": lambda example: dataclasses.replace(example, rgb=np.zeros_like(example.rgb)),
    "aux_black": lambda example: dataclasses.replace(example, aux=np.zeros_like(example.aux)),
    "aux_shifted": lambda example: dataclasses.replace(example, aux=_shifted(example.aux)),
    "rgb_shifted": lambda example: dataclasses.replace(example, rgb=_shifted(example.rgb)),
}


def measure(model, split, faults):
    """The count error or AP50: as the frames are and, with `faults`, under each fault of a camera."""
    predictions = predict_split(model.task, model.params, split)
    figures = {"clean": _headline(model, predictions, split)}
    if predictions[0].density is not None:
        figures["constant"] = best_constant_error(split.labels)
    if not faults:
        return figures
    for name, fault in _FAULTS.items():
        figures[name] = _headline(
            model, predict_split(model.task, model.params, _changed(split, fault)), split
        )
    if predictions[0].density is not None:
        figures["quarters"] = _quarters_difference(model, predictions, split)
    return figures


def _shifted(image):
    """Eight pixels to the right. The labels stay."""
    return np.pad(image, ((0, 0), (8, 0), (0, 0)), "edge")[:, :-8]


def _headline(model, predictions, split):
    scores = model.task.score(predictions, split.labels)
    return scores["game"][0] if "game" in scores else scores["ap50"]


def _changed(split, change):
    def read(index):
        example = change(split[index])
        return example.rgb, example.aux

    return Split([change(example).labels for example in split], read)


def _quarters_difference(model, predictions, split):
    """The mean difference between a frame's count and its quarters' sum, over the mean count."""

    def counts(row, column):
        def quarter(example):
            height, width = (side // 2 for side in example.labels.size)
            return crop(example, row * height, column * width, height, width)

        return [found.count for found in predict_split(model.task, model.params, _changed(split, quarter))]

    whole = np.array([found.count for found in predictions])
    summed = np.sum([counts(row, column) for row, column in np.ndindex(2, 2)], axis=0)
    return float(np.abs(whole - summed).mean() / whole.mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", required=True, help="a folder with a val split")
    args = parser.parse_args()
    model = rgbt_jax.load(args.model)
    split = open_dataset("folder", args.data, cameras=model.cameras).splits["val"]
    for name, figure in measure(model, split, faults=True).items():
        print(f"{name:12} {figure:.3f}")


if __name__ == "__main__":
    main()
