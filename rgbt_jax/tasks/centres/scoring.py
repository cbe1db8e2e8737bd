"""A counter's scores, with the precision and recall of its points."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from rgbt_jax.examples import Split
from rgbt_jax.metrics.localisation import precision_and_recall
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.counting.scoring import CountScoring
from rgbt_jax.tasks.scoring import Scores


@dataclasses.dataclass(frozen=True)
class PointScoring(CountScoring):
    reach: float = 0.05  # of a right point from its person, as a share of the frame's short side

    def score(self, predictions: Sequence[Prediction], split: Split) -> Scores:
        points = [np.asarray(prediction.points)[: prediction.found] for prediction in predictions]
        precision, recall = precision_and_recall(points, split.labels, self.reach)
        return super().score(predictions, split) | {"precision": precision, "recall": recall}

    @staticmethod
    def headline(scores: Scores) -> dict[str, float]:
        return CountScoring.headline(scores) | {name: scores[name] for name in ("precision", "recall")}

    @staticmethod
    def lines(title: str, scores: Scores) -> list[str]:
        points = (
            f"  Of the points, {scores['precision']:.1%} are on a person (precision), and they find "
            f"{scores['recall']:.1%} of the people (recall)."
        )
        return [*CountScoring.lines(title, scores), points]
