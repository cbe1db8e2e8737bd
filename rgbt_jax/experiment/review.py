"""What happens when the loop pauses: validation, the best model so far, and pictures."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.datasets.model_labelled import ModelLabels
from rgbt_jax.drawing.overlays import as_picture, draw_prediction, draw_title
from rgbt_jax.errors import InputError, TrainingError
from rgbt_jax.files import write_whole
from rgbt_jax.formats.model_file import FILE_NAME, read_model, save_model
from rgbt_jax.formats.run_files import read_log
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Pair, Params
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.tasks.scoring import Scoring
from rgbt_jax.tasks.task import Task
from rgbt_jax.training.log import StageLog

_PICTURES = 4
_COLLAPSE_IMAGES = 8
# A run this short is a trial, and is not expected to find anybody.
_FEWEST_JUDGED_STEPS = 200


def reconstruction_review(task: Pretraining, pipeline: Pipeline) -> Callable[[Params, int, StageLog], None]:
    """Shows a row for each crop: masked, rebuilt and original, for RGB and then for the second camera."""

    @compiled
    def rebuild(params: Params, pair: Pair, keys: jax.Array) -> tuple[Pair, Pair, Pair]:
        masked, _ = task.mask(pair, keys)
        return masked, task.model.apply({"params": params}, masked), pair  # type: ignore[return-value]

    def show(params: Params, step: int, log: StageLog) -> None:
        batch = jax.tree.map(lambda x: x[:_PICTURES], pipeline.batch(0))
        views = jax.device_get(rebuild(params, batch.pair, batch.keys))
        rows = np.concatenate([view.rgb for view in views] + [view.aux for view in views], axis=2)
        log.show(step, "reconstructions", as_picture(np.vstack(list(rows))))

    return show


@dataclasses.dataclass
class Selection:
    """Keeps the model that does best on validation, in a file, so that it outlives a restart."""

    task: Task
    dataset: Dataset
    origin: dict[str, Any]  # what the model file says of the data
    path: Path
    _predictions: list[Prediction] | None = None  # the best model's, if it was found since the last restart
    _best_error: float | None = None

    @property
    def scoring(self) -> Scoring:
        return self.task.scoring(self.dataset)

    def best(self, copy: Path | None = None) -> StoredModel:
        best = read_model(copy or self.path, self.task.model.fusion, np.dtype(self.task.model.dtype).name)
        # The file's network predicts the same, but would be compiled again.
        predictor = best.predictor.replace(network=self.task.model)
        return dataclasses.replace(best, predictor=predictor, scoring=self.scoring)

    def best_predictions(self, best: StoredModel) -> list[Prediction]:
        return self._predictions or predict_split(best.predictor, best.params, self.dataset.splits["val"])

    def recover(self, workdir: Path, steps_done: int) -> None:
        """Before a run resumes. Going on without the best model so far would pass a worse one off as it."""
        if not steps_done:
            self.path.unlink(missing_ok=True)
        elif not self.path.exists() and (workdir / FILE_NAME).exists():
            read_model(workdir, self.task.model.fusion)
            write_whole(self.path, (workdir / FILE_NAME).read_bytes())
        elif not self.path.exists() and any(
            "val" in row and row["step"] <= steps_done and math.isfinite(self.scoring.error(row["val"]))
            for row in read_log(workdir)
        ):
            raise self._missing()

    def _missing(self) -> InputError:
        return InputError(f"{self.path}, the best model so far, is missing. Copy the run folder again.")

    def review(self, params: Params, step: int, log: StageLog) -> None:
        params, split = self.task.rescaled(params, self.dataset.splits["train"]), self.dataset.splits["val"]
        predictor, predictions = self.task.calibrated(
            predict_split(self.task.predictor, params, split), split.labels
        )
        scores = self.scoring.measure(predictions, split)
        log.write(step, val=scores)
        if self._best_error is None:
            self._best_error = (
                self.scoring.error(self.best().provenance["validation"]) if self.path.exists() else math.inf
            )
        error = self.scoring.error(scores)
        if error <= self._best_error:  # Of equals, the later has trained more.
            provenance = self.origin | {"step": step, "validation": scores}
            save_model(
                self.path, StoredModel(predictor, params, self.dataset.cameras, self.scoring, provenance)
            )
            self._predictions, self._best_error = predictions, error
        for index, shown in enumerate(
            np.unique(np.linspace(0, len(split) - 1, _PICTURES).astype(int)).tolist()
        ):
            example, prediction = split[shown], predictions[shown]
            picture = draw_prediction([example.rgb, example.aux], prediction)
            labelled = "model-labelled" if isinstance(example.labels, ModelLabels) else "labelled"
            truth = f"count {prediction.count:.1f}, {labelled} {len(example.labels.points)}"
            log.show(step, f"val_{index}", draw_title(picture, truth))

    def check_alive(self, last: Params, steps: int) -> None:
        """Raises unless the last weights, and the best, find people in the fullest training images."""
        if not self.path.exists() and self._best_error is None:
            raise self._missing()
        if not self.path.exists():
            raise TrainingError(
                "No validation gave a finite score. Lower train.learning_rate in a new run folder."
            )
        if steps < _FEWEST_JUDGED_STEPS:
            return
        train = self.dataset.splits["train"]
        fullest = train.select(
            np.argsort([len(labels.points) for labels in train.labels])[-_COLLAPSE_IMAGES:].tolist()
        )
        best = self.best()
        for params in [last] if best.provenance["step"] == steps else [last, best.params]:
            if self.task.has_collapsed(predict_split(best.predictor, params, fullest), fullest.labels):
                raise TrainingError(
                    "The model's output has collapsed to zero: it finds next to nobody in its own training "
                    "images. The Bayesian loss does this in sparse scenes: use the own_count preset there. "
                    "Otherwise lower train.learning_rate, or train for longer. "
                    f"The weights are kept in {self.path.parent}."
                )
