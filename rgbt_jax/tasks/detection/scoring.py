"""A detector's scores: the miss rate and average precision, by a benchmark's rules or by our own."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.examples import Labels, Split
from rgbt_jax.metrics.miss_rate import Bounds, miss_rate_curve, ranked
from rgbt_jax.metrics.protocols import BENCHMARKS, ScoringProtocol
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.scoring import Scored, Scores, Scoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEY = (
    "  Miss rate: the share of people not found, at 0.01 to 1 false boxes a frame. Lower is better.",
    "  AP50: how well the boxes match the people, from 0 to 1. AP asks for tighter boxes.",
)
MISS_RATE_COLUMNS = ("MR all (%)", "MR day (%)", "MR night (%)")


@dataclasses.dataclass(frozen=True)
class BoxScoring(Scoring):
    min_height: float = 0.0  # of the people who are scored under our own rules

    MISTAKES_KEY = "Labels are green, ignore regions white, and the detections that count yellow."

    @property
    def _rules(self) -> ScoringProtocol:
        return BENCHMARKS.get(self.protocol, ScoringProtocol(Bounds(self.min_height)))

    def for_dataset(self, dataset: Dataset) -> Self:
        return dataclasses.replace(self, protocol=dataset.name if dataset.name in BENCHMARKS else "own")

    def score(self, predictions: Sequence[Prediction], split: Split) -> Scores:
        return self._rules.score(predictions, split.labels)

    def error(self, scores: Scores) -> float:
        """A benchmark's miss rate. Elsewhere AP, which is steadier where there are few frames."""
        if not scores["people"]:
            logging.getLogger(__name__).warning(
                "Nobody counts in the validation frames (%s), so the latest model is kept.", scores["bounds"]
            )
            return 0.0
        if self.protocol in BENCHMARKS:
            return scores["miss_rate"]["all"]
        return 1 - (scores["ap50"] + scores["ap"]) / 2

    def holds_up(
        self, answers: Sequence[Prediction], reference: Sequence[Prediction], split: Split, labelled: bool
    ) -> tuple[bool, str]:
        after, before = (self.score(found, split)["ap50"] or 0 for found in (answers, reference))
        # AP sees only the scores' order, and not whether they still reach the threshold.
        new, old = (sum(each.count for each in found) for found in (answers, reference))
        words = (
            f"AP50 goes from {before:.3f} to {after:.3f}, and may fall by 0.01; "
            f"the people found go from {old} to {new}, and may change by 5%"
        )
        return before - after <= 0.01 and abs(new - old) <= 0.05 * old, words

    @staticmethod
    def headline(scores: Scores) -> dict[str, float]:
        return {"score": scores["ap50"]}

    @staticmethod
    def lines(title: str, scores: Scores) -> list[str]:
        miss_rates = scores["miss_rate"] | scores.get("miss_rate_subsets", {})
        rows = {f"Miss rate (%), {name.replace('_', ' ')}": value for name, value in miss_rates.items()}
        rows |= {"AP50": scores["ap50"], "AP": scores["ap"]}
        lines = [f"  {name:<34}{'-' if value is None else f'{value:.4f}':>9}" for name, value in rows.items()]
        return [
            f"{title}: {scores['frames']} frames, {scores['people']} people ({scores['bounds']})",
            *lines,
            *_KEY,
        ]

    @staticmethod
    def row(scores: Scores) -> Scored:
        miss_rates = (_number(scores["miss_rate"][lighting]) for lighting in ("all", "day", "night"))
        precisions = {name.upper(): _number(scores[name]) for name in ("ap50", "ap")}
        figures = dict(zip(MISS_RATE_COLUMNS, miss_rates, strict=True)) | precisions
        return Scored(figures, f"people of {scores['bounds']}")

    def overview(
        self, predictions: Sequence[Prediction], labels: Sequence[Labels]
    ) -> tuple[str, str, "Figure"]:
        from rgbt_jax.drawing.curves import plot_miss_rate  # Matplotlib is slow to import.

        figure = plot_miss_rate(self._rules.curves(predictions, labels))
        return "Miss rate", "The log-average covers the shaded range.", figure

    def mistake(self, prediction: Prediction, labels: Labels) -> tuple[float, str]:
        boxes, scores = (rows[: int(prediction.count)] for rows in ranked(prediction))
        curve = miss_rate_curve([Prediction(0, boxes=boxes, scores=scores)], [labels], self._rules.bounds)
        found, false = (int(total.max(initial=0)) for total in (curve.true_positives, curve.false_positives))
        missed = curve.people - found
        return missed + false, f"{missed} of {curve.people} missed, {false} false"


def _number(value: float | None) -> float | None:
    return None if value is None else float(value)
