"""ROI align as two small weight matrices, so that it and its gradient are matrix products."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from rgbt_jax.predictions import STRIDE

SAMPLES_PER_BIN = 2  # along each axis


def roi_align(
    features: Float[Array, "height width channels"], boxes: Float[Array, "boxes 4"], size: int
) -> Float[Array, "boxes size size channels"]:
    """Averages bilinear samples in each bin of each box. Boxes are in image pixels.

    A cell's value sits at its centre, and samples past the outermost centres take the edge's value.
    """
    height, width, _ = features.shape
    rows = _bin_weights(boxes[:, 1], boxes[:, 3], size, height).astype(features.dtype)
    columns = _bin_weights(boxes[:, 0], boxes[:, 2], size, width).astype(features.dtype)
    strips = jnp.einsum("nih,hwc->niwc", rows, features)
    # Batched over rows too, or XLA would first copy the strips into another order.
    return jnp.repeat(columns[:, None], size, axis=1) @ strips


def _bin_weights(
    start: Float[Array, " boxes"], stop: Float[Array, " boxes"], size: int, cells: int
) -> Float[Array, "boxes size cells"]:
    fractions = (jnp.arange(size * SAMPLES_PER_BIN) + 0.5) / (size * SAMPLES_PER_BIN)
    positions = (start[:, None] + (stop - start)[:, None] * fractions) / STRIDE
    return interpolation_weights(positions, cells).reshape(-1, size, SAMPLES_PER_BIN, cells).mean(2)


def interpolation_weights(positions: Float[Array, "*samples"], cells: int) -> Float[Array, "*samples cells"]:
    """What each cell gives to a linear sample at each position. Cell i covers [i, i + 1)."""
    distances = jnp.abs(jnp.clip(positions - 0.5, 0, cells - 1)[..., None] - jnp.arange(cells))
    return jnp.maximum(1 - distances, 0)
