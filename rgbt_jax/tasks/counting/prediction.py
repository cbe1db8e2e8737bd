"""From a counter's output to a density map and a count."""

from collections.abc import Mapping
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.models.counter import Counter, Density
from rgbt_jax.structures import STRIDE, Prediction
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
        if working != size:
            # Not `@`: NumPy's would start threads that go on spinning while the network runs.
            einsum = density.__array_namespace__().einsum
            density = einsum("ir,rc->ic", _shares(height, size[0]), density)
            density = einsum("ic,jc->ij", density, _shares(width, size[1]))
        return {"count": density.sum(), "density": density}

    def prediction(self, answer: Answer) -> Prediction:
        return Prediction(float(answer["density"].sum(dtype=np.float64)), answer["density"])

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


def _shares(before: int, after: int) -> Float[np.ndarray, "new_cells old_cells"]:
    """How much of each cell lies in each new one, when a side of `before` pixels is scaled to `after`."""
    old, new = (np.append(np.arange(0, side, STRIDE), side) / side for side in (before, after))
    return np.diff(np.clip((new[:, None] - old[:-1]) / np.diff(old), 0, 1), axis=0).astype(np.float32)
