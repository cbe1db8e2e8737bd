"""What training needs of counting: targets, the loss, and the scale of the count."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.examples import Labels, Split
from rgbt_jax.losses.density import adaptive_sigmas, bayesian_loss, density_target, squared_error
from rgbt_jax.models.counter import Counter
from rgbt_jax.pipeline.augment import Augmentation, size_with_short_side
from rgbt_jax.pipeline.batching import list_length, pad_rows
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Batch, Params, Points, Scalar
from rgbt_jax.tasks.counting.prediction import CountPredictor
from rgbt_jax.tasks.counting.scoring import CountScoring
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.tasks.task import Task, trained_short_side

_BAYESIAN_SIGMA = 8.0
_BACKGROUND_SHARE = 0.15
_SCALE_FRAMES = 48
# Added to both totals, so that a sample with few people moves the scale little.
_SCALE_PRIOR_PEOPLE = 10
# Further off, the model has not learnt, and scaling would only hide that.
_SCALE_BOUNDS = (0.5, 2.0)
# With fewer people than this in its fullest cell, an output is a faint constant.
_COLLAPSED_PEAK = 0.002
_BACKBONE_NAMES = {"csrnet": "CSRNet", "bl": "BL"}


@dataclasses.dataclass(frozen=True)
class Counting(Task):
    model: Counter
    objective: str = "bayesian"  # or "squared_error"
    sigma_bounds: tuple[float, float] = (2.0, 24.0)  # of the density target's Gaussians, in pixels
    published_protocol: bool = False  # also score as the benchmark's own script does
    calibrate_scale: bool = False  # scale the last layer until whole training frames sum right
    floor: float = 0.0  # cells that hold fewer people than this count as empty
    short_side: int = 0
    most_people: int = 1
    background_distance: float = 72.0

    PREDICTOR = CountPredictor
    SCORING = CountScoring

    @classmethod
    def for_data(
        cls,
        architecture: dict[str, Any],
        settings: dict[str, Any],
        train: Split,
        dtype: DTypeLike,
        augmentation: Augmentation,
    ) -> "Counting":
        short_side = trained_short_side(
            augmentation, train, benchmark=settings.get("published_protocol", False)
        )
        sides = [min(size_with_short_side(labels.size, short_side)) for labels in train.labels]
        return cls(
            Counter(**architecture, dtype=dtype),
            short_side=short_side,
            most_people=list_length(max(len(labels.points) for labels in train.labels)),
            background_distance=_BACKGROUND_SHARE * float(np.median(sides)),
            **settings,
        )

    @property
    def predictor(self) -> CountPredictor:
        return CountPredictor(self.model, self.short_side, self.floor)

    def scoring(self, dataset: Dataset) -> CountScoring:
        if not self.published_protocol:
            return CountScoring()
        # RGBT-CC's script needs no depth, so it serves any other data.
        return CountScoring(dataset.name if dataset.name == "shanghaitech_rgbd" else "rgbt_cc")

    @staticmethod
    def method_parts(config: Mapping[str, Any], fusion: str) -> list[str]:
        return [_BACKBONE_NAMES[config["model.backbone"]], fusion]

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

    def rescaled(self, params: Params, train: Split) -> Params:
        """A model that counts augmented crops right can be a fifth off on whole, clean frames."""
        if not self.calibrate_scale:
            return params
        by_people = np.argsort([len(labels.points) for labels in train.labels], kind="stable")
        size = min(_SCALE_FRAMES, len(train))
        sample = train.select(by_people[(2 * np.arange(size) + 1) * len(train) // (2 * size)].tolist())
        found = sum(prediction.count for prediction in predict_split(self.predictor, params, sample))
        people = sum(len(labels.points) for labels in sample.labels)
        scale = np.clip(
            (people + _SCALE_PRIOR_PEOPLE) / (max(found, 0) + _SCALE_PRIOR_PEOPLE), *_SCALE_BOUNDS
        )
        return params | {"density": jax.tree.map(lambda weight: weight * float(scale), params["density"])}

    def has_collapsed(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> bool:
        peak = max(np.asarray(prediction.density).max() for prediction in predictions)
        faint = peak < _COLLAPSED_PEAK and any(len(image.points) for image in labels)
        return faint or super().has_collapsed(predictions, labels)
