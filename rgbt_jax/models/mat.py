"""The Mutual Attention Transformer (Wu et al., section 3.2)."""

import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike

from rgbt_jax.models.layers import Dense, without_padding
from rgbt_jax.models.transformer import Attention, Dropout, FeedForward
from rgbt_jax.ops.patches import TokenMask, Tokens, from_patches, to_patches, valid_patches
from rgbt_jax.structures import FeatureMap, PixelMask


class MAT(nn.Module):
    """Enhances each camera's features with the other's (eq. 1). Starts as the identity."""

    patch: int  # P
    reduced: int  # C'
    dim: int  # d
    heads: int  # h
    dropout: float = 0.0
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, rgb: FeatureMap, aux: FeatureMap, valid: PixelMask, train: bool
    ) -> tuple[FeatureMap, FeatureMap]:
        rgb_tokens, aux_tokens = self._embed(rgb, valid, "rgb"), self._embed(aux, valid, "aux")
        present = valid_patches(valid, self.patch)
        rgb_fused = self._attend(rgb_tokens, aux_tokens, present, train, "rgb")
        aux_fused = self._attend(aux_tokens, rgb_tokens, present, train, "aux")
        return self._enhance(rgb, rgb_fused, "rgb"), self._enhance(aux, aux_fused, "aux")

    def _dense(self, features: int, name: str) -> Dense:
        return Dense(features, dtype=self.dtype, name=name)

    def _norm(self, name: str) -> nn.LayerNorm:
        return nn.LayerNorm(dtype=self.dtype, name=name)

    def _embed(self, features: FeatureMap, valid: PixelMask, camera: str) -> Tokens:
        reduced = without_padding(self._dense(self.reduced, f"{camera}_reduce")(features), valid)
        tokens = self._dense(self.dim, f"{camera}_encode")(to_patches(reduced, self.patch))
        return self._norm(f"{camera}_encode_norm")(tokens)

    def _attend(self, own: Tokens, other: Tokens, present: TokenMask, train: bool, camera: str) -> Tokens:
        """Reads the other camera's keys and values with this camera's queries (eq. 2 and 3)."""
        read = Attention(self.heads, self.dtype, name=f"{camera}_attention")(own, other, other, present)
        own = self._norm(f"{camera}_attention_norm")(own + Dropout(self.dropout)(read, train))
        fed = FeedForward(2 * self.dim, self.dtype, name=f"{camera}_feed")(own)
        return self._norm(f"{camera}_feed_norm")(own + Dropout(self.dropout)(fed, train))

    def _enhance(self, features: FeatureMap, tokens: Tokens, camera: str) -> FeatureMap:
        """Decodes the tokens and adds them to the features (eq. 4)."""
        _, height, width, channels = features.shape
        patches = self._dense(self.patch**2 * self.reduced, f"{camera}_decode")(tokens)
        recover = Dense(
            channels, kernel_init=nn.initializers.zeros, dtype=self.dtype, name=f"{camera}_recover"
        )
        return features + recover(from_patches(patches, self.patch, height, width))
