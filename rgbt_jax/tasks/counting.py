"""Crowd counting: density regression from points."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray

from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Labels, Split
from rgbt_jax.losses.density import adaptive_sigmas, bayesian_loss, density_target, squared_error
from rgbt_jax.metrics.game import best_constant_error, errors_as_published, game_and_rmse
from rgbt_jax.models.counter import Counter
from rgbt_jax.ops.compilation import forward
from rgbt_jax.pipeline.batching import list_length, pad_rows, stack_pairs
from rgbt_jax.structures import STRIDE, Batch, Params, Points, Prediction, Scalar
from rgbt_jax.tasks.canvases import canvas
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.tasks.task import Scores

_BAYESIAN_SIGMA = 8.0
_BACKGROUND_SHARE = 0.15
_FLOORS = (0.0, 0.005, 0.01, 0.015, 0.02, 0.03)
_SCALE_FRAMES = 48
# Added to both totals, so that a sample with few people moves the scale little.
_SCALE_PRIOR_PEOPLE = 10
# Further off, the model has not learnt, and scaling would only hide that.
_SCALE_BOUNDS = (0.5, 2.0)


@dataclasses.dataclass(frozen=True)
class Counting:
    model: Counter
    objective: str = "bayesian"  # or "squared_error"
    sigma_bounds: tuple[float, float] = (2.0, 24.0)  # of the density target's Gaussians, in pixels
    published_protocol: bool = False  # also score as RGBT-CC's own script does
    calibrate_scale: bool = False  # scale the last layer until whole training frames sum right
    calibrate_floor: bool = False  # choose `floor` on validation
    floor: float = 0.0  # cells that hold fewer people than this count as empty
    most_people: int = 1
    background_distance: float = 72.0

    def __post_init__(self) -> None:
        if self.objective not in ("bayesian", "squared_error"):
            raise InputError(f"counting.objective is {self.objective!r}: use bayesian or squared_error.")

    @classmethod
    def for_data(
        cls, architecture: dict[str, Any], settings: dict[str, Any], train: Sequence[Labels], dtype: DTypeLike
    ) -> "Counting":
        return cls(
            Counter(**architecture, dtype=dtype),
            most_people=list_length(max(len(labels.points) for labels in train)),
            background_distance=_BACKGROUND_SHARE * float(np.median([min(labels.size) for labels in train])),
            **settings,
        )

    def targets(self, labels: Labels) -> tuple[Points, Float[np.ndarray, " points"], np.float32]:
        inside = ((labels.points >= 0) & (labels.points <= labels.size[::-1])).all(axis=1)
        # Neighbours outside the crop still set a person's sigma.
        sigmas, _ = pad_rows(adaptive_sigmas(labels.points, self.sigma_bounds)[inside], self.most_people)
        return Points(*pad_rows(labels.points[inside], self.most_people)), sigmas, np.float32(labels.weight)

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        density: Any = self.model.apply(
            {"params": params}, batch.pair, train=True, rngs={"dropout": dropout_key}
        )
        points, sigmas, weights = batch.targets
        losses = jax.vmap(self._image_loss)(density, points, sigmas, batch.pair.valid)
        count_error = abs(density.sum(axis=(1, 2)) - points.valid.sum(axis=1))
        return (weights * losses).mean(), {"count_error": count_error.mean()}

    def _image_loss(self, density: Array, points: Points, sigmas: Array, valid: Array) -> Scalar:
        if self.objective == "bayesian":
            return bayesian_loss(density, points, _BAYESIAN_SIGMA, self.background_distance)
        return squared_error(density, density_target(points, sigmas, valid)) / self.model.density_unit**2

    def predict(self, params: Params, examples: Sequence[Example]) -> list[Prediction]:
        rows, columns = (-(-side // STRIDE) for side in examples[0].rgb.shape[:2])
        pair = stack_pairs(examples, canvas(self.model, examples[0].rgb.shape[:2]))
        densities = np.asarray(forward(self.model, params, pair))[:, :rows, :columns]
        return [self.settled(Prediction(0, density)) for density in densities]

    def settled(self, prediction: Prediction) -> Prediction:
        """With the floor applied, and the count that follows."""
        density = np.asarray(prediction.density)
        density = np.where(density < self.floor, 0, density) if self.floor else density
        return Prediction(float(density.sum(dtype=np.float64)), density)

    def score(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> Scores:
        densities = [np.asarray(self.settled(prediction).density) for prediction in predictions]
        scores = game_and_rmse(densities, labels) | {"best_constant": best_constant_error(labels)}
        if self.published_protocol:
            scores["published_protocol"] = game_and_rmse(densities, labels, errors_as_published)
        return scores

    def error(self, scores: Scores) -> float:
        return scores["game"][0]

    def rescaled(self, params: Params, train: Split) -> Params:
        """A model that counts augmented crops right can be a fifth off on whole, clean frames."""
        if not self.calibrate_scale:
            return params
        by_people = np.argsort([len(labels.points) for labels in train.labels], kind="stable")
        size = min(_SCALE_FRAMES, len(train))
        sample = train.select(by_people[(2 * np.arange(size) + 1) * len(train) // (2 * size)].tolist())
        found = sum(prediction.count for prediction in predict_split(self, params, sample))
        people = sum(len(labels.points) for labels in sample.labels)
        scale = np.clip(
            (people + _SCALE_PRIOR_PEOPLE) / (max(found, 0) + _SCALE_PRIOR_PEOPLE), *_SCALE_BOUNDS
        )
        return params | {"density": jax.tree.map(lambda weight: weight * float(scale), params["density"])}

    def calibrate(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> dict[str, Any]:
        """The floor removes faint guesses, which add up over a frame's thousands of cells."""
        if not self.calibrate_floor:
            return {}

        def error_with(floor: float) -> float:
            return self.error(dataclasses.replace(self, floor=floor).score(predictions, labels))

        return {"floor": min(_FLOORS, key=error_with)}
