"""From the centre network's output to boxes, or to points, a density map and a count."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Float

from rgbt_jax.models.centres import CentreNetwork
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.answers import Answer, with_points
from rgbt_jax.tasks.canvases import Size
from rgbt_jax.tasks.counting.prediction import DensityPredictor
from rgbt_jax.tasks.detection.prediction import BoxPredictor


class CentreBoxPredictor(BoxPredictor):
    NETWORK: ClassVar[type] = CentreNetwork

    def postprocess(self, output: Any, zoom: Float[Array, " 2"]) -> Answer:
        return super().postprocess(output[0], zoom)


class PointPredictor(DensityPredictor):
    threshold: float = 0.3  # the score at which a point counts
    point_share: float = 0.0  # of the count. The rest is the sum of the density, which a dense crowd needs.

    NETWORK: ClassVar[type] = CentreNetwork
    OUTPUTS: ClassVar[Mapping[str, str]] = {
        **DensityPredictor.OUTPUTS,
        "all_points": "(x, y) in the pixels of rgb, best first, and filled up to a fixed length with zeros.",
        "all_scores": "From 0 to 1, for each of all_points. Those that reach the threshold are people.",
    }

    def postprocess(self, output: Any, zoom: Float[Array, " 2"]) -> Answer:
        found, density = output
        centres = (found.boxes[..., :2] + found.boxes[..., 2:]) / 2 * zoom
        return {
            "density": density,
            "all_points": jnp.where(found.valid[..., None], centres, 0),
            "all_scores": jnp.where(found.valid, found.scores, 0),
        }

    def fitted(self, answer: Answer, size: Size) -> Answer:
        return self._counted(answer | super().fitted(answer, size))

    def _counted(self, answer: Answer) -> Answer:
        density = with_points(
            (1 - self.point_share) * answer["density"], answer, self.threshold, self.point_share
        )
        return answer | {"count": density.sum(), "density": density}

    def recounted(self, summed: Prediction) -> Prediction:
        """What it would have predicted, from the prediction of one that sums the density."""
        answer = {"density": summed.density, "all_points": summed.points, "all_scores": summed.scores}
        return self.prediction(self._counted(answer))
