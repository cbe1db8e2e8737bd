"""The losses of a centre heatmap and of its boxes, each summed over one image."""

import einops
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rgbt_jax.structures import Scalar

Map = Float[Array, "rows columns"]


def heatmap_losses(logits: Map, heat: Map) -> Map:
    """The focal loss of Law and Deng (2018), which spares the cells near a centre."""
    chance = jax.nn.sigmoid(logits)
    missed = -jax.nn.log_sigmoid(logits) * (1 - chance) ** 2
    invented = -jax.nn.log_sigmoid(-logits) * chance**2 * (1 - heat) ** 4
    return jnp.where(heat >= 1, missed, invented)


def giou_losses(boxes: Float[Array, "*boxes 4"], wanted: Float[Array, "*boxes 4"]) -> Float[Array, "*boxes"]:
    """One less the generalised IoU (Rezatofighi et al., 2019). `boxes` must have an area."""

    def area(first: Array, last: Array) -> Array:
        return jnp.maximum(last[..., 0] - first[..., 0], 0) * jnp.maximum(last[..., 1] - first[..., 1], 0)

    low, high = jnp.minimum(boxes, wanted), jnp.maximum(boxes, wanted)
    shared, hull = area(high[..., :2], low[..., 2:]), area(low[..., :2], high[..., 2:])
    union = area(boxes[..., :2], boxes[..., 2:]) + area(wanted[..., :2], wanted[..., 2:]) - shared
    return 2 - shared / (union + 1e-6) - union / (hull + 1e-6)


def poisson_loss(log_density: Map, target: Map) -> Scalar:
    """The deviance. Its best answer is the expected count of each cell, so the sum is not biased."""
    return (
        jnp.exp(log_density) - target + jax.scipy.special.xlogy(target, target) - target * log_density
    ).sum()


def region_count_loss(log_density: Map, target: Map) -> Scalar:
    """The people wrong in each square of 2x2 cells, and in the whole. A crowd's total drifts without it."""
    errors = jnp.exp(log_density) - target
    return (jnp.abs(einops.reduce(errors, "(h 2) (w 2) -> h w", "sum")).sum() + jnp.abs(errors.sum())) / 2
