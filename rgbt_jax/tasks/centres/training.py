"""What training needs of the centre network, as a detector and as a counter."""

import abc
import dataclasses
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, PRNGKeyArray, PyTree

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.examples import BoxLabels, Labels, Split
from rgbt_jax.losses.centres import giou_losses, heatmap_losses, poisson_loss, region_count_loss
from rgbt_jax.metrics.miss_rate import labelled_boxes
from rgbt_jax.models.centres import CentreNetwork, Maps
from rgbt_jax.models.imagenet import with_resnet
from rgbt_jax.models.resnet import with_exposures
from rgbt_jax.pipeline.augment import Augmentation, padded_size, size_with_short_side
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import BATCH_AXIS, Batch, Pair, Params, Scalar
from rgbt_jax.tasks.centres import scale
from rgbt_jax.tasks.centres.prediction import CentreBoxPredictor, PointPredictor
from rgbt_jax.tasks.centres.scoring import PointScoring
from rgbt_jax.tasks.centres.targets import CentreTargets, centre_targets, density_map
from rgbt_jax.tasks.detection.calibration import shortest_scored, with_best_threshold
from rgbt_jax.tasks.detection.scoring import BoxScoring
from rgbt_jax.tasks.task import Task

_BOX_WEIGHT = 3.0
_SAMPLED_FRAMES, _FAINT_COLOUR = 8, 2  # The second is in levels out of 255.
_CLEARLY_BETTER = 0.95  # Points give whole numbers, and zero for nobody, so they win a near tie.
_THRESHOLDS = 0.1, 0.6  # the lowest and the highest


@dataclasses.dataclass(frozen=True)
class _Centres(Task):
    model: CentreNetwork
    short_side: int
    canvas: tuple[int, int]  # of a training crop
    point_side: float  # a person whom a point marks is a square of this many pixels

    @classmethod
    def for_data(
        cls,
        architecture: dict[str, Any],
        settings: dict[str, Any],
        train: Split,
        dtype: DTypeLike,
        augmentation: Augmentation,
    ) -> Self:
        """Takes the working scale from the labels, unless it is given."""
        short_side = augmentation.short_side or scale.working_short_side(train.labels)
        logging.getLogger(__name__).info("Frames are scaled to a short side of %d px.", short_side)
        sizes = [labels.size for labels in train.labels]
        canvas = padded_size(dataclasses.replace(augmentation, short_side=short_side).largest_result(sizes))
        # Room for twice the densest training frame.
        area = min(
            math.prod(size_with_short_side(x.size, short_side)) / (2 * len(x.points) + 1)
            for x in train.labels
        )
        room = max(16, min(int(area), CentreNetwork.pixels_per_person))
        model = CentreNetwork(
            **architecture, grey_aux=_has_grey_aux(train), pixels_per_person=room, dtype=dtype
        )
        return cls(
            model, short_side, canvas, scale.point_side(train.labels, short_side), **cls._scored(train)
        )

    @staticmethod
    @abc.abstractmethod
    def _scored(train: Split) -> dict[str, float]:
        """The fields that the subclass's scoring needs."""

    @staticmethod
    def method_parts(config: Mapping[str, Any], fusion: str) -> list[str]:
        return ["ResNet-18 centres", fusion]

    def from_imagenet(self, backbone: Params, source: str, sample: Callable[[], Pair]) -> Params:
        return with_exposures(with_resnet(backbone, source), sample())

    def _centre_targets(self, labels: Labels) -> CentreTargets:
        boxes = labels.boxes or BoxLabels.of_people(
            np.hstack([labels.points - self.point_side / 2, labels.points + self.point_side / 2])
        )
        return centre_targets(boxes.xyxy, boxes.ignore, labels.size, self.canvas)

    def _maps(self, params: Params, batch: Batch, dropout_key: PRNGKeyArray) -> Maps:
        return self.model.bind({"params": params}, rngs={"dropout": dropout_key}).maps(batch.pair, train=True)


def _has_grey_aux(train: Split) -> bool:
    with_aux = [index for index, labels in enumerate(train.labels) if labels.missing != "aux"]
    sample = with_aux[:: len(with_aux) // _SAMPLED_FRAMES + 1]
    return all(np.ptp(train[index].aux[::8, ::8], axis=-1).mean() < _FAINT_COLOUR for index in sample)


def _per_person(targets: CentreTargets) -> Scalar:
    """Divides a sum by the people in the batch on all devices, or by its crops if those are more."""
    people = jax.lax.pmean((targets.heat >= 1).sum().astype(jnp.float32), BATCH_AXIS)
    return 1 / jnp.maximum(people, len(targets.heat))


def _centre_losses(maps: Maps, targets: CentreTargets) -> dict[str, Scalar]:
    heat = jnp.where(maps.valid & targets.known, heatmap_losses(maps.logits, targets.heat), 0).sum()
    boxes = (targets.box_weights * giou_losses(maps.boxes, targets.boxes)).sum()
    return {"heat": heat * _per_person(targets), "boxes": _BOX_WEIGHT * boxes * _per_person(targets)}


@dataclasses.dataclass(frozen=True)
class CentreDetection(_Centres):
    min_height: float = 0.0  # of the people who are scored

    PREDICTOR = CentreBoxPredictor
    SCORING = BoxScoring

    @staticmethod
    def _scored(train: Split) -> dict[str, float]:
        return {"min_height": shortest_scored(train.labels)}

    @property
    def predictor(self) -> CentreBoxPredictor:
        return CentreBoxPredictor(self.model, self.short_side, threshold=0.3)

    def scoring(self, dataset: Dataset) -> BoxScoring:
        return BoxScoring(min_height=self.min_height).for_dataset(dataset)

    def targets(self, labels: Labels) -> CentreTargets:
        labelled_boxes(labels)
        return self._centre_targets(labels)

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        parts = _centre_losses(self._maps(params, batch, dropout_key), batch.targets)
        return parts["heat"] + parts["boxes"], parts

    def calibrated(
        self, predictions: list[Prediction], labels: Sequence[Labels]
    ) -> tuple[CentreBoxPredictor, list[Prediction]]:
        return with_best_threshold(self.predictor, predictions, labels)


@dataclasses.dataclass(frozen=True)
class CentreCounting(_Centres):
    reach: float = 0.05  # see PointScoring

    PREDICTOR = PointPredictor
    SCORING = PointScoring

    @staticmethod
    def _scored(train: Split) -> dict[str, float]:
        return {"reach": scale.person_size(train.labels)[0] / 2}

    @property
    def predictor(self) -> PointPredictor:
        # Until it is calibrated, no frame may lose its density for want of a point.
        return PointPredictor(self.model, self.short_side, threshold=0.0)

    def scoring(self, dataset: Dataset) -> PointScoring:
        return PointScoring(reach=self.reach).for_dataset(dataset)

    def targets(self, labels: Labels) -> PyTree:
        density = density_map(labels.points, labels.size, self.canvas)
        return self._centre_targets(labels), density

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        maps, (centres, density) = self._maps(params, batch, dropout_key), batch.targets
        log_density: Array = jnp.where(maps.valid[:, ::2, ::2], maps.log_density, -30)
        parts = _centre_losses(maps, centres) | {
            name: jax.vmap(loss)(log_density, density).sum() * _per_person(centres)
            for name, loss in (("density", poisson_loss), ("regions", region_count_loss))
        }
        return jnp.stack(list(parts.values())).sum(), parts

    def calibrated(
        self, predictions: list[Prediction], labels: Sequence[Labels]
    ) -> tuple[PointPredictor, list[Prediction]]:
        """The threshold that finds as many people as there are. Then points, density or their mean.

        The least error can lie at the far end of a plateau, which misses many people on other frames.
        """
        threshold = _break_even(predictions, labels)

        def with_predictions(point_share: float) -> tuple[PointPredictor, list[Prediction]]:
            predictor = self.predictor.replace(threshold=threshold, point_share=point_share)
            return predictor, [predictor.recounted(prediction) for prediction in predictions]

        def error(choice: tuple[PointPredictor, list[Prediction]]) -> float:
            return sum(
                abs(found.count - len(frame.points)) for found, frame in zip(choice[1], labels, strict=True)
            )

        points, best = with_predictions(1.0), min(map(with_predictions, (0.5, 0.0)), key=error)
        return best if error(best) < _CLEARLY_BETTER * error(points) else points


def _break_even(predictions: Sequence[Prediction], labels: Sequence[Labels]) -> float:
    """The score that as many points reach as there are people."""
    people, scores = sum(len(frame.points) for frame in labels), [np.asarray(x.scores) for x in predictions]
    if not people:
        return PointPredictor.threshold
    ranked = np.sort(np.concatenate([np.zeros(people + 1), *scores]))[::-1]
    # A heatmap that is still faint must not empty the frames whose density is right.
    tops = [each.max(initial=0) for each, frame in zip(scores, labels, strict=True) if len(frame.points)]
    lowest = min(_THRESHOLDS[0], np.median(tops) / 2)
    return float(np.clip(ranked[people - 1 : people + 1].mean(), lowest, _THRESHOLDS[1]))
