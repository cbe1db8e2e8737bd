"""The Multimodal Fusion Transformer (Lee et al., section 3.2), and Table 4's plainer alternative."""

from collections.abc import Sequence

import jax.numpy as jnp
from flax import linen as nn
from flax import struct
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from rgbt_jax.models.layers import Dense, he_normal
from rgbt_jax.models.vit import Encoder, embedding_init
from rgbt_jax.ops.patches import to_patches

PATCH = 3

RoiFeatures = Float[Array, "rois size size channels"]


class RoiOutput(struct.PyTreeNode):
    logits: Float[Array, "*batch rois"]  # of a person against background: P_cls
    deltas: Float[Array, "*batch rois 4"]  # P_bbox
    embeddings: Float[Array, "*batch rois dim"]  # Y_cls, which the content-aware loss groups


def _read_out(for_class: Array, for_box: Array, embeddings: Array) -> RoiOutput:
    """In float32: bfloat16 cannot rank scores or place a box to the pixel."""
    logits = Dense(1, kernel_init=nn.initializers.normal(0.01), name="logit")(for_class.astype(jnp.float32))
    deltas = Dense(4, kernel_init=nn.initializers.normal(0.001), name="deltas")(for_box.astype(jnp.float32))
    return RoiOutput(logits[:, 0], deltas, embeddings.astype(jnp.float32))


class MFT(nn.Module):
    """Self-attention over a class token, a bbox token and every camera's patches of one ROI."""

    dim: int  # d_r
    heads: int
    dropout: float = 0.0
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, cameras: Sequence[RoiFeatures], train: bool) -> RoiOutput:
        patches = [
            self._dense(f"encode{index}")(to_patches(rois, PATCH)) for index, rois in enumerate(cameras)
        ]
        # As strong as the patches from the start: reading a box's edges needs to know which is which.
        positions = self.param("positions", nn.initializers.normal(1.0), patches[0].shape[1:])
        learned = jnp.tile(
            self.param("class_and_bbox", embedding_init, (2, self.dim)), (len(patches[0]), 1, 1)
        )
        tokens = jnp.concatenate([learned, *(camera + positions for camera in patches)], 1).astype(self.dtype)
        states = Encoder(self.heads, self.dropout, outputs=2, dtype=self.dtype, name="encoder")(
            tokens, None, train
        )
        for_class = nn.gelu(self._dense("class_hidden")(states[:, 0]))
        for_box = nn.gelu(self._dense("bbox_hidden")(states[:, 1]))
        return _read_out(for_class, for_box, states[:, 0])

    def _dense(self, name: str) -> Dense:
        return Dense(self.dim, dtype=self.dtype, name=name)


class ConcatenationHead(nn.Module):
    """Faster R-CNN's two fully connected layers, on the cameras' features side by side."""

    dim: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, cameras: Sequence[RoiFeatures], train: bool) -> RoiOutput:
        x = jnp.concatenate(cameras, -1).reshape(len(cameras[0]), -1)
        for name in ("hidden1", "hidden2"):
            x = nn.relu(Dense(self.dim, kernel_init=he_normal, dtype=self.dtype, name=name)(x))
        return _read_out(x, x, x)
