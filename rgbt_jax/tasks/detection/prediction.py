"""From a detector's output to boxes in the caller's pixels."""

from collections.abc import Mapping
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.models.detector import Detector
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Detections
from rgbt_jax.tasks.predictor import Answer, Predictor

# Between runtimes.
_BOX_TOLERANCE, _SCORE_TOLERANCE = 0.5, 0.01
# So that a pair with nobody in it still tests another runtime.
_FEWEST_COMPARED = 3


class BoxPredictor(Predictor):
    threshold: float = 0.5  # the score at which a detection counts

    NETWORK: ClassVar[type] = Detector
    OUTPUTS: ClassVar[Mapping[str, str]] = {
        "count": "The number of boxes.",
        "boxes": "(x1, y1, x2, y2) in the pixels of rgb, for scores that reach the threshold, best first.",
        "scores": "From 0 to 1, for each of boxes.",
        "all_boxes": "As boxes, but whatever their score, and filled up to a fixed length with zeros.",
        "all_scores": "For each of all_boxes.",
    }
    COUNTED_ROWS: ClassVar[Mapping[str, str]] = {"boxes": "all_boxes", "scores": "all_scores"}

    def postprocess(self, output: Detections, zoom: Float[Array, " 2"]) -> Answer:
        return {
            "count": (output.valid & (output.scores >= self.threshold)).sum(-1),
            "all_boxes": jnp.where(output.valid[..., None], output.boxes * jnp.tile(zoom, 2), 0),
            "all_scores": jnp.where(output.valid, output.scores, 0),
        }

    def compare(self, exported: Answer, expected: Prediction) -> tuple[bool, str]:
        """Each of our boxes against the nearest of theirs, since equal scores can change places."""
        compared = max(int(expected.count), _FEWEST_COMPARED)
        boxes, scores = np.asarray(expected.boxes)[:compared], np.asarray(expected.scores)
        distances = np.abs(boxes[:, None] - exported["all_boxes"]).max(axis=2)
        pixels = distances.min(axis=1).max(initial=0)
        score = np.abs(scores[:compared] - exported["all_scores"][distances.argmin(axis=1)]).max(initial=0)
        most, fewest = ((scores >= self.threshold + side * _SCORE_TOLERANCE).sum() for side in (-1, 1))
        agrees = (
            pixels <= _BOX_TOLERANCE and score <= _SCORE_TOLERANCE and fewest <= exported["count"] <= most
        )
        return agrees, (
            f"the file counts {exported['count']}, and the best {len(boxes)} boxes differ by up to "
            f"{pixels:.4f} px and {score:.5f} in score"
        )
