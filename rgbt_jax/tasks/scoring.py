"""How a task's answers are scored, and how those scores are told in words, tables and pictures."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.datasets.model_labelled import count_model_labelled
from rgbt_jax.examples import Labels, Split
from rgbt_jax.predictions import Prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AGREEMENT = "agreement with the teacher"  # what a score against a model's labels is

Scores = dict[str, Any]  # ready for JSON. Only their task looks inside.
Figures = Mapping[str, float | None]  # by a table's column; None where nobody counts


@dataclasses.dataclass(frozen=True)
class Scored:
    """One split's row of a table."""

    figures: Figures
    rules: str  # figures under different rules do not belong in one table
    baseline: str = ""  # a sentence on what needs no model


@dataclasses.dataclass(frozen=True)
class Scoring(abc.ABC):
    protocol: str = "own"  # or the benchmark whose rules apply

    MISTAKES_KEY: ClassVar[str]  # what the marks on a picture of mistakes mean

    @abc.abstractmethod
    def for_dataset(self, dataset: Dataset) -> Self:
        """With the rules of the benchmark that `dataset` is, or else with our own."""

    @abc.abstractmethod
    def score(self, predictions: Sequence[Prediction], split: Split) -> Scores: ...

    def measure(self, predictions: Sequence[Prediction], split: Split) -> Scores:
        """The scores to report. Against a model's labels, they say what they are."""
        scores = self.score(predictions, split)
        if by_model := count_model_labelled(split.labels):
            return scores | {"model_labelled": by_model, "measures": AGREEMENT}
        return scores

    @abc.abstractmethod
    def error(self, scores: Scores) -> float:
        """The figure that picks the best model on validation. Lower is better."""

    @abc.abstractmethod
    def holds_up(
        self, answers: Sequence[Prediction], reference: Sequence[Prediction], split: Split, labelled: bool
    ) -> tuple[bool, str]:
        """Whether `answers` are nearly as good, and why. Unless `labelled`, `reference` made the labels."""

    @staticmethod
    @abc.abstractmethod
    def headline(scores: Scores) -> dict[str, float]:
        """The few figures that a study compares, with the main one under "score"."""

    @staticmethod
    @abc.abstractmethod
    def lines(title: str, scores: Scores) -> list[str]:
        """For the terminal."""

    @staticmethod
    @abc.abstractmethod
    def row(scores: Scores) -> Scored:
        """The columns of the papers' tables."""

    @abc.abstractmethod
    def overview(
        self, predictions: Sequence[Prediction], labels: Sequence[Labels]
    ) -> tuple[str, str, "Figure"]:
        """A title, a caption and a plot of a whole split."""

    @abc.abstractmethod
    def mistake(self, prediction: Prediction, labels: Labels) -> tuple[float, str]:
        """How wrong one answer is, as a size and in words."""

    def worst_cases(
        self, predictions: Sequence[Prediction], labels: Sequence[Labels], most: int
    ) -> dict[int, str]:
        """Each one's index and its mistake in words, worst first. A pair without a mistake is not listed."""
        mistakes = [self.mistake(*pair) for pair in zip(predictions, labels, strict=True)]
        order = sorted(range(len(mistakes)), key=lambda index: -mistakes[index][0])
        return {index: mistakes[index][1] for index in order[:most] if mistakes[index][0]}

    @classmethod
    def describe(cls, title: str, scores: Scores, partial: bool = False) -> str:
        caveats = [
            "This is a partial copy of the benchmark: do not compare it with published figures."
        ] * partial
        if by_model := scores.get("model_labelled"):
            title += f", {AGREEMENT}"
            caveats.append(
                f"{by_model} of these frames are model-labelled, so the teacher's mistakes count as right."
            )
        return "\n".join(cls.lines(title, scores) + [f"  {caveat}" for caveat in caveats])
