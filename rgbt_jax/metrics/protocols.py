"""Who counts in each detection benchmark, and the scores that it reports."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from rgbt_jax.examples import Labels
from rgbt_jax.metrics.average_precision import average_precision
from rgbt_jax.metrics.miss_rate import Bounds, Curve, miss_rate_curve
from rgbt_jax.predictions import Prediction


@dataclasses.dataclass(frozen=True)
class ScoringProtocol:
    bounds: Bounds
    subsets: Mapping[str, Bounds] = dataclasses.field(default_factory=dict)

    def curves(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> dict[str, Curve]:
        """The miss rate curves of all frames, of those by day and of those by night."""
        curves = {"all": miss_rate_curve(predictions, labels, self.bounds)}
        for lighting in ("day", "night"):
            frames = [i for i, frame in enumerate(labels) if frame.lighting == lighting]
            curves[lighting] = miss_rate_curve(
                [predictions[i] for i in frames], [labels[i] for i in frames], self.bounds
            )
        return curves

    def score(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> dict[str, Any]:
        """Miss rates in percent and AP from 0 to 1. A figure is None where nobody counts."""
        curves = self.curves(predictions, labels)
        scores: dict[str, Any] = {
            "miss_rate": {name: curve.log_average() for name, curve in curves.items()},
            **average_precision(predictions, labels, self.bounds),
        }
        if self.subsets:
            scores["miss_rate_subsets"] = {
                name: miss_rate_curve(predictions, labels, bounds).log_average()
                for name, bounds in self.subsets.items()
            }
        return {**scores, "frames": len(labels), "people": curves["all"].people, "bounds": str(self.bounds)}


_KAIST_AREA = (5, 5, 635, 507)
BENCHMARKS = {
    "kaist": ScoringProtocol(
        Bounds(55, occlusions=(0, 1), area=_KAIST_AREA),
        {
            "near": Bounds(115, occlusions=(0,), area=_KAIST_AREA),
            "medium": Bounds(45, 115, occlusions=(0,), area=_KAIST_AREA),
            "far": Bounds(1, 45, occlusions=(0,), area=_KAIST_AREA),
            "no_occlusion": Bounds(1, occlusions=(0,), area=_KAIST_AREA),
            "partial_occlusion": Bounds(1, occlusions=(1,), area=_KAIST_AREA),
            "heavy_occlusion": Bounds(1, occlusions=(2,), area=_KAIST_AREA),
        },
    ),
    "cvc14": ScoringProtocol(Bounds(55, area=(5, 5, 635, 466))),
}
