import jax
import numpy as np
import pytest
import torch
from scipy.stats import norm

from benchmarks.twin import counter
from rgbt_jax.losses.density import adaptive_sigmas, bayesian_loss, density_target
from rgbt_jax.pipeline.batching import pad_rows
from rgbt_jax.structures import Points


@pytest.mark.parametrize("count", [0, 1, 2, 3, 2000])
@pytest.mark.parametrize("on_border", [False, True])
def test_target_sums_to_the_count_inside_the_image(count, on_border):
    xy = np.random.default_rng(count).random((count, 2))
    xy = (xy.round() if on_border else xy) * (91, 59)
    valid = np.zeros((64, 112), bool)
    valid[:59, :91] = True
    sigmas, _ = pad_rows(adaptive_sigmas(xy, (2, 24)), 2001)
    target = np.asarray(jax.jit(density_target)(Points(*pad_rows(xy, 2001)), sigmas, valid))
    assert target[:8, :12].sum() == pytest.approx(count, rel=1e-5)
    assert target.sum() == pytest.approx(count, rel=1e-5)


def test_target_is_the_gaussian_integrated_over_each_cell():
    points = Points(np.array([[50.0, 37.0]]), np.array([True]))
    target = jax.jit(density_target)(points, np.array([5.0]), np.ones((80, 96), bool))
    rows, columns = (
        np.diff(norm.cdf(np.arange(0, 81, 8), 37, 5)),
        np.diff(norm.cdf(np.arange(0, 97, 8), 50, 5)),
    )
    np.testing.assert_allclose(target, np.outer(rows, columns), atol=1e-6)


def test_sigma_follows_the_three_nearest_neighbours_within_its_bounds():
    xy = np.array([[0, 0], [10, 0], [0, 20], [-30, 0], [900, 900]])
    assert adaptive_sigmas(xy, (2, 24))[[0, 4]].tolist() == pytest.approx([0.3 * 20, 24])


@pytest.mark.parametrize("count", [0, 1, 7])
def test_bayesian_loss_and_gradient_match_the_twin_despite_padding(count):
    rng = np.random.default_rng(0)
    density, xy = 0.03 * rng.random((12, 16), np.float32), 96 * rng.random((count, 2), np.float32)
    loss, gradient = jax.jit(jax.value_and_grad(bayesian_loss))(density, Points(*pad_rows(xy, 9)), 8, 40)
    reference = torch.tensor(density, requires_grad=True)
    expected = counter.bayesian_loss(reference, torch.tensor(xy), 8, 40)
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(gradient, reference.grad, atol=1e-4)
