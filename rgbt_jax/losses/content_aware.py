"""The content-aware loss (Lee et al., eq. 2)."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from rgbt_jax.structures import BATCH_AXIS, Scalar


def content_aware_loss(
    embeddings: Float[Array, "rois dim"],
    foreground: Bool[Array, " rois"],
    background: Bool[Array, " rois"],
    margin: float,
) -> Scalar:
    """Draws each class to its mean over all devices, and the means apart. Zero if a class is absent."""
    members = jnp.stack([background, foreground]).astype(embeddings.dtype)
    counts, sums = lax.psum((members.sum(1), members @ embeddings), BATCH_AXIS)
    means = sums / jnp.maximum(counts, 1)[:, None]
    spread = lax.psum((members * _norm(embeddings - means[:, None])).sum(), BATCH_AXIS)  # d_bg + d_fg
    return jnp.where(counts.all(), jnp.maximum(spread - _norm(means[0] - means[1]) + margin, 0), 0)


def _norm(x: Float[Array, "*vectors dim"]) -> Float[Array, "*vectors"]:
    # A class of one sits on its mean, where the square root's gradient is infinite.
    return jnp.sqrt(jnp.maximum(jnp.square(x).sum(-1), 1e-12))
