"""The pieces that MAT, CAT, MFT and DETR share."""

import math
from collections.abc import Callable

import einops
import jax
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike

from rgbt_jax.models.layers import Dense
from rgbt_jax.ops.attention import attention
from rgbt_jax.ops.patches import TokenMask, Tokens
from rgbt_jax.structures import BATCH_AXIS


class Dropout(nn.Module):
    """Draws each row's mask from its place in the global batch, so that the device count changes nothing."""

    rate: float

    @nn.compact
    def __call__(self, x: Tokens, train: bool) -> Tokens:
        if not train or self.rate == 0:
            return x
        rows = jax.lax.axis_index(BATCH_AXIS) * len(x) + jnp.arange(len(x))
        keys = jax.vmap(jax.random.fold_in, (None, 0))(self.make_rng("dropout"), rows)
        kept = jax.vmap(lambda key: jax.random.bernoulli(key, 1 - self.rate, (math.prod(x.shape[1:]),)))(keys)
        return jnp.where(kept.reshape(x.shape), x / (1 - self.rate), 0)


class Attention(nn.Module):
    """Multi-head attention whose queries, keys and values can each come from a different sequence."""

    heads: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, queries: Tokens, keys: Tokens, values: Tokens, valid: TokenMask | None = None
    ) -> Tokens:
        dim = queries.shape[-1]

        def project(tokens: Tokens, name: str) -> jax.Array:
            # A bias on the keys would cancel in the softmax.
            tokens = Dense(dim, use_bias=name != "key", dtype=self.dtype, name=name)(tokens)
            return einops.rearrange(tokens, "b n (h d) -> b n h d", h=self.heads)

        heads = attention(project(queries, "query"), project(keys, "key"), project(values, "value"), valid)
        return Dense(dim, dtype=self.dtype, name="out")(einops.rearrange(heads, "b n h d -> b n (h d)"))


class FeedForward(nn.Module):
    hidden: int
    dtype: DTypeLike = jnp.float32
    activation: Callable[[Tokens], Tokens] = nn.gelu

    @nn.compact
    def __call__(self, tokens: Tokens) -> Tokens:
        hidden = self.activation(Dense(self.hidden, dtype=self.dtype, name="expand")(tokens))
        return Dense(tokens.shape[-1], dtype=self.dtype, name="contract")(hidden)
