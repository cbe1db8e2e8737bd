"""The two counting losses and the density target, each for one image."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy.spatial import KDTree

from rgbt_jax.predictions import STRIDE
from rgbt_jax.structures import Points, Scalar

_NEIGHBOURS = 3
_SIGMA_PER_DISTANCE = 0.3


def adaptive_sigmas(
    xy: Float[np.ndarray, "people 2"], bounds: tuple[float, float]
) -> Float[np.ndarray, " people"]:
    """0.3 of the mean distance to the nearest neighbours, of which up to three count (Zhang et al., 2016)."""
    if len(xy) < 2:
        return np.full(len(xy), bounds[1], np.float32)
    distances, _ = KDTree(xy).query(xy, k=min(_NEIGHBOURS + 1, len(xy)))
    return np.clip(_SIGMA_PER_DISTANCE * distances[:, 1:].mean(axis=1), *bounds).astype(np.float32)


def density_target(
    points: Points, sigmas: Float[Array, " points"], valid: Bool[Array, "height width"]
) -> Float[Array, "rows columns"]:
    """Each person's Gaussian, integrated over the cells and scaled to sum to one inside the image."""
    sigmas = jnp.where(points.valid, sigmas, 1)[:, None]

    def shares(
        centres: Float[Array, " points"], inside: Bool[Array, " length"]
    ) -> Float[Array, "points cells"]:
        extent = inside.sum()
        edges = jnp.minimum(jnp.arange(0, len(inside) + 1, STRIDE), extent)
        below = jax.scipy.special.ndtr((edges - jnp.clip(centres, 0, extent)[:, None]) / sigmas)
        return jnp.diff(below) / (below[:, -1:] - below[:, :1])

    rows, columns = shares(points.xy[:, 1], valid[:, 0]), shares(points.xy[:, 0], valid[0])
    return jnp.einsum("p,pr,pc->rc", points.valid.astype(rows.dtype), rows, columns, precision="highest")


def squared_error(density: Float[Array, "rows columns"], target: Float[Array, "rows columns"]) -> Scalar:
    return jnp.sum((density - target) ** 2)


def bayesian_loss(
    density: Float[Array, "rows columns"], points: Points, sigma: float, background_distance: float
) -> Scalar:
    """Every person should expect a count of one, and the background none (Ma et al., 2019)."""
    y, x = (jnp.indices(density.shape).reshape(2, -1) + 0.5) * STRIDE
    squared = (points.xy[:, :1] - x) ** 2 + (points.xy[:, 1:] - y) ** 2
    squared = jnp.where(points.valid[:, None], squared, jnp.inf)
    nearest = jnp.where(points.valid.any(), jnp.sqrt(squared.min(axis=0)), 0)
    squared = jnp.vstack([squared, (background_distance - nearest) ** 2])
    posterior = jax.nn.softmax(-squared / (2 * sigma**2), axis=0)
    expected = jnp.dot(posterior, density.ravel(), precision="highest")
    return jnp.abs(jnp.append(points.valid, False) - expected).sum()
