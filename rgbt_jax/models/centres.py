"""The network for own data: a heatmap of people's centres, with a box at each (Zhou et al., 2019)."""

import functools
import math

import einops
import jax
import jax.numpy as jnp
from flax import linen as nn
from flax import struct
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from rgbt_jax.models.detector import extents
from rgbt_jax.models.fusion import Fusion
from rgbt_jax.models.layers import Conv3x3, Dense, narrowed, without_padding
from rgbt_jax.models.resnet import ResNet
from rgbt_jax.models.rpn import boxes_in_image
from rgbt_jax.ops.boxes import iou
from rgbt_jax.ops.nms import best, suppression_pass
from rgbt_jax.structures import Detections, FeatureMap, Pair

CELL = 4  # pixels along each side of a cell of the heatmap

_NECK_CHANNELS = 64, 32  # at strides of 8 and 4
_REACH = 16  # of a box from its cell, in pixels, before training
_FIRST_LOGIT, _FIRST_LOG_DENSITY = -4.0, -4.0
_NMS_IOU, _VOTING_IOU = 0.45, 0.6
# NMS grows with the square of this. Weaker peaks skip it, and must top all their neighbours instead.
_MOST_COMPARED = 256
_NMS_PASSES = 4  # Peaks seldom overlap in longer chains, and not every runtime has loops.
_GAIN = 4  # before the last layers, which must move further than the rest at one learning rate
_LAST_LAYER = nn.initializers.normal(0.01)


class Maps(struct.PyTreeNode):
    logits: Float[Array, "*batch rows columns"]  # that a cell holds a person's centre
    boxes: Float[Array, "*batch rows columns 4"]  # of the person near each cell
    valid: Bool[Array, "*batch rows columns"]
    log_density: Float[Array, "*batch half_rows half_columns"]


class CentreNetwork(nn.Module):
    """Calling it gives the people that it finds, and a density map for those who stand too close."""

    fusion: Fusion = "stem"
    width: float = 1.0
    fusion_dim: int = 64
    fusion_heads: int = 2
    dropout: float = 0.0
    frozen_stem: bool = True
    grey_aux: bool = False  # whether to read only the second camera's brightness
    pixels_per_person: int = 256  # A frame has room for as many detections as fit at this.
    dtype: DTypeLike = jnp.float32
    remat: bool = False

    @nn.nowrap
    def trunk(self) -> ResNet:
        """The backbone alone, as pretraining needs it."""
        shape = (self.fusion, self.width, self.fusion_dim, self.fusion_heads, self.dropout)
        return ResNet(*shape, self.dtype, self.remat, self.frozen_stem, self.grey_aux, name="backbone")

    def __call__(self, pair: Pair) -> tuple[Detections, Float[Array, "batch half_rows half_columns"]]:
        maps = self.maps(pair)
        room = -(-math.prod(pair.valid.shape[1:]) // self.pixels_per_person)
        found = jax.vmap(functools.partial(_detections, room=room))(maps, extents(pair))
        return found, jnp.where(maps.valid[:, ::2, ::2], jnp.exp(maps.log_density), 0)

    @nn.compact
    def maps(self, pair: Pair, train: bool = False) -> Maps:
        at_4, at_8, at_16 = (jnp.concatenate(level, -1) for level in self.trunk().levels(pair, train))
        valid = pair.valid[:, ::CELL, ::CELL]
        coarse, fine = (narrowed(channels, self.width) for channels in _NECK_CHANNELS)
        dense = functools.partial(Dense, dtype=self.dtype)

        def blended(name: str, channels: int, own: FeatureMap, above: FeatureMap, mask: Array) -> FeatureMap:
            above = einops.repeat(dense(channels, name=f"{name}_above")(above), "b h w c -> b (h 2) (w 2) c")
            x = nn.LayerNorm(dtype=self.dtype, name=f"{name}_norm")(
                dense(channels, name=f"{name}_own")(own) + above
            )
            return Conv3x3(channels, dtype=self.dtype, name=name)(without_padding(x, mask), mask)

        at_8 = blended("neck8", coarse, at_8, at_16, valid[:, ::2, ::2])
        at_4 = Conv3x3(fine, dtype=self.dtype, name="head")(blended("neck4", fine, at_4, at_8, valid), valid)
        outputs = Dense(5, kernel_init=_LAST_LAYER, name="centres")(_GAIN * at_4.astype(jnp.float32))
        log_density = Dense(1, kernel_init=_LAST_LAYER, name="log_density")(_GAIN * at_8.astype(jnp.float32))[
            ..., 0
        ]
        y, x = (jnp.indices(valid.shape[1:]) + 0.5) * CELL
        reach = _REACH * jnp.exp(jnp.minimum(outputs[..., 1:], 4)) * jnp.array([-1, -1, 1, 1])
        boxes = jnp.stack([x, y, x, y], -1) + reach
        return Maps(outputs[..., 0] + _FIRST_LOGIT, boxes, valid, log_density + _FIRST_LOG_DENSITY)


def _detections(maps: Maps, extent: Float[Array, " 2"], room: int) -> Detections:
    """One image's people. People abreast can be in neighbouring cells, so a peak need only top its column."""
    logits = jnp.where(maps.valid, maps.logits, -1e4)[..., None]
    weights = jnp.where(maps.valid[..., None], nn.sigmoid(logits) ** 2 + 1e-12, 0)
    sums = nn.avg_pool(jnp.concatenate([weights * maps.boxes, weights], -1), (3, 1), padding="SAME")
    boxes = sums[..., :4] / jnp.maximum(sums[..., 4:], 1e-20)
    cells = boxes_in_image(boxes.reshape(-1, 4), logits.ravel(), maps.valid.ravel(), extent)

    def peaks(window: tuple[int, int]) -> Bool[Array, " cells"]:
        return cells.valid & (logits >= nn.max_pool(logits, window, padding="SAME")).ravel()

    first = best(cells.replace(valid=peaks((3, 1))), _MOST_COMPARED)
    weaker = cells.scores < first.scores[-1]
    rest = best(cells.replace(valid=peaks((3, 3)) & weaker & first.valid[-1]), room)
    kept = best(jax.tree.map(lambda *parts: jnp.concatenate(parts), _merged(first), rest), room)
    return kept.replace(scores=nn.sigmoid(kept.scores))


def _merged(ranked: Detections) -> Detections:
    """NMS, in which each box becomes the mean of those that agree with it, weighted by their squared heat."""
    one_pass, valid = suppression_pass(ranked, _NMS_IOU), ranked.valid
    for _ in range(_NMS_PASSES):
        valid = one_pass(valid)
    agrees = ranked.valid & (iou(ranked.boxes, ranked.boxes) > _VOTING_IOU)
    votes = jnp.where(agrees, nn.sigmoid(ranked.scores) ** 2 + 1e-12, 0)
    # Not a matrix product, which a GPU or another runtime would round to a few digits.
    boxes = (votes * ranked.boxes.T[:, None]).sum(-1).T / jnp.maximum(votes.sum(1, keepdims=True), 1e-20)
    return Detections(boxes, ranked.scores, valid)
