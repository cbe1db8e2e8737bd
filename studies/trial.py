"""Trains and measures one row with one seed, as `rgbt train` would."""

import dataclasses
import time

import rgbt_jax
from rgbt_jax.experiment.run import Run
from rgbt_jax.experiment.start import dataset_for
from rgbt_jax.training.devices import Devices
from studies.measures import by_crowd_size, headline, rescaled, under_faults
from studies.rows import CROWDS

_STRETCHES = 12


def run_trial(config, row, workdir):
    start = time.process_time()
    dataset = dataset_for(config.data)
    if row.data == "held_out":
        dataset = dataclasses.replace(dataset, splits=held_out(dataset.splits["train"]))
    results = Run(config, workdir, Devices(), dataset).finish(report=False)
    scored = "test" if "test" in results else "val"
    figures = {"score": headline(results[scored])}
    if not results["resumed_from"]:
        figures["cpu_minutes"] = (time.process_time() - start) / 60
    if "best_constant" in results[scored]:
        figures |= {"game3": results[scored]["game"][3], "constant": results[scored]["best_constant"]}
    if row.rescale:
        figures["rescaled"] = rescaled(
            rgbt_jax.load(workdir), dataset.splits["train"], dataset.splits[scored]
        )
    if row.faults:
        model = rgbt_jax.load(workdir)
        figures |= under_faults(model, dataset.splits[scored])
        figures |= by_crowd_size(model, CROWDS) if row.data == "generated" else {}
    return figures


def held_out(train):
    """Neighbouring frames are alike, so whole stretches become `val`: every fourth."""
    order = sorted(range(len(train)), key=lambda index: train.labels[index].id)
    held = [index for place, index in enumerate(order) if place * _STRETCHES // len(order) % 4 == 0]
    return {"train": train.select([index for index in order if index not in held]), "val": train.select(held)}
