"""train_and_evaluate: the stages of a run, in order."""

import contextlib
import dataclasses
import functools
import json
import logging
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rgbt_jax.configs.loading import check_numbers
from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Split
from rgbt_jax.experiment import folder
from rgbt_jax.experiment.donor import BACKBONE_FILE, save_backbone
from rgbt_jax.experiment.review import Selection, show_reconstructions
from rgbt_jax.experiment.start import FirstWeights, dataset_for, save_samples
from rgbt_jax.files import write_json
from rgbt_jax.inference.model_file import FILE_NAME, load_model, save_model
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.models.weights import count_weights
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.structures import Params, Prediction
from rgbt_jax.tasks.detection import Detection
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.tasks.kinds import TASKS, MainTask
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.tasks.task import Task
from rgbt_jax.training.devices import Devices, is_lead, on_any_host
from rgbt_jax.training.loop import Stage, Trainer
from rgbt_jax.training.optimizers import Recipe

_log = logging.getLogger(__name__)

_REPORT = "report.html"


def train_and_evaluate(config: ConfigDict, workdir: Path) -> dict[str, Any]:
    check_numbers(config)
    if config.task not in TASKS or config.task not in config:
        raise InputError(
            f"task is {config.task!r}, which this config is not made for. Start from another preset."
        )
    devices = Devices(config.parallel, config.accumulate)
    _log.info("Devices: %s, in %s", devices.describe(), compute_dtype(config.dtype))
    return Run(config, workdir, devices, dataset_for(config.data)).finish()


class Run:
    def __init__(self, config: ConfigDict, workdir: Path, devices: Devices, dataset: Dataset) -> None:
        optional = tuple(camera for camera in ("rgb", "aux") if config.data.augment[f"drop_{camera}"])
        dataset = dataclasses.replace(
            dataset, cameras=dataclasses.replace(dataset.cameras, optional=optional)
        )
        self.config, self.workdir, self.dataset = config, workdir, dataset
        self.trainer = Trainer(workdir, devices, config.log_every, config.checkpoint_every, config.eval_every)
        self.batch_size = devices.batch_size(config.data.batch_size)
        self.task: MainTask = TASKS[config.task].for_data(
            config.model.to_dict(),
            config[config.task].to_dict(),
            dataset.splits["train"].labels,
            compute_dtype(config.dtype),
        )
        if isinstance(self.task, Detection):
            self.task = self.task.for_cameras(dataset.splits["train"])
        self.recipes = {stage: Recipe(**config[stage]) for stage in ("pretrain", "train")}
        self.selection = Selection(
            self.task, dataset, config.data.classes, workdir / "checkpoints" / "best.safetensors"
        )
        self.first_weights = FirstWeights(config, dataset.splits["train"])
        self.test_predictions: list[Prediction] | None = None
        sizes = ", ".join(f"{len(split)} {name}" for name, split in dataset.splits.items())
        _log.info(
            "Data: %s (%s pairs). Model: %.2f M weights.",
            dataset.name,
            sizes,
            count_weights(self.task.model) / 1e6,
        )

    def finish(self, report: bool = True) -> dict[str, Any]:
        with folder.claimed(self.workdir) if is_lead() else contextlib.nullcontext():
            results = self._results()
            if report and is_lead() and not (self.workdir / _REPORT).exists():
                try:
                    self._report()
                except Exception as error:  # Whatever it was, the run itself has succeeded.
                    _log.warning(
                        "%s could not be written (%r). The model and results.json are whole, and the same "
                        "command tries again.",
                        _REPORT,
                        error,
                    )
        return results

    def _results(self) -> dict[str, Any]:
        resumed_from, steps = self._open(), self.recipes["train"].steps
        path = self.workdir / "results.json"
        results = json.loads(path.read_bytes()) if path.exists() else {}
        if on_any_host(results.get("steps") != steps or not (self.workdir / FILE_NAME).exists()):
            pipeline = self._pipeline(self.task, self.dataset.splits["train"])
            stage = Stage(
                "train", self.task, pipeline, self.recipes["train"], self._start, self.selection.review
            )
            last_weights = self.trainer.train(stage)
            if is_lead():
                self.selection.check_alive(last_weights, steps)
                results = self._publish()
        if not is_lead():
            return {}
        results |= {"devices": self.trainer.devices.mesh.size, "resumed_from": resumed_from}
        write_json(path, results)
        return results

    def _open(self) -> int:
        """Checks the folder, clears what no checkpoint backs, and returns how many steps are done."""
        done = {stage: self.trainer.steps_done(stage) for stage in self.recipes}
        if is_lead():
            record = folder.run_record(self.config, self.dataset.fingerprint)
            folder.check_same_run(self.workdir, record, done)
            if not done["train"]:
                self.selection.path.unlink(missing_ok=True)
            if any(done.values()):
                _log.info("Resuming %s after %d steps.", self.workdir, sum(done.values()))
            else:
                (self.workdir / "metrics.jsonl").unlink(missing_ok=True)
            write_json(self.workdir / "config.json", record)
        return sum(done.values())

    def _pipeline(self, task: Task, split: Split) -> Pipeline:
        return Pipeline(
            split, Augmentation(**self.config.data.augment), task.targets, self.batch_size, self.config.seed
        )

    def _start(self) -> Params:
        if self.config.init_from:
            _log.info("Starting from %s, in place of pretraining.", self.config.init_from)
            return self.first_weights.from_file(self.task.model)
        if self.recipes["pretrain"].steps:
            return self.first_weights.after_pretraining(self.task.model, self._pretrain())
        return self.first_weights.fresh(self.task.model)

    def _pretrain(self) -> Params:
        task = Pretraining(MaskedAutoencoder(self.task.model.trunk()), **self.config.masking)
        pipeline = self._pipeline(task, self.dataset.splits["train"] + self.dataset.unlabelled)
        start = functools.partial(self.first_weights.fresh, task.model)
        review = functools.partial(show_reconstructions, task, pipeline)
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
            self.test_predictions = predict_split(model.task, model.params, test)
            scores["test"] = model.task.score(self.test_predictions, test.labels)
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

    def _report(self) -> None:
        """Shows the test split only if this launch has just scored it, so that it is never read twice."""
        from rgbt_jax.reporting.report import Evidence, write_report  # Matplotlib is slow to import.

        model = load_model(self.workdir, self.config.model.fusion, self.config.dtype)
        name = "test" if self.test_predictions else "val"
        predictions = self.test_predictions or self.selection.best_predictions(model)
        write_report(self.workdir / _REPORT, Evidence(model, name, self.dataset.splits[name], predictions))
