"""Scaled dot-product attention, exact at any length in bounded memory."""

import einops
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

# The most query-key pairs that one head of one image holds at a time.
_MOST_PAIRS = 2**21


def attention(
    queries: Float[Array, "batch queries heads dim"],
    keys: Float[Array, "batch keys heads dim"],
    values: Float[Array, "batch keys heads dim"],
    valid: Bool[Array, "batch keys"] | None = None,
) -> Float[Array, "batch queries heads dim"]:
    """softmax(Q K' / sqrt(dim)) V over the valid keys."""
    mask = None if valid is None else valid[:, None, None, :]

    def attend(some_queries: Array) -> Array:
        return jax.nn.dot_product_attention(some_queries, keys, values, mask=mask)

    count = queries.shape[1]
    chunks = -(-count * keys.shape[1] // _MOST_PAIRS)
    if chunks == 1:
        return attend(queries)
    queries = jnp.pad(queries, ((0, 0), (0, -count % chunks), (0, 0), (0, 0)))
    results = jax.lax.map(
        jax.checkpoint(attend), einops.rearrange(queries, "b (n q) h d -> n b q h d", n=chunks)
    )
    return einops.rearrange(results, "n b q h d -> b (n q) h d")[:, :count]
