import jax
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
