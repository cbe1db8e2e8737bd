"""A model's answer on the host. It imports no JAX, so that an exported file can do without."""

import dataclasses

import numpy as np
from jaxtyping import Float

# Pixels along each side of one cell of a density map or of the detector's feature map.
STRIDE = 8


@dataclasses.dataclass(frozen=True)
class Prediction:
    """One image's answer, on the host and without padding, in the pixels of its RGB image.

    A density cell holds the people in STRIDE x STRIDE pixels, or in what the image leaves of them.
    """

    count: float
    density: Float[np.ndarray, "rows columns"] | None = None
    boxes: Float[np.ndarray, "detections 4"] | None = None
    scores: Float[np.ndarray, " detections"] | None = None  # of the boxes, or of the points
    points: Float[np.ndarray, "detections 2"] | None = None
    found: int = 0  # how many of the points are people
