"""What happens when the loop pauses: validation, the best model so far, and pictures."""

import dataclasses
import math
from pathlib import Path

import jax
import numpy as np

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.drawing.overlays import as_picture, draw_prediction, draw_title
from rgbt_jax.errors import TrainingError
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.model_file import load_model, save_model
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.structures import Pair, Params, Prediction
from rgbt_jax.tasks.counting import Counting
from rgbt_jax.tasks.evaluation import has_collapsed, predict_split
from rgbt_jax.tasks.kinds import MainTask
from rgbt_jax.tasks.pretraining import Pretraining
from rgbt_jax.training.log import StageLog

_PICTURES = 4
_COLLAPSE_IMAGES = 8
# A run this short is a trial, and is not expected to find anybody.
_FEWEST_JUDGED_STEPS = 200


def show_reconstructions(
    task: Pretraining, pipeline: Pipeline, params: Params, step: int, log: StageLog
) -> None:
    """A row for each crop: masked, rebuilt and original, for RGB and then for the second camera."""

    def rebuild(params: Params, pair: Pair, keys: jax.Array) -> tuple[Pair, Pair, Pair]:
        masked, _ = task.mask(pair, keys)
        return masked, task.model.apply({"params": params}, masked), pair  # type: ignore[return-value]

    batch = jax.tree.map(lambda x: x[:_PICTURES], pipeline.batch(0))
    views = jax.device_get(compiled(rebuild)(params, batch.pair, batch.keys))
    rows = np.concatenate([view.rgb for view in views] + [view.aux for view in views], axis=2)
    log.show(step, "reconstructions", as_picture(np.vstack(list(rows))))


@dataclasses.dataclass
class Selection:
    """Keeps the model that does best on validation, in a file, so that it outlives a restart."""

    task: MainTask
    dataset: Dataset
    classes: tuple[str, ...]
    path: Path
    _predictions: list[Prediction] | None = None  # the best model's, if it was found since the last restart
    _best_error: float | None = None

    def best(self) -> Model:
        return load_model(self.path, self.task.model.fusion, np.dtype(self.task.model.dtype).name)

    def best_predictions(self, best: Model) -> list[Prediction]:
        return self._predictions or predict_split(best.task, best.params, self.dataset.splits["val"])

    def review(self, params: Params, step: int, log: StageLog) -> None:
        if isinstance(self.task, Counting):
            params = self.task.rescaled(params, self.dataset.splits["train"])
        split = self.dataset.splits["val"]
        predictions = predict_split(self.task, params, split)
        task = dataclasses.replace(self.task, **self.task.calibrate(predictions, split.labels))
        predictions = [task.settled(prediction) for prediction in predictions]
        scores = task.score(predictions, split.labels)
        log.write(step, val=scores)
        if self._best_error is None:
            self._best_error = (
                task.error(self.best().provenance["validation"]) if self.path.exists() else math.inf
            )
        if task.error(scores) <= self._best_error:  # Of equals, the later has trained more.
            provenance = {
                "data": self.dataset.name,
                "classes": self.classes,
                "step": step,
                "validation": scores,
            }
            save_model(self.path, Model(task, params, self.dataset.cameras, provenance))
            self._predictions, self._best_error = predictions, task.error(scores)
        for index, shown in enumerate(
            np.unique(np.linspace(0, len(split) - 1, _PICTURES).astype(int)).tolist()
        ):
            example, prediction = split[shown], predictions[shown]
            picture = draw_prediction(example.rgb, example.aux, prediction)
            truth = f"count {prediction.count:.1f}, labelled {len(example.labels.points)}"
            log.show(step, f"val_{index}", draw_title(picture, truth))

    def check_alive(self, last: Params, steps: int) -> None:
        """Raises unless the last weights, and the best, find people in the fullest training images."""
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
            if has_collapsed(predict_split(best.task, params, fullest), fullest.labels):
                raise TrainingError(
                    "The model's output has collapsed to zero: it finds next to nobody in its own training "
                    "images. The Bayesian loss does this in sparse scenes: use the own_count preset there. "
                    "Otherwise lower train.learning_rate, or train for longer. "
                    f"The weights are kept in {self.path.parent}."
                )
