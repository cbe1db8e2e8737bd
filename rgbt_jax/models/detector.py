"""The pedestrian detector: backbone, proposals, ROI pairs, head (Lee et al., algorithm 1)."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from rgbt_jax.errors import InputError
from rgbt_jax.models.backbone import VGG_CHANNELS, Backbone
from rgbt_jax.models.fusion import Fusion
from rgbt_jax.models.layers import narrowed
from rgbt_jax.models.mft import MFT, PATCH, ConcatenationHead, RoiOutput
from rgbt_jax.models.rpn import RPN, RpnOutput, boxes_in_image, proposals
from rgbt_jax.ops.anchors import spaced_heights
from rgbt_jax.ops.boxes import decode
from rgbt_jax.ops.drift import without_drift
from rgbt_jax.ops.matching import RoiPairs, pair_proposals
from rgbt_jax.ops.nms import non_maximum_suppression
from rgbt_jax.ops.roi_align import roi_align
from rgbt_jax.structures import Detections, FeatureMap, Pair

# The head predicts its deltas in these units.
DELTA_SCALES = np.array([0.1, 0.1, 0.2, 0.2], np.float32)


class Detector(nn.Module):
    """Calling it detects people. Training uses its three steps: `scan`, `regions` and `classify`."""

    fusion: Fusion = "cat"
    width: float = 1.0
    fusion_dim: int = 512
    fusion_heads: int = 8
    dropout: float = 0.1
    anchor_heights: tuple[float, ...] = spaced_heights(56, 328)  # MSDS-RCNN's, for KAIST at a scale of 600
    anchor_aspect: float = 0.41  # width over height
    rpns: int = 2  # one for each stream, or one for both
    # Not in the paper: the RPNs learn from every anchor, and their scores count in a detection's.
    dense_rpn: bool = False
    pair_iou: float = 0.5
    roi_size: int = 6
    head: str = "mft"
    head_dim: int = 1024
    head_heads: int = 16
    # In prediction, for each RPN: the anchors that enter NMS, and the proposals that leave it.
    candidates: int = 3000
    proposals: int = 150
    nms_iou: float = 0.3
    undo_drift: bool = False  # not in the paper: in prediction, move a slipped second image back first
    dtype: DTypeLike = jnp.float32
    remat: bool = False  # see Backbone

    def __post_init__(self) -> None:
        for holds, remedy in (
            (self.roi_size % PATCH == 0, f"model.roi_size must be a multiple of {PATCH}"),
            (self.head_dim % self.head_heads == 0, "model.head_dim must be a multiple of model.head_heads"),
            (min(self.anchor_heights, default=0) > 0, "model.anchor_heights must be positive"),
            (self.anchor_aspect > 0, "model.anchor_aspect must be positive"),
        ):
            if not holds:
                raise InputError(f"{remedy}.")
        super().__post_init__()

    @nn.nowrap
    def trunk(self) -> Backbone:
        """The backbone alone, as pretraining needs it."""
        shape = (self.fusion, self.width, self.fusion_dim, self.fusion_heads)
        return Backbone(*shape, self.dropout, self.dtype, self.remat, "detector", parent=None)

    def setup(self) -> None:
        self.backbone = self.trunk()
        channels = narrowed(VGG_CHANNELS[-1], self.width)
        # Among all anchors a person is rare. Starting from even odds would swamp the first steps.
        first_logit = -4.0 if self.dense_rpn else 0.0
        self.rpn = [
            RPN(channels, self.anchor_heights, self.anchor_aspect, first_logit, self.dtype)
            for _ in range(self.rpns)
        ]
        self.roi_head = (
            MFT(self.head_dim, self.head_heads, self.dropout, self.dtype)
            if self.head == "mft"
            else ConcatenationHead(self.head_dim, self.dtype)
        )

    def __call__(self, pair: Pair) -> Detections:
        streams, scans = self.scan(pair)
        rois = self.regions(scans, pair, self.candidates, self.proposals)
        output = self.classify(streams, rois)
        boxes = decode(output.deltas * DELTA_SCALES, rois.rgb)
        # Ranked by their logarithms: confident probabilities round to the same 1.0.
        scores = nn.log_sigmoid(output.logits)
        if self.dense_rpn:
            scores = (scores + nn.log_sigmoid(rois.scores)) / 2
        found = jax.vmap(boxes_in_image)(boxes, scores, rois.valid, extents(pair))
        count = rois.valid.shape[1]
        kept = jax.vmap(
            partial(non_maximum_suppression, threshold=self.nms_iou, candidates=count, keep=count)
        )(found)
        return kept.replace(scores=jnp.exp(kept.scores))

    def scan(self, pair: Pair, train: bool = False) -> tuple[tuple[FeatureMap, ...], list[RpnOutput]]:
        """Each stream's features, and each RPN's answer for every anchor."""
        streams, valid = self.backbone(without_drift(pair) if self.undo_drift and not train else pair, train)
        inputs = streams if self.rpns == 2 else [jnp.concatenate(streams, -1)]
        return streams, [self.rpn[index](features, valid) for index, features in enumerate(inputs)]

    @nn.nowrap
    def regions(self, scans: list[RpnOutput], pair: Pair, candidates: int, keep: int) -> RoiPairs:
        """The union of the RPNs' proposals."""
        propose = jax.vmap(partial(proposals, candidates=candidates, keep=keep))
        found = [propose(scan, extents(pair)) for scan in scans]
        if len(found) == 1:
            return RoiPairs(found[0].boxes, found[0].boxes, found[0].scores, found[0].valid)
        return jax.vmap(partial(pair_proposals, threshold=self.pair_iou))(*found)

    def classify(self, streams: tuple[FeatureMap, ...], rois: RoiPairs, train: bool = False) -> RoiOutput:
        align = jax.vmap(partial(roi_align, size=self.roi_size))
        cameras = [align(stream, boxes) for stream, boxes in zip(streams, (rois.rgb, rois.aux), strict=False)]
        output = self.roi_head([jax.lax.collapse(camera, 0, 2) for camera in cameras], train)
        return jax.tree.map(lambda x: x.reshape(*rois.valid.shape, *x.shape[1:]), output)


def extents(pair: Pair) -> Float[Array, "batch 2"]:
    """Each image's width and height without its padding."""
    return jnp.stack([pair.valid[:, 0].sum(1), pair.valid[:, :, 0].sum(1)], 1).astype(jnp.float32)
