"""What the training loop and a whole run need from a task."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import PRNGKeyArray, PyTree

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.examples import Labels, Split
from rgbt_jax.models.backbone import LAYOUTS
from rgbt_jax.models.imagenet import read_vgg, with_imagenet
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Batch, Pair, Params, Scalar
from rgbt_jax.tasks.predictor import Predictor
from rgbt_jax.tasks.scoring import Scoring


class Objective(Protocol):
    """Something that the loop can train. `model.init(key, pair)` makes all of its weights."""

    @property
    def model(self) -> nn.Module: ...

    def targets(self, labels: Labels) -> PyTree:
        """NumPy arrays of a fixed shape for one augmented example. Its labels can lie outside the crop."""

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        """This device's mean loss and its named parts. Runs inside BATCH_AXIS; the step averages over it."""


class Task(abc.ABC):
    """An objective that ends in a model: the trainer's half of counting or of detection."""

    model: Any  # also has `fusion` and `trunk()`
    short_side: int  # frames are scaled to it; 0 keeps their size

    PREDICTOR: ClassVar[type[Predictor]]
    SCORING: ClassVar[type[Scoring]]
    ONE_STREAM: ClassVar[Mapping[str, Any]] = {}  # config keys that change for one camera's data

    @classmethod
    @abc.abstractmethod
    def for_data(
        cls,
        architecture: dict[str, Any],
        settings: dict[str, Any],
        train: Split,
        dtype: DTypeLike,
        augmentation: Augmentation,
    ) -> Self:
        """From the config's `model` and its section under the task's name."""

    @abc.abstractmethod
    def targets(self, labels: Labels) -> PyTree: ...

    @abc.abstractmethod
    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]: ...

    @property
    @abc.abstractmethod
    def predictor(self) -> Predictor:
        """Before any calibration."""

    @abc.abstractmethod
    def scoring(self, dataset: Dataset) -> Scoring:
        """The rules that the config asks for."""

    @staticmethod
    @abc.abstractmethod
    def method_parts(config: Mapping[str, Any], fusion: str) -> list[str]:
        """The parts that the papers' ablations switch, by name, for a config by dotted key."""

    def from_imagenet(self, backbone: Params, source: str, sample: Callable[[], Pair]) -> Params:
        """A backbone's first weights. `sample` gives training crops, to fit them to."""
        pools = LAYOUTS[self.model.trunk().layout].pools
        return with_imagenet(backbone, read_vgg(source), source, sample(), pools)

    def rescaled(self, params: Params, train: Split) -> Params:
        """The weights to validate and to store. Training goes on with its own."""
        return params

    def calibrated(
        self, predictions: list[Prediction], labels: Sequence[Labels]
    ) -> tuple[Predictor, list[Prediction]]:
        """The predictor with the settings that validation chooses, and its predictions under them."""
        return self.predictor, predictions

    def adapted(self, donor: nn.Module, params: Params) -> Params:
        """Another network's weights, laid out for this one."""
        return params

    def has_collapsed(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> bool:
        """Whether the model finds under a twentieth of the people."""
        people = sum(len(image.points) for image in labels)
        return people > 0 and not sum(prediction.count for prediction in predictions) >= people / 20


def trained_short_side(augmentation: Augmentation, train: Split, benchmark: bool) -> int:
    """Where none is given, the one that all frames share: a larger frame would show people never seen."""
    sides = {min(labels.size) for labels in train.labels}
    return augmentation.short_side or (0 if benchmark or len(sides) > 1 else sides.pop())
