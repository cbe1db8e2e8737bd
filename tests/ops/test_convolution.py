import jax
import numpy as np
import pytest
import torch
from torch.nn import functional as F

from rgbt_jax.ops.convolution import conv3x3, double_size, max_pool, plain_convolution
from rgbt_jax.ops.winograd import winograd
from rgbt_jax.ops.winograd_transforms import Tiling


def tracked(array):
    return torch.tensor(array, requires_grad=True)


@pytest.mark.parametrize(
    ("shape", "dilation", "tile"),
    [
        ((2, 9, 14, 16), 1, 2),
        ((2, 9, 14, 16), 1, 4),
        ((2, 9, 14, 16), 1, 6),
        ((1, 1, 3, 8), 1, None),
        ((2, 14, 18, 8), 2, None),
        ((2, 7, 6, 3), 1, None),
    ],
)
@pytest.mark.parametrize("relu", [True, False])
def test_convolution_and_its_gradients_match_pytorch(shape, dilation, tile, relu):
    rng = np.random.default_rng(0)
    shapes = (shape, (3, 3, shape[-1], 5), (5,), (*shape[:3], 5))
    *inputs, cotangent = (rng.standard_normal(each, np.float32) for each in shapes)
    valid = rng.random(shape[:3]) < 0.9

    @jax.jit
    def run(*inputs):
        convolve, how = (winograd, Tiling(tile)) if tile else (conv3x3, dilation)
        y, pull_back = jax.vjp(lambda *arrays: convolve(*arrays, valid, how, relu), *inputs)
        return y, *pull_back(cotangent)

    found = run(*inputs)

    x, kernel, bias = map(tracked, inputs)
    y = F.conv2d(x.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1), bias, padding=dilation, dilation=dilation)
    y = (y.relu() if relu else y).permute(0, 2, 3, 1) * torch.tensor(valid[..., None])
    y.backward(torch.tensor(cotangent))
    for ours, expected in zip(found, (y.detach(), x.grad, kernel.grad, bias.grad), strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-5 * float(expected.abs().max()))


def test_bfloat16_products_stay_within_a_hundredth_even_where_large_tiles_would_be_faster():
    rng = np.random.default_rng(0)
    x = np.maximum(rng.standard_normal((1, 96, 96, 256), np.float32), 0)
    inputs = x, rng.standard_normal((3, 3, 256, 256), np.float32), np.zeros(256), np.ones(x.shape[:3], bool)
    with plain_convolution(True):
        expected = conv3x3(*inputs, relu=False)
    error = np.std(conv3x3(*inputs, relu=False, dtype=jax.numpy.bfloat16) - expected) / np.std(expected)
    assert 1e-4 < error < 1e-2


def test_a_map_large_enough_to_go_in_bands_has_no_seams():
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, np.float32) for shape in ((1, 1101, 500, 8), (3, 3, 8, 8), (8,))]
    inputs.append(rng.random((1, 1101, 500)) < 0.9)
    with plain_convolution(True):
        expected = conv3x3(*inputs)
    assert "while" in winograd.lower(*inputs, tiling=Tiling(4)).as_text()
    np.testing.assert_allclose(winograd(*inputs, tiling=Tiling(4)), expected, atol=2e-5 * expected.max())


def test_pooling_gives_tied_gradients_to_the_first_as_pytorch_does():
    x = np.random.default_rng(0).integers(0, 3, (2, 6, 8, 4)).astype(np.float32)
    reference = tracked(x)
    F.max_pool2d(reference.permute(0, 3, 1, 2), 2).square().sum().backward()
    np.testing.assert_array_equal(jax.grad(lambda x: (max_pool(x) ** 2).sum())(x), reference.grad)


def test_doubling_spreads_a_pixel_by_the_bilinear_weights():
    weights = np.array([0.25, 0.75, 0.75, 0.25, 0, 0])
    x = np.zeros((1, 3, 3, 1), np.float32)
    x[0, 0, 0] = 1
    edge = np.append(weights[1:], 0)
    np.testing.assert_allclose(double_size(x)[0, ..., 0], np.outer(edge, edge), atol=1e-6)
