"""One training run of a study, and what is measured on it."""

import dataclasses
import shutil
import time

import numpy as np

import rgbt_jax
from rgbt_jax.data.augment import crop, shift_aux
from rgbt_jax.data.example import Split
from rgbt_jax.experiment.start import dataset_for
from rgbt_jax.tasks.evaluation import predict_split

FOLDS = 4
_STRETCHES = 3 * FOLDS
_FAULTS = {
    "rgb_black": lambda example: dataclasses.replace(example, rgb=np.zeros_like(example.rgb)),
    "aux_black": lambda example: dataclasses.replace(example, aux=np.zeros_like(example.aux)),
    "aux_shifted": lambda example: shift_aux(example, right=8, down=0),
}


def write_folds(data, out):
    """Copies of `train` in which every fourth stretch of consecutive frames has become `val`."""
    stems = sorted(path.stem for path in (data / "train" / "rgb").iterdir())
    stretch = {stem: index * _STRETCHES // len(stems) for index, stem in enumerate(stems)}
    for fold in range(FOLDS):
        for path in data.glob("train/*/*"):
            split = "val" if stretch[path.stem] % FOLDS == fold else "train"
            folder = out / f"fold{fold}" / split / path.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / path.name)
        shutil.copyfile(data / "classes.txt", out / f"fold{fold}" / "classes.txt")


def run_trial(config, workdir):
    """Scores on `test` where the data has one, and otherwise on `val`."""
    start = time.perf_counter()
    try:
        rgbt_jax.train_and_evaluate(config, workdir)
    except rgbt_jax.TrainingError as error:  # A collapse is a result too.
        return {"failed": str(error)}
    seconds = time.perf_counter() - start
    model, splits = rgbt_jax.load(workdir, dtype=config.dtype), dataset_for(config.data).splits
    split = splits.get("test", splits["val"])
    predictions = predict_split(model.task, model.params, split)
    figures = {"seconds": seconds, "clean": _headline(model, predictions, split)}
    for name, fault in _FAULTS.items():
        figures[name] = _headline(
            model, predict_split(model.task, model.params, _changed(split, fault)), split
        )
    if config.task == "counting":
        figures["quarters"] = _quarters_difference(model, predictions, split)
    return figures


def _headline(model, predictions, split):
    scores = model.task.score(predictions, split.labels)
    return scores["game"][0] if "game" in scores else scores["ap50"]


def _changed(split, change):
    def read(index):
        example = change(split[index])
        return example.rgb, example.aux

    return Split([change(example).labels for example in split], read)


def _quarters_difference(model, predictions, split):
    """The mean difference between a frame's count and its four quarters' sum, as a share of the mean count."""

    def counts(row, column):
        def quarter(example):
            height, width = (side // 2 for side in example.labels.size)
            return crop(example, row * height, column * width, height, width)

        return [found.count for found in predict_split(model.task, model.params, _changed(split, quarter))]

    whole = np.array([found.count for found in predictions])
    summed = np.sum([counts(row, column) for row, column in np.ndindex(2, 2)], axis=0)
    return float(np.abs(whole - summed).mean() / whole.mean())
