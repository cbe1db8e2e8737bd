"""From a counter's output to a density map and a count."""

from collections.abc import Mapping
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.models.counter import Counter, Density
from rgbt_jax.predictions import STRIDE, Prediction
from rgbt_jax.tasks.answers import resized_density
from rgbt_jax.tasks.canvases import Size
from rgbt_jax.tasks.predictor import Answer, Predictor

_TOLERANCE = 0.001  # between runtimes, as a share of the count


class DensityPredictor(Predictor):
    """Any predictor whose answer has a density."""

    OUTPUTS: ClassVar[Mapping[str, str]] = {
        "count": "The number of people: the sum of density.",
        "density": f"The people in each cell of {STRIDE}x{STRIDE} pixels, from the top left.",
    }

    def fitted(self, answer: Answer, size: Size) -> Answer:
        height, width = working = self.working_size(size)
        density = answer["density"][: -(-height // STRIDE), : -(-width // STRIDE)]
        density = resized_density(density, working, size)
        return {"count": density.sum(), "density": density}

    def compare(self, exported: Answer, expected: Prediction) -> tuple[bool, str]:
        """Cell by cell, so that errors cannot cancel."""
        ours, theirs = exported["density"], np.asarray(expected.density)
        error = self._difference(ours, theirs) + abs(exported["count"] - ours.sum())
        share = error / max(np.abs(theirs).sum(), 0.1)
        return share <= _TOLERANCE, f"the densities differ by {share:.5%} of the count"

    def _difference(self, ours: np.ndarray, theirs: np.ndarray) -> float:
        return np.abs(ours - theirs).sum()


class CountPredictor(DensityPredictor):
    floor: float = 0.0  # cells that hold fewer people than this count as empty

    NETWORK: ClassVar[type] = Counter

    def postprocess(self, output: Density, zoom: Float[Array, " 2"]) -> Answer:
        # Without a floor, a linear output's negative cells stay: they cancel its positive noise.
        return {"density": jnp.where((self.floor > 0) & (output < self.floor), 0, output)}

    def _difference(self, ours: np.ndarray, theirs: np.ndarray) -> float:
        # Rounding can put a cell at the floor on either side of it.
        at_floor = np.isclose(np.maximum(ours, theirs), self.floor, rtol=_TOLERANCE, atol=0)
        return np.abs(ours - theirs)[~at_floor].sum()
