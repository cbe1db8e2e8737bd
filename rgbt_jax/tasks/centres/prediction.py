"""From the centre network's output to boxes, or to points, a density map and a count."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.models.centres import CentreNetwork
from rgbt_jax.structures import STRIDE, Prediction
from rgbt_jax.tasks.canvases import Size
from rgbt_jax.tasks.counting.prediction import DensityPredictor
from rgbt_jax.tasks.detection.prediction import BoxPredictor
from rgbt_jax.tasks.predictor import Answer


class CentreBoxPredictor(BoxPredictor):
    NETWORK: ClassVar[type] = CentreNetwork

    def postprocess(self, output: Any, zoom: Float[Array, " 2"]) -> Answer:
        return super().postprocess(output[0], zoom)


class PointPredictor(DensityPredictor):
    threshold: float = 0.3  # the score at which a point counts
    counts_points: bool = False  # or else it sums the density, as a dense crowd needs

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
        """Where points are counted, the density is one for each in its cell, and so zero for nobody."""
        if not self.counts_points:
            return answer
        cells, counted = (
            (answer["all_points"] / STRIDE).astype(np.int32),
            answer["all_scores"] >= self.threshold,
        )
        if isinstance(cells, np.ndarray):  # On the host the rest can go, which keeps the product small.
            cells, counted = cells[counted], counted[counted]
        rows, columns = (
            (counted[:, None] & (cells[:, axis, None] == np.arange(length))).astype(np.float32)
            for axis, length in zip((1, 0), answer["density"].shape, strict=True)
        )
        density = rows.T @ columns
        return answer | {"count": density.sum(), "density": density}

    def prediction(self, answer: Answer) -> Prediction:
        """Every point, by falling score. The first `found` reach the threshold."""
        scores = answer["all_scores"]
        return dataclasses.replace(
            super().prediction(answer),
            points=answer["all_points"][scores > 0],
            scores=scores[scores > 0],
            found=int((scores >= self.threshold).sum()),
        )

    def recounted(self, summed: Prediction) -> Prediction:
        """What it would have predicted, from the prediction of one that sums the density."""
        answer = {"density": summed.density, "all_points": summed.points, "all_scores": summed.scores}
        return self.prediction(self._counted(answer))
