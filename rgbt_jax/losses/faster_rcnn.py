"""Faster R-CNN's two losses, which the RPNs and the head share."""

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from rgbt_jax.ops.matching import Sample
from rgbt_jax.structures import Scalar


def classification_loss(logits: Float[Array, "batch samples"], sample: Sample) -> Scalar:
    """Cross entropy of person against background."""
    losses = optax.sigmoid_binary_cross_entropy(logits, sample.positive.astype(logits.dtype))
    return _mean_per_sample(jnp.where(sample.valid, losses, 0), sample)


def box_loss(
    deltas: Float[Array, "batch samples 4"],
    targets: Float[Array, "batch samples 4"],
    sample: Sample,
    beta: float,
) -> Scalar:
    """Smooth L1 on the positives, quadratic below `beta`."""
    errors = jnp.where(sample.positive[..., None], deltas - targets, 0)
    return _mean_per_sample(optax.huber_loss(errors, delta=beta).sum(-1) / beta, sample)


def _mean_per_sample(losses: Float[Array, "batch samples"], sample: Sample) -> Scalar:
    """Image by image, so that the result does not depend on how a batch is shared between devices."""
    return (losses.sum(1) / jnp.maximum(sample.valid.sum(1), 1)).mean()
