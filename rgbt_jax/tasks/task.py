"""What the training loop and prediction need from a task."""

from collections.abc import Sequence
from typing import Any, Protocol

from flax import linen as nn
from jaxtyping import PRNGKeyArray, PyTree

from rgbt_jax.examples import Example, Labels
from rgbt_jax.structures import Batch, Params, Prediction, Scalar

Scores = dict[str, Any]


class Task(Protocol):
    """Something to train. `model.init(key, pair)` makes all of its weights."""

    @property
    def model(self) -> nn.Module: ...

    def targets(self, labels: Labels) -> PyTree:
        """NumPy arrays of a fixed shape for one augmented example. Its labels can lie outside the crop."""

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        """This device's mean loss and its named parts. Runs inside BATCH_AXIS; the step averages over it."""


class Predictor(Protocol):
    """A model with the settings that prediction needs: all that a model file describes."""

    @property
    def model(self) -> nn.Module: ...

    def predict(self, params: Params, examples: Sequence[Example]) -> list[Prediction]:
        """Predicts one batch of examples of one size, without looking at their labels."""

    def score(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> Scores:
        """A split's scores, ready for JSON."""

    def error(self, scores: Scores) -> float:
        """The figure that picks the best model on validation. Lower is better."""

    def calibrate(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> dict[str, Any]:
        """Settings chosen on validation, to be stored with the model."""
