"""The classification and box losses that the RPNs and the head share."""

import jax.numpy as jnp
import optax
from jax import lax
from jaxtyping import Array, Float

from rgbt_jax.ops.matching import Matches
from rgbt_jax.structures import BATCH_AXIS, Scalar

Logits = Float[Array, "batch candidates"]
Errors = Float[Array, "batch candidates 4"]  # predicted deltas less their targets


def sampled_losses(logits: Logits, errors: Errors, matches: Matches, beta: float) -> tuple[Scalar, Scalar]:
    """Faster R-CNN's cross entropy and smooth L1, each divided by the size of its image's sample."""
    entropy = optax.sigmoid_binary_cross_entropy(logits, matches.positive.astype(logits.dtype))
    weights = matches.valid / jnp.maximum(matches.valid.sum(1, keepdims=True), 1) / len(logits)
    return (weights * entropy).sum(), (weights * _smooth_l1(errors, matches, beta)).sum()


def dense_losses(logits: Logits, errors: Errors, matches: Matches, beta: float) -> tuple[Scalar, Scalar]:
    """RetinaNet's focal loss and smooth L1 over every candidate, divided by the whole batch's positives."""
    focal = optax.sigmoid_focal_loss(logits, matches.positive.astype(logits.dtype), alpha=0.25, gamma=2)
    weights = (
        matches.valid
        * lax.axis_size(BATCH_AXIS)
        / jnp.maximum(lax.psum(matches.positive.sum(), BATCH_AXIS), 1)
    )
    return (weights * focal).sum(), (weights * _smooth_l1(errors, matches, beta)).sum()


def _smooth_l1(errors: Errors, matches: Matches, beta: float) -> Float[Array, "batch candidates"]:
    """On the positives only. Quadratic below `beta`."""
    return optax.huber_loss(jnp.where(matches.positive[..., None], errors, 0), delta=beta).sum(-1) / beta
