"""A counter's scores, with the precision and recall of its points."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from rgbt_jax.examples import Split
from rgbt_jax.metrics.localisation import precision_and_recall
from rgbt_jax.structures import Prediction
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
    def lines(title: str, scores: Scores) -> list[str]:
        points = (
            f"{f'{title}, points':<33}precision {scores['precision']:.3f}   recall {scores['recall']:.3f}"
        )
        return [*CountScoring.lines(title, scores), points]
