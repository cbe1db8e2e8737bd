"""train_and_evaluate: the stages of a run, in order."""

import contextlib
import dataclasses
import functools
import logging
import statistics
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rgbt_jax.configs.loading import check_values
from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.datasets.model_labelled import count_model_labelled, with_corrections_repeated
from rgbt_jax.examples import Split
from rgbt_jax.experiment import folder
from rgbt_jax.experiment.folds import cross_validate
from rgbt_jax.experiment.review import Selection, reconstruction_review
from rgbt_jax.experiment.start import FirstWeights, dataset_for, save_samples
from rgbt_jax.experiment.streams import augmentation_for, for_streams
from rgbt_jax.files import write_json
from rgbt_jax.formats.backbone_file import BACKBONE_FILE, save_backbone
from rgbt_jax.formats.model_file import FILE_NAME, read_model, save_model
from rgbt_jax.formats.run_files import (
    LOG_FILE,
    RESULTS_FILE,
    has_config,
    read_config,
    read_results,
    write_config,
)
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.models.weights import count_weights
from rgbt_jax.ops.cards import require_working_card
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Params
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.tasks.kinds import TASKS
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.tasks.task import Objective
from rgbt_jax.training.devices import Devices, is_lead, on_any_host, waiting_for_lead
from rgbt_jax.training.loop import Stage, Trainer
from rgbt_jax.training.optimizers import Recipe

_log = logging.getLogger(__name__)

_REPORT = "report.html"


def train_and_evaluate(config: ConfigDict, workdir: Path) -> dict[str, Any]:
    check_values(config, read_config(workdir)[0] if has_config(workdir) else None)
    if config.data.folds and config.data.fold < 0:
        return cross_validate(config, workdir, train_and_evaluate)
    require_working_card()
    devices = Devices(config.parallel, config.accumulate)
    _log.info("Devices: %s, in %s", devices.describe(), compute_dtype(config.dtype))
    return Run(config, workdir, devices, dataset_for(config.data)).finish()


def _trained_on(root: str, dataset: Dataset) -> dict[str, Any]:
    labels = dataset.splits["train"].labels
    return {
        "name": Path(root).expanduser().resolve().name if root and dataset.name == "folder" else dataset.name,
        "frames": len(labels),
        "people": sum(len(frame.points) for frame in labels),
        "size": [statistics.median_low(frame.size[axis] for frame in labels) for axis in (0, 1)],
        "model_labelled": count_model_labelled(labels),
    }


class Run:
    def __init__(self, config: ConfigDict, workdir: Path, devices: Devices, dataset: Dataset) -> None:
        config, dataset = for_streams(config, dataset)
        self.config, self.workdir, self.dataset = config, workdir, dataset
        self.trainer = Trainer(workdir, devices, config.log_every, config.checkpoint_every, config.eval_every)
        self.batch_size = devices.batch_size(config.data.batch_size)
        self.task = TASKS[config.task].for_data(
            config.model.to_dict(),
            config.to_dict().get(config.task, {}),
            dataset.splits["train"],
            compute_dtype(config.dtype),
            augmentation_for(config),
        )
        self.recipes = {stage: Recipe(**config[stage]) for stage in ("pretrain", "train")}
        origin = {"data": dataset.name, "classes": config.data.classes, "holdout": config.data.holdout}
        origin["trained_on"] = _trained_on(config.data.root, dataset)
        self.selection = Selection(self.task, dataset, origin, workdir / "checkpoints" / "best.safetensors")
        self.first_weights = FirstWeights(config, self.task, dataset.splits["train"])
        self.test_predictions: list[Prediction] | None = None
        sizes = ", ".join(f"{len(split)} {name}" for name, split in dataset.splits.items())
        _log.info(
            "Data: %s (%s pairs). Model: %.2f M weights.",
            dataset.name,
            sizes,
            count_weights(self.task.model) / 1e6,
        )

    def finish(self, report: bool = True) -> dict[str, Any]:
        """Returns the content of results.json, or nothing on any host but the first."""
        steps, results = self.recipes["train"].steps, {}
        with contextlib.ExitStack() as stack:
            with waiting_for_lead():
                if is_lead():
                    stack.enter_context(folder.claimed(self.workdir))
            done = {stage: self.trainer.steps_done(stage) for stage in self.recipes}
            with waiting_for_lead():
                if is_lead():
                    results = self._open(done)
            last_weights = self._train() if on_any_host(is_lead() and not results) else None
            with waiting_for_lead():
                if is_lead():
                    if last_weights is not None:
                        self.selection.check_alive(last_weights, steps)
                        results = self._publish()
                    results |= {"devices": self.trainer.devices.mesh.size, "resumed_from": sum(done.values())}
                    write_json(self.workdir / RESULTS_FILE, results)
                    if report and not (self.workdir / _REPORT).exists():
                        self._try_report()
        return results

    def _open(self, done: dict[str, int]) -> dict[str, Any]:
        """Checks the folder and clears what no checkpoint backs. Returns the results of a finished run."""
        folder.check_same_run(self.workdir, self.config, self.dataset.fingerprint, done)
        results, model = read_results(self.workdir), self.workdir / FILE_NAME
        finished = results.get("steps") == self.recipes["train"].steps and model.exists()
        if finished:
            read_model(model, self.task.model.fusion)  # A damaged file must not pass as a result.
        else:
            self.selection.recover(self.workdir, done["train"])
        if any(done.values()):
            _log.info("Resuming %s after %d steps.", self.workdir, sum(done.values()))
        else:
            (self.workdir / LOG_FILE).unlink(missing_ok=True)
        write_config(self.workdir, self.config, self.dataset.fingerprint)
        return results if finished else {}

    def _train(self) -> Params:
        pipeline = self._pipeline(self.task, with_corrections_repeated(self.dataset.splits["train"]))
        return self.trainer.train(
            Stage("train", self.task, pipeline, self.recipes["train"], self._start, self.selection.review)
        )

    def _pipeline(self, task: Objective, split: Split) -> Pipeline:
        augmentation = dataclasses.replace(augmentation_for(self.config), short_side=self.task.short_side)
        return Pipeline(split, augmentation, task.targets, self.batch_size, self.config.seed)

    def _start(self) -> Params:
        if self.config.init_from:
            _log.info("Starting from %s, in place of pretraining.", self.config.init_from)
            return self.first_weights.from_file()
        if self.recipes["pretrain"].steps:
            return self.first_weights.after_pretraining(self._pretrain())
        return self.first_weights.fresh(self.task.model)

    def _pretrain(self) -> Params:
        task = Pretraining(MaskedAutoencoder(self.task.model.trunk()), **self.config.masking)
        pipeline = self._pipeline(task, self.dataset.splits["train"] + self.dataset.unlabelled)
        start = functools.partial(self.first_weights.fresh, task.model)
        review = reconstruction_review(task, pipeline)
        params = self.trainer.train(
            Stage("pretrain", task, pipeline, self.recipes["pretrain"], start, review)
        )
        if is_lead():
            save_backbone(self.workdir / BACKBONE_FILE, params)
        return params

    def _publish(self) -> dict[str, Any]:
        """Scores the best model. This is the only place where the test split is read."""
        model = self.selection.best()
        scores = {"val": model.provenance["validation"]}
        if test := self.dataset.splits.get("test"):
            self.test_predictions = predict_split(model.predictor, model.params, test)
            scores["test"] = model.scoring.measure(self.test_predictions, test)
        if self.dataset.name == "generated":
            save_samples(self.dataset.splits["val"], self.workdir / "samples")
        (self.workdir / _REPORT).unlink(missing_ok=True)  # It would describe the model before this one.
        save_model(self.workdir / FILE_NAME, model)
        return scores | {
            "data": self.dataset.name,
            "partial": self.dataset.partial,
            "steps": self.recipes["train"].steps,
            "best_step": model.provenance["step"],
        }

    def _try_report(self) -> None:
        try:
            self._report()
        except Exception as error:  # Whatever it was, the run itself has succeeded.
            _log.warning(
                "%s could not be written (%r). The model and results.json are whole, and the same command "
                "tries again.",
                _REPORT,
                error,
            )

    def _report(self) -> None:
        """Shows the test split only if this launch has just scored it, so that it is never read twice."""
        from rgbt_jax.reporting.report import Evidence, write_report  # Matplotlib is slow to import.

        model = self.selection.best(self.workdir / FILE_NAME)
        name = "test" if self.test_predictions else "val"
        predictions = self.test_predictions or self.selection.best_predictions(model)
        write_report(self.workdir / _REPORT, Evidence(model, name, self.dataset.splits[name], predictions))
