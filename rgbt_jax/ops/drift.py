"""Finds and undoes a small slip of the second camera against the first, in each frame by itself.

Only a detector with `undo_drift` uses it: `cameras/drift.py` does better, from many frames.
It correlates the directions of edges, since brightness means little across cameras.
"""

import einops
import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Real

from rgbt_jax.structures import Pair

Image = Real[Array, "height width 3"]
Mask = Bool[Array, "height width"]

# The search runs at half size, up to this many of its pixels each way.
_REACH = 10
_NEIGHBOURHOOD = 15
# Aligned cameras differ by a few pixels from frame to frame. So much, on either axis, is left alone.
_TOLERATED_PIXELS = 4.5
_LEAST_GAIN = 1.7  # over the correlation with no shift
# A correlation times the image's side. Unrelated street scenes reach 18.
_LEAST_EVIDENCE = 25


def without_drift(pair: Pair) -> Pair:
    return pair.replace(aux=jax.vmap(_moved_back)(pair.aux, pair.valid, drifts(pair)))


def drifts(pair: Pair) -> Int[Array, "batch 2"]:
    """How far down and right the second image lies. Zero unless that is clear, and more than is usual."""
    return jax.vmap(_drift)(pair.rgb, pair.aux, pair.valid)


def _drift(rgb: Image, aux: Image, valid: Mask) -> Int[Array, "2"]:
    # The root brings out the edges of a night scene.
    scores = _correlations(_edges(jnp.sqrt(jnp.maximum(rgb.astype(float), 0)), valid), _edges(aux, valid))
    best = scores.max()
    # The centre of the peak's top is finer than the grid.
    weights = jnp.maximum(scores - 0.8 * best, 0)
    offsets = 2.0 * jnp.arange(-_REACH, _REACH + 1)
    drift = jnp.stack([weights.sum(1) @ offsets, weights.sum(0) @ offsets]) / (weights.sum() + 1e-12)
    clear = (best * jnp.sqrt(valid.sum()) > _LEAST_EVIDENCE) & (best > _LEAST_GAIN * scores[_REACH, _REACH])
    within_reach = scores[1:-1, 1:-1].max() >= best
    moves = clear & within_reach & (abs(drift) > _TOLERATED_PIXELS)
    return jnp.where(moves, jnp.floor(drift + 0.5), 0).astype(jnp.int32)


def _edges(image: Image, valid: Mask) -> Float[Array, "2 rows columns"]:
    """Edge directions with their angles doubled, so that light-to-dark equals dark-to-light. Of norm 1."""
    grey = einops.reduce(image.astype(float), "(h 2) (w 2) c -> h w", "mean")
    steps_right, steps_down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    right = steps_right[:-2] + 2 * steps_right[1:-1] + steps_right[2:]
    down = steps_down[:, :-2] + 2 * steps_down[:, 1:-1] + steps_down[:, 2:]
    inside = valid[5::2, 5::2]  # The last pixel that each gradient reads.
    squared = jnp.where(inside, right**2 + down**2, 0)
    # Clear edges all count the same, and noise counts little.
    noise = 2 * jnp.sqrt(squared).sum() / jnp.maximum(inside.sum(), 1)
    edges = jnp.where(inside, jnp.stack([right**2 - down**2, 2 * right * down]), 0) / (
        squared + noise**2 + 1e-3
    )
    # Otherwise a street's many uprights match at every shift.
    around = edges[..., None]
    for window in ((_NEIGHBOURHOOD, 1), (1, _NEIGHBOURHOOD)):
        around = nn.avg_pool(around, window, padding="SAME")
    edges = jnp.where(inside, edges - around[..., 0], 0)
    return edges * lax.rsqrt((edges**2).sum() + 1e-6)


def _correlations(
    fixed: Float[Array, "2 rows columns"], moving: Float[Array, "2 rows columns"]
) -> Float[Array, "downs rights"]:
    _, rows, columns = fixed.shape
    moving, span = jnp.pad(moving, ((0, 0), (_REACH, _REACH), (_REACH, _REACH))), 2 * _REACH + 1

    def along_row(top: Array) -> Array:
        band = lax.dynamic_slice_in_dim(moving, top, rows, 1)
        return jnp.stack([(fixed * band[..., left : left + columns]).sum() for left in range(span)])

    return lax.map(along_row, jnp.arange(span))


def _moved_back(aux: Image, valid: Mask, drift: Int[Array, "2"]) -> Image:
    """The frame's last pixels fill the gap."""
    rows, columns = (
        jnp.clip(jnp.arange(len(inside)) + by, 0, inside.sum() - 1)
        for inside, by in ((valid[:, 0], drift[0]), (valid[0], drift[1]))
    )
    return aux[rows][:, columns]
