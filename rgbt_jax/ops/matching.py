"""Matching one image's boxes to labels and to the other camera's, and drawing samples of a fixed size."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rgbt_jax.ops.boxes import covered_share, iou
from rgbt_jax.structures import Boxes, Detections

# A box with this share of its area in an ignore region is not background. The miss rate has the same rule.
IGNORED_SHARE = 0.5


@dataclasses.dataclass(frozen=True)
class Sampling:
    size: int
    positive_share: float  # at most; negatives fill the rest
    positive_iou: float  # at or above
    negative_iou: float  # below


class Sample(struct.PyTreeNode):
    """Candidates chosen for a loss. Those that are valid and not positive are background."""

    index: Int[Array, "*batch samples"]
    person: Float[Array, "*batch samples 4"]  # the matched label, where positive
    positive: Bool[Array, "*batch samples"]
    valid: Bool[Array, "*batch samples"]


class RoiPairs(struct.PyTreeNode):
    """Where each camera's features are read. A detection is a correction of the `rgb` box."""

    rgb: Float[Array, "*batch rois 4"]
    aux: Float[Array, "*batch rois 4"]
    valid: Bool[Array, "*batch rois"]


def sample_candidates(
    key: PRNGKeyArray,
    candidates: Float[Array, "candidates 4"],
    valid: Bool[Array, " candidates"],
    labels: Boxes,
    sampling: Sampling,
) -> Sample:
    """Draws positives and negatives at random. Each person's best candidates are positive at any overlap."""
    overlap = jnp.where(valid[:, None] & labels.valid & ~labels.ignore, iou(candidates, labels.xyxy), 0)
    # With a margin, because anchors that tie exactly would otherwise be told apart by rounding.
    is_best = (overlap > 0) & (overlap >= overlap.max(0) - 1e-5)
    positive = (overlap.max(1) >= sampling.positive_iou) | is_best.any(1)
    ignored = (covered_share(candidates, labels.xyxy) >= IGNORED_SHARE) & labels.valid & labels.ignore
    negative = valid & ~positive & (overlap.max(1) < sampling.negative_iou) & ~ignored.any(1)

    size = min(sampling.size, len(candidates))
    lot = jax.random.uniform(key, valid.shape)
    _, drawn = lax.top_k(jnp.where(positive, lot, -1), max(1, int(size * sampling.positive_share)))
    positive &= jnp.zeros_like(positive).at[drawn].set(True)
    _, index = lax.top_k(jnp.where(positive, 2, jnp.where(negative, lot, -1)), size)
    return Sample(index, labels.xyxy[overlap[index].argmax(1)], positive[index], (positive | negative)[index])


def pair_proposals(rgb: Detections, aux: Detections, threshold: float) -> RoiPairs:
    """The union of both cameras' proposals (Lee et al., section 3.1).

    Two that are each other's best overlap, with an IoU of `threshold` or more, become one pair. Any other is
    used for both cameras.
    """
    overlap = jnp.where(rgb.valid[:, None] & aux.valid, iou(rgb.boxes, aux.boxes), -1)
    aux_partner, rgb_partner = overlap.argmax(1), overlap.argmax(0)
    rgb_paired = (overlap.max(1) >= threshold) & (rgb_partner[aux_partner] == jnp.arange(len(rgb.valid)))
    aux_paired = (overlap.max(0) >= threshold) & (aux_partner[rgb_partner] == jnp.arange(len(aux.valid)))
    return RoiPairs(
        rgb=jnp.concatenate([rgb.boxes, aux.boxes]),
        aux=jnp.concatenate([jnp.where(rgb_paired[:, None], aux.boxes[aux_partner], rgb.boxes), aux.boxes]),
        valid=jnp.concatenate([rgb.valid, aux.valid & ~aux_paired]),
    )
