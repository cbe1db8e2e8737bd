"""Matching one image's boxes to labels and to the other camera's, and drawing samples of a fixed size."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from rgbt_jax.ops.boxes import covered_share, iou
from rgbt_jax.structures import Boxes, Detections

# Two cameras' labels of one person can lie most of a box apart, as in CVC-14.
SAME_PERSON_IOU = 0.05
# A box with this share of its area in an ignore region is not background. The miss rate has the same rule.
IGNORED_SHARE = 0.5


class Matches(struct.PyTreeNode):
    """What each candidate box should learn. One that is valid and not positive is background."""

    person: Float[Array, "*batch candidates 4"]  # the matched label, where positive
    positive: Bool[Array, "*batch candidates"]
    valid: Bool[Array, "*batch candidates"]


class RoiPairs(struct.PyTreeNode):
    """Where each camera's features are read. A detection is a correction of the `rgb` box."""

    rgb: Float[Array, "*batch rois 4"]
    aux: Float[Array, "*batch rois 4"]
    scores: Float[Array, "*batch rois"]  # the higher of the two cameras'
    valid: Bool[Array, "*batch rois"]


def match(
    candidates: Float[Array, "candidates 4"],
    valid: Bool[Array, " candidates"],
    labels: Boxes,
    positive_iou: float,
    negative_iou: float,
) -> Matches:
    """Positive from `positive_iou` up, or as a person's best candidate. Background below `negative_iou`."""
    overlap = jnp.where(valid[:, None] & labels.valid & ~labels.ignore, iou(candidates, labels.xyxy), 0)
    # With a margin, because anchors that tie exactly would otherwise be told apart by rounding.
    is_best = (overlap > 0) & (overlap >= overlap.max(0) - 1e-5)
    positive = (overlap.max(1) >= positive_iou) | is_best.any(1)
    ignored = (covered_share(candidates, labels.xyxy) >= IGNORED_SHARE) & labels.valid & labels.ignore
    negative = valid & (overlap.max(1) < negative_iou) & ~ignored.any(1)
    return Matches(jnp.asarray(labels.xyxy)[overlap.argmax(1)], positive, positive | negative)


def sample(
    key: PRNGKeyArray, candidates: PyTree, matches: Matches, size: int, positive_share: float
) -> tuple[PyTree, Matches]:
    """Draws `size` rows of `candidates` at random: positives up to their share, and then background."""
    size = min(size, len(matches.valid))
    lot = jax.random.uniform(key, matches.valid.shape)
    _, drawn = lax.top_k(jnp.where(matches.positive, lot, -1), max(1, int(size * positive_share)))
    positive = matches.positive & jnp.zeros_like(matches.positive).at[drawn].set(True)
    negative = matches.valid & ~matches.positive
    _, index = lax.top_k(jnp.where(positive, 2, jnp.where(negative, lot, -1)), size)
    chosen = Matches(matches.person, positive, positive | negative)
    return jax.tree.map(lambda rows: rows[index], (candidates, chosen))


def pair_proposals(rgb: Detections, aux: Detections, threshold: float) -> RoiPairs:
    """The union of both cameras' proposals (Lee et al., section 3.1).

    Two that are each other's best overlap, with an IoU of `threshold` or more, become one pair. Any other is
    used for both cameras.
    """
    overlap = jnp.where(rgb.valid[:, None] & aux.valid, iou(rgb.boxes, aux.boxes), -1)
    aux_partner = overlap.argmax(1)
    rgb_paired, aux_paired = _paired(overlap, threshold), _paired(overlap.T, threshold)
    partner_scores = jnp.where(rgb_paired, aux.scores[aux_partner], -jnp.inf)
    return RoiPairs(
        rgb=jnp.concatenate([rgb.boxes, aux.boxes]),
        aux=jnp.concatenate([jnp.where(rgb_paired[:, None], aux.boxes[aux_partner], rgb.boxes), aux.boxes]),
        scores=jnp.concatenate([jnp.maximum(rgb.scores, partner_scores), aux.scores]),
        valid=jnp.concatenate([rgb.valid, aux.valid & ~aux_paired]),
    )


def union_of_labels(rgb: Boxes, aux: Boxes) -> Boxes:
    """What the head learns: every RGB label, and the second camera's for those whom only it shows."""
    rgb_people, aux_people = (boxes.valid & ~boxes.ignore for boxes in (rgb, aux))
    overlap = jnp.where(aux_people[:, None] & rgb_people, iou(aux.xyxy, rgb.xyxy), -1)
    extra = aux.replace(valid=aux.valid & ~_paired(overlap, SAME_PERSON_IOU))
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), rgb, extra)


def _paired(overlap: Float[Array, "rows columns"], threshold: float) -> Bool[Array, " rows"]:
    """The rows that are the best overlap of their own best column, from `threshold` up."""
    return (overlap.max(1) >= threshold) & (overlap.argmax(0)[overlap.argmax(1)] == jnp.arange(len(overlap)))
