"""The reference boxes of a region proposal network."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.predictions import STRIDE

ANCHORS_PER_CELL = 9


def grid_anchors(
    rows: int, columns: int, heights: Sequence[float], aspect: float
) -> Float[Array, "anchors 4"]:
    """A box of each height, `aspect` times as wide, centred on each cell. Ordered by row, column, height."""
    x, y = jnp.meshgrid(jnp.arange(columns), jnp.arange(rows))
    centres = (jnp.stack([x, y, x, y], -1) + 0.5) * STRIDE
    corners = jnp.array(heights)[:, None] * jnp.array([-aspect, -1, aspect, 1]) / 2
    return (centres[:, :, None] + corners).reshape(-1, 4)


def spaced_heights(shortest: float, tallest: float) -> tuple[float, ...]:
    return tuple(np.geomspace(shortest, tallest, ANCHORS_PER_CELL).round(1).tolist())


def fitted_anchors(sizes: Float[np.ndarray, "people 2"]) -> tuple[tuple[float, ...], float]:
    """Heights and an aspect for people of these widths and heights. A few odd boxes do not move them."""
    shortest, tallest = np.percentile(sizes[:, 1], [3, 97])
    # Wider than the data, for scale augmentation and for new scenes.
    return spaced_heights(shortest / 1.1, tallest * 1.3), round(
        float(np.median(sizes[:, 0] / sizes[:, 1])), 3
    )
