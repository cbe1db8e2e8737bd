"""The Cross-modality Attention Transformer (Lee et al., section 3.1)."""

import einops
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from rgbt_jax.models.layers import Dense, without_padding
from rgbt_jax.models.vit import Encoder, embedding_init
from rgbt_jax.ops.patches import Tokens, from_patches, to_patches, valid_patches
from rgbt_jax.ops.roi_align import interpolation_weights
from rgbt_jax.structures import FeatureMap, PixelMask

POSITION_GRID = 16  # rows and columns of the learned position table


def reduced_channels(channels: int, patch: int, dim: int) -> int:
    """Keeps a flattened patch near four tokens' width. Unreduced, a 16x16 patch would have 65,536 values."""
    return min(channels, max(4, 4 * dim // patch**2))


class CAT(nn.Module):
    """Enhances each camera's features without mixing in the other's values. Starts as the identity."""

    patch: int
    dim: int  # d_x
    heads: int  # N_h
    dropout: float = 0.0
    pairwise: bool = False  # the ablation of Table 3: attend to both cameras' keys and values
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, rgb: FeatureMap, aux: FeatureMap, valid: PixelMask, train: bool
    ) -> tuple[FeatureMap, FeatureMap]:
        positions = self._positions(valid)
        tokens = (
            jnp.stack([self._embed(rgb, valid, "rgb"), self._embed(aux, valid, "aux")], 1)
            + positions[:, None]
        )
        present = jnp.stack([valid_patches(valid, self.patch)] * 2, 1)
        sequences = "b (camera n)" if self.pairwise else "(b camera) n"
        encoder = Encoder(self.heads, self.dropout, not self.pairwise, dtype=self.dtype, name="encoder")
        attended = encoder(
            einops.rearrange(tokens, f"b camera n d -> {sequences} d"),
            einops.rearrange(present, f"b camera n -> {sequences}"),
            train,
        ).reshape(tokens.shape)
        return self._merge(rgb, attended[:, 0], "rgb"), self._merge(aux, attended[:, 1], "aux")

    def _positions(self, valid: PixelMask) -> Tokens:
        """Stretches the table over each image, leaving out its padding."""
        table = self.param("positions", embedding_init, (POSITION_GRID, POSITION_GRID, self.dim))

        def weights(present: Bool[Array, "batch patches"]) -> Float[Array, "batch patches grid"]:
            centres = (jnp.arange(present.shape[1]) + 0.5) / jnp.maximum(present.sum(1, keepdims=True), 1)
            return interpolation_weights(centres * POSITION_GRID, POSITION_GRID)

        rows, columns = weights(valid[:, :: self.patch, 0]), weights(valid[:, 0, :: self.patch])
        grid = jnp.einsum("bjw,biwd->bijd", columns, jnp.einsum("bih,hwd->biwd", rows, table))
        return grid.reshape(len(valid), -1, self.dim).astype(self.dtype)

    def _embed(self, features: FeatureMap, valid: PixelMask, camera: str) -> Tokens:
        channels = reduced_channels(features.shape[-1], self.patch, self.dim)
        reduced = without_padding(Dense(channels, dtype=self.dtype, name=f"{camera}_reduce")(features), valid)
        return Dense(self.dim, dtype=self.dtype, name=f"{camera}_encode")(to_patches(reduced, self.patch))

    def _merge(self, features: FeatureMap, tokens: Tokens, camera: str) -> FeatureMap:
        """Folds the tokens into a map and merges it with the features by a 1x1 convolution (NIN)."""
        _, height, width, channels = features.shape
        patch_width = self.patch**2 * reduced_channels(channels, self.patch, self.dim)
        patches = Dense(patch_width, dtype=self.dtype, name=f"{camera}_decode")(tokens)
        both = jnp.concatenate([features, from_patches(patches, self.patch, height, width)], -1)
        # Passing the features through keeps the next stage's pretrained weights meaningful.
        nin = Dense(channels, kernel_init=_pass_through, dtype=self.dtype, name=f"{camera}_nin")
        return nn.relu(nin(both))


def _pass_through(key: Array, shape: tuple[int, int], dtype: DTypeLike = jnp.float32) -> Array:
    return jnp.eye(*shape, dtype=dtype)
