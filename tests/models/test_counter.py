import jax
import numpy as np
import pytest
import torch

from benchmarks.twin import backbone, counter, layers
from benchmarks.workloads import random_weights
from rgbt_jax.configs.loading import load_config
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.losses.reconstruction import reconstruction_loss
from rgbt_jax.models.counter import Counter
from rgbt_jax.models.mat import MAT
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.models.weights import count_weights, weight_shapes
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.pipeline.batching import stack_pairs
from tests.networks import forward

SMALL = {"width": 0.05, "fusion_dim": 16, "fusion_heads": 2}


def scenes(size, count=1):
    return list(Scenes(size=size, people=(5, 9), pairs=(count, 0, 0)).splits()["train"])


def assert_close(ours, expected, name=""):
    """Within 1e-4 of the largest expected value."""
    expected = expected.detach().numpy()
    assert np.abs(expected).max() > 0, name
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-4 * np.abs(expected).max(), err_msg=name)


def assert_gradients_close(gradients, twin):
    for name, gradient in layers.as_torch(twin, gradients).items():
        assert_close(gradient, twin.get_parameter(name).grad, name)


def test_mat_starts_as_the_identity_and_matches_the_twin():
    rng = np.random.default_rng(0)
    rgb, aux, weights = rng.standard_normal((3, 2, 8, 12, 16), np.float32)
    block, valid = MAT(patch=4, reduced=4, dim=16, heads=2), np.ones((2, 8, 12), bool)
    outputs, variables = jax.jit(block.init_with_output, static_argnums=4)(
        jax.random.key(0), rgb, aux, valid, False
    )
    np.testing.assert_array_equal(outputs, (rgb, aux))

    def loss(params):
        outputs = block.apply({"params": params}, rgb, aux, valid, False)
        return (outputs[0] * outputs[1] * weights).sum(), outputs

    params = jax.tree.map(lambda x: 0.3 * rng.standard_normal(x.shape, np.float32), variables["params"])
    gradients, outputs = jax.jit(jax.grad(loss, has_aux=True))(params)
    twin = layers.load_weights(backbone.MAT(16, 4, 4, 16, 2), params)
    expected = twin(layers.channels_first(rgb), layers.channels_first(aux))
    (expected[0] * expected[1] * layers.channels_first(weights)).sum().backward()
    for ours, theirs in zip(outputs, expected, strict=True):
        assert_close(layers.channels_first(ours), theirs)
    assert_gradients_close(gradients, twin)


@pytest.mark.parametrize(("name", "output"), [("csrnet", "linear"), ("bl", "absolute")])
def test_whole_counter_matches_the_twin(name, output):
    model = Counter(name, output=output, remat=name == "bl", **SMALL)
    params, pair = random_weights(model), stack_pairs(scenes((32, 48)))

    def loss(params, pair):
        density = model.apply({"params": params}, pair)
        return (density**2).sum(), density

    gradients, density = compiled(jax.grad(loss, has_aux=True))(params, pair)
    twin = layers.load_weights(counter.Counter(model), params).eval()
    expected = twin(layers.channels_first(pair.rgb), layers.channels_first(pair.aux))
    expected.square().sum().backward()
    assert_close(density, expected)
    assert_gradients_close(gradients, twin)


def test_pretraining_loss_matches_the_twin():
    model = MaskedAutoencoder(Counter("bl", **SMALL).trunk())
    params, pair = random_weights(model), stack_pairs(scenes((32, 32)))
    masked = np.random.default_rng(0).random(pair.valid.shape) < 0.3
    rebuilt = forward(model, params, pair)
    originals = layers.channels_first(pair.rgb), layers.channels_first(pair.aux)
    expected = layers.load_weights(counter.MaskedAutoencoder(model.backbone), params).eval()(*originals)
    assert_close(layers.channels_first(rebuilt.aux), expected[1])
    expected_loss = counter.reconstruction_loss(expected, originals, torch.tensor(masked))
    assert_close(reconstruction_loss(rebuilt, pair, masked), expected_loss)


def test_padding_changes_no_density():
    model = Counter("bl", **SMALL)
    params, examples = random_weights(model), scenes((27, 41))
    tight, loose = (
        np.asarray(forward(model, params, stack_pairs(examples, size))) for size in (None, (48, 64))
    )
    np.testing.assert_allclose(loose[:, :4, :6], tight, atol=1e-4 * tight.max())
    assert np.count_nonzero(loose) == 4 * 6


@pytest.mark.parametrize(("name", "original"), [("csrnet", 16.26e6), ("bl", 21.50e6)])
def test_sizes_are_those_of_the_original_networks(name, original):
    def weights(row):
        return count_weights(Counter(**load_config(f"rgbtcc:{name}_{row}").model))

    assert weights("rgb") == pytest.approx(original, rel=1e-3)
    assert weights("early") == weights("rgb") + 27 * 64
    assert weights("late") < weights("mat") == pytest.approx(original, rel=0.15)


def test_remat_keeps_far_less_for_the_gradient():
    def kept(remat):
        model, pair = Counter("bl", "late", remat=remat), stack_pairs(scenes((512, 512)))
        _, pull_back = jax.eval_shape(
            lambda params: jax.vjp(lambda params: model.apply({"params": params}, pair), params),
            weight_shapes(model),
        )
        return sum(array.size for array in jax.tree.leaves(pull_back))

    assert kept(remat=True) < kept(remat=False) / 3
