"""Faster R-CNN's region proposal network."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from flax import struct
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from rgbt_jax.models.layers import Conv3x3, Dense
from rgbt_jax.ops.anchors import grid_anchors
from rgbt_jax.ops.boxes import clip, decode, sides
from rgbt_jax.ops.nms import non_maximum_suppression
from rgbt_jax.structures import Detections, FeatureMap, PixelMask

PROPOSAL_NMS_IOU = 0.7


class RpnOutput(struct.PyTreeNode):
    anchors: Float[Array, "*batch anchors 4"]
    logits: Float[Array, "*batch anchors"]
    deltas: Float[Array, "*batch anchors 4"]
    valid: Bool[Array, "*batch anchors"]  # the anchor's cell is not padding


def boxes_in_image(
    boxes: Float[Array, "boxes 4"],
    scores: Float[Array, " boxes"],
    valid: Bool[Array, " boxes"],
    extent: Array,
) -> Detections:
    """Cuts boxes to the image, and drops those of which less than a pixel's width or height is left."""
    boxes = clip(boxes, extent)
    return Detections(boxes, scores, valid & (sides(boxes) >= 1).all(-1))


def proposals(output: RpnOutput, extent: Float[Array, " 2"], candidates: int, keep: int) -> Detections:
    """One image's best boxes. No gradient passes through them."""
    output = jax.lax.stop_gradient(output)
    boxes = boxes_in_image(decode(output.deltas, output.anchors), output.logits, output.valid, extent)
    return non_maximum_suppression(boxes, PROPOSAL_NMS_IOU, candidates, keep)


class RPN(nn.Module):
    channels: int
    anchor_heights: tuple[float, ...]
    anchor_aspect: float
    first_logit: float = 0.0  # of every anchor, before training
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, features: FeatureMap, valid: PixelMask) -> RpnOutput:
        batch, rows, columns, _ = features.shape
        per_cell = len(self.anchor_heights)
        hidden = Conv3x3(self.channels, dtype=self.dtype, name="conv")(features, valid).astype(jnp.float32)
        outputs = Dense(5 * per_cell, kernel_init=nn.initializers.normal(0.01), name="outputs")(hidden)
        outputs = outputs.reshape(batch, -1, 5)
        anchors = grid_anchors(rows, columns, self.anchor_heights, self.anchor_aspect)
        return RpnOutput(
            anchors=jnp.broadcast_to(anchors, (batch, *anchors.shape)),
            logits=outputs[..., 0] + self.first_logit,
            deltas=outputs[..., 1:],
            valid=jnp.repeat(valid.reshape(batch, -1), per_cell, axis=1),
        )
