"""A counter's scores: GAME and RMSE, also as each benchmark's own script computes them."""

import dataclasses
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

import numpy as np

from rgbt_jax.cameras.levels import HOLE_DISTANCE
from rgbt_jax.datasets.benchmarks.shanghaitech_rgbd import FARTHEST_DEPTH
from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.examples import Labels, Split
from rgbt_jax.metrics.game import (
    RegionErrors,
    best_constant_error,
    errors_as_rgbt_cc,
    errors_as_shanghaitech_rgbd,
    errors_by_area,
    game_and_rmse,
)
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.scoring import Scored, Scores, Scoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COUNTING_COLUMNS = ("GAME(0)", "GAME(1)", "GAME(2)", "GAME(3)", "RMSE")
_KEY = "  The first figure is GAME(0). GAME(1..3) also count people in the wrong part of the frame."


@dataclasses.dataclass(frozen=True)
class CountScoring(Scoring):
    MISTAKES_KEY = "Labelled people are white dots, over the predicted density."

    def for_dataset(self, dataset: Dataset) -> Self:
        # ShanghaiTechRGBD's script reads the depth, which another model's cameras would have rescaled.
        has_depth = dataset.name == "shanghaitech_rgbd" and dataset.cameras.high == FARTHEST_DEPTH
        published = dataset.name == "rgbt_cc" or has_depth
        return dataclasses.replace(self, protocol=dataset.name if published else "own")

    def score(self, predictions: Sequence[Prediction], split: Split) -> Scores:
        densities, labels = [np.asarray(prediction.density) for prediction in predictions], split.labels

        def as_published(index: int) -> RegionErrors:
            if self.protocol == "rgbt_cc":
                return errors_as_rgbt_cc(densities[index], labels[index])
            depth = split[index].aux[..., 0] * (HOLE_DISTANCE / 255)
            return errors_as_shanghaitech_rgbd(densities[index], labels[index], depth)

        errors = [errors_by_area(*image) for image in zip(densities, labels, strict=True)]
        scores = game_and_rmse(errors, labels) | {"best_constant": best_constant_error(labels)}
        if self.protocol != "own":
            with ThreadPoolExecutor() as readers:
                errors = list(readers.map(as_published, range(len(split))))
            scores["published_protocol"] = game_and_rmse(errors, labels)
        return scores

    def error(self, scores: Scores) -> float:
        return scores["game"][0]

    def holds_up(
        self, answers: Sequence[Prediction], reference: Sequence[Prediction], split: Split, labelled: bool
    ) -> tuple[bool, str]:
        new, old = (np.array([each.count for each in found]) for found in (answers, reference))
        if not labelled:
            change = np.abs(new - old).sum() / old.sum()
            return bool(change <= 0.05), f"the counts change by {change:.1%}, and may by 5%"
        people = [len(labels.points) for labels in split.labels]
        after, before = (np.abs(counts - people).mean() for counts in (new, old))
        words = f"the people wrong per frame go from {before:.3f} to {after:.3f}, and may rise by 5%"
        return bool(after <= 1.05 * before), words

    @staticmethod
    def headline(scores: Scores) -> dict[str, float]:
        return {"score": scores["game"][0], "game3": scores["game"][3], "constant": scores["best_constant"]}

    @staticmethod
    def lines(title: str, scores: Scores) -> list[str]:
        def line(name: str, part: Scores) -> str:
            finer = " ".join(f"{value:.3f}" for value in part["game"][1:])
            wrong = f"{part['game'][0]:8.3f} people wrong per frame"
            return f"{name:<24}{wrong}   GAME(1..3) {finer}   RMSE {part['rmse']:.3f}"

        def with_parts(name: str, whole: Scores) -> Iterator[str]:
            yield line(name, whole)
            for key, part in whole.items():
                if isinstance(part, dict):
                    yield from with_parts(f"{name}, {key.replace('_', ' ')}", part)

        lines = [*with_parts(title, scores), _KEY]
        if constant := scores.get("best_constant"):
            lines.append(f"  The best constant answer would have {constant:.3f} people wrong per frame.")
            if scores["game"][0] >= constant:
                lines.append(
                    "  On these frames the model counts no better than always giving that one answer."
                )
        return lines

    @staticmethod
    def row(scores: Scores) -> Scored:
        """By the benchmark's own script, where the run has scored by it."""
        rules = "by the published protocol" if "published_protocol" in scores else "against labelled points"
        constant = scores.get("best_constant")
        baseline = "" if constant is None else f"The best constant answer has a GAME(0) of {constant:.2f}."
        scores = scores.get("published_protocol", scores)
        values = map(float, [*scores["game"], scores["rmse"]])
        return Scored(dict(zip(COUNTING_COLUMNS, values, strict=True)), rules, baseline)

    def overview(
        self, predictions: Sequence[Prediction], labels: Sequence[Labels]
    ) -> tuple[str, str, "Figure"]:
        from rgbt_jax.drawing.curves import plot_counts  # Matplotlib is slow to import.

        figure = plot_counts([len(pair.points) for pair in labels], [found.count for found in predictions])
        return "Predicted against true counts", "Each pair is a dot.", figure

    def mistake(self, prediction: Prediction, labels: Labels) -> tuple[float, str]:
        people = len(labels.points)
        return abs(prediction.count - people), f"counted {prediction.count:.1f}, labelled {people}"
