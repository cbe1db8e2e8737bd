import jax
import numpy as np
import pytest

from rgbt_jax.losses.content_aware import content_aware_loss
from rgbt_jax.structures import BATCH_AXIS

# Two of each class around the means (0, 0) and (3, 4), and a padding row.
EMBEDDINGS = np.array([[-1, 0], [3, 6], [1, 0], [3, 2], [99, 99], [-9, 9]], np.float32)
FOREGROUND = np.array([0, 1, 0, 1, 0, 0], bool)
BACKGROUND = np.array([1, 0, 1, 0, 0, 0], bool)


def loss_and_gradient(embeddings, foreground, background, margin=1.0, devices=1):
    """As the training step takes them: each device differentiates its share, and the results are averaged."""
    share = jax.vmap(jax.value_and_grad(content_aware_loss), (0, 0, 0, None), axis_name=BATCH_AXIS)
    shares = (x.reshape(devices, -1, *x.shape[1:]) for x in (embeddings, foreground, background))
    losses, gradients = share(*shares, margin)
    return losses.mean(), gradients.reshape(embeddings.shape) / devices


def test_the_loss_is_equation_2():
    assert loss_and_gradient(EMBEDDINGS, FOREGROUND, BACKGROUND, 1.5)[0] == pytest.approx(2 + 4 - 5 + 1.5)


def test_classes_further_apart_than_their_spread_and_the_margin_cost_nothing():
    assert loss_and_gradient(EMBEDDINGS + 50 * FOREGROUND[:, None], FOREGROUND, BACKGROUND)[0] == 0


def test_the_means_are_taken_over_all_devices():
    one, three = (loss_and_gradient(EMBEDDINGS, FOREGROUND, BACKGROUND, devices=count) for count in (1, 3))
    assert three[0] == pytest.approx(one[0])
    np.testing.assert_allclose(three[1], one[1], atol=1e-6)


def test_no_foreground_gives_zero_and_a_class_of_one_a_finite_gradient():
    loss, gradient = loss_and_gradient(EMBEDDINGS, np.zeros(6, bool), BACKGROUND)
    assert loss == 0 and not gradient.any()
    loss, gradient = loss_and_gradient(EMBEDDINGS, np.arange(6) == 3, BACKGROUND, margin=5.0)
    assert loss == pytest.approx(2 - np.sqrt(13) + 5) and np.isfinite(gradient).all()
