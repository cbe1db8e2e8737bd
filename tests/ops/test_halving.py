import jax
import numpy as np
import pytest
import torch

from rgbt_jax.ops.halving import halving_conv


@pytest.mark.parametrize("size", [1, 3, 7])
def test_a_strided_convolutions_gradients_are_pytorchs(size):
    rng = np.random.default_rng(0)
    x, kernel = (rng.standard_normal(shape, np.float32) for shape in ((2, 12, 8, 3), (size, size, 3, 4)))
    ours = jax.grad(lambda *inputs: (halving_conv(*inputs) ** 2).sum(), (0, 1))(x, kernel)
    # With AVX2, PyTorch 2.16 gets a 1x1 kernel's gradient wrong for channels-last float32.
    x, kernel = (torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in (x, kernel))
    torch.conv2d(
        x.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1), None, 2, size // 2
    ).square().sum().backward()
    for found, expected in zip(ours, (x.grad, kernel.grad), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-2)
