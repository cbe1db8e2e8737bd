"""The ViT encoder that CAT and MFT both follow (Lee et al., section 4.1)."""

import einops
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike

from rgbt_jax.models.transformer import Attention, Dropout, FeedForward
from rgbt_jax.ops.patches import TokenMask, Tokens

LAYERS = 3
embedding_init = nn.initializers.normal(0.02)


def _other_camera(tokens: Tokens) -> Tokens:
    pairs = einops.rearrange(tokens, "(b camera) n d -> b camera n d", camera=2)
    return pairs[:, ::-1].reshape(tokens.shape)


class Encoder(nn.Module):
    """Three pre-norm layers and a last normalisation.

    With `cross_modality`, rows 2i and 2i + 1 are one pair's cameras, and each takes only its keys from the
    other (eq. 1). With `outputs`, only that many leading tokens are returned, and the last layer skips
    the rest.
    """

    heads: int
    dropout: float = 0.0
    cross_modality: bool = False
    outputs: int | None = None
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, tokens: Tokens, valid: TokenMask | None, train: bool) -> Tokens:
        for layer in range(1, LAYERS + 1):
            wanted = self.outputs if layer == LAYERS else None
            own = self._norm(f"attention{layer}_norm")(tokens)
            keys = _other_camera(own) if self.cross_modality else own
            read = Attention(self.heads, self.dtype, name=f"attention{layer}")(
                own[:, :wanted], keys, own, valid
            )
            tokens = tokens[:, :wanted] + Dropout(self.dropout)(read, train)
            feed = FeedForward(4 * tokens.shape[-1], self.dtype, name=f"feed{layer}")
            tokens += Dropout(self.dropout)(feed(self._norm(f"feed{layer}_norm")(tokens)), train)
        return self._norm("norm")(tokens)

    def _norm(self, name: str) -> nn.LayerNorm:
        return nn.LayerNorm(dtype=self.dtype, name=name)
