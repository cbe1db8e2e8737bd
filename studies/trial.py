"""Trains and measures one row with one seed, as `rgbt train` would."""

import dataclasses
import time

import numpy as np

import rgbt_jax
from rgbt_jax.experiment.run import Run
from rgbt_jax.experiment.start import dataset_for
from rgbt_jax.training.devices import Devices

_STRETCHES = 12


def run_trial(config, row, workdir):
    start = time.process_time()
    dataset = dataset_for(config.data)
    if row.data == "held_out":
        dataset = dataclasses.replace(dataset, splits=held_out(dataset.splits["train"]))
    if row.labelled:
        train = dataset.splits["train"]
        chosen = np.linspace(0, len(train) - 1, row.labelled).astype(int).tolist()
        dataset = dataclasses.replace(dataset, splits=dataset.splits | {"train": train.select(chosen)})
    run = Run(config, workdir, Devices(), dataset)
    results = run.finish(report=False)
    scored = "test" if "test" in results else "val"
    figures = run.task.SCORING.headline(results[scored])
    if not results["resumed_from"]:
        figures["cpu_minutes"] = (time.process_time() - start) / 60
    for measure in row.measures:
        figures |= measure(rgbt_jax.load(workdir), dataset.splits[scored])
    return figures


def held_out(train):
    """Neighbouring frames are alike, so whole stretches become `val`: every fourth."""
    order = sorted(range(len(train)), key=lambda index: train.labels[index].id)
    held = [index for place, index in enumerate(order) if place * _STRETCHES // len(order) % 4 == 0]
    return {"train": train.select([index for index in order if index not in held]), "val": train.select(held)}
