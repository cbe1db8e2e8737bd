import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import softmax

from rgbt_jax.ops.attention import attention


@pytest.mark.parametrize("tokens", [7, 2101])
def test_attention_is_the_softmax_over_valid_keys_at_any_length(tokens):
    queries, keys, values = np.random.default_rng(0).standard_normal((3, 1, tokens, 1, 4), np.float32)
    valid = np.arange(tokens) % 3 > 0
    expected = softmax(queries[0, :, 0] @ keys[0, valid, 0].T / 2, axis=1) @ values[0, valid, 0]
    np.testing.assert_allclose(
        jax.jit(attention)(queries, keys, values, valid[None])[0, :, 0], expected, atol=1e-5
    )


def test_bfloat16_attention_and_its_gradient_follow_float32_past_a_mask():
    """On a GPU from Ampere on, this is cuDNN's kernel."""
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal((2, 131, 2, 32), np.float32) for _ in range(3)]
    valid = rng.random((2, 131)) < 0.5

    @functools.partial(jax.jit, static_argnums=0)
    def read_and_gradients(dtype):
        read, pull_back = jax.vjp(lambda *x: attention(*x, valid), *(jnp.asarray(x, dtype) for x in inputs))
        return jnp.stack([read, *pull_back(jnp.asarray(inputs[0], dtype))]).astype(jnp.float32)

    for found, expected in zip(
        read_and_gradients(jnp.bfloat16), read_and_gradients(jnp.float32), strict=True
    ):
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)
