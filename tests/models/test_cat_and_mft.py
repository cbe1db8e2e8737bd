import jax
import numpy as np
import pytest
import torch

from benchmarks.twin import detector as twin
from benchmarks.twin.layers import channels_first, load_weights
from rgbt_jax.models.cat import CAT
from rgbt_jax.models.mft import MFT
from rgbt_jax.models.vit import Encoder


def random_weights(module, *inputs):
    rng = np.random.default_rng(1)
    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), *inputs, False))["params"]
    return jax.tree.map(lambda shape: rng.normal(0, 0.3, shape.shape).astype(np.float32), shapes)


def run(module, params, *inputs):
    return jax.jit(lambda *arrays: module.apply({"params": params}, *arrays, False))(*inputs)


def features(*shape):
    """One non-negative map for each camera, as a ReLU leaves them."""
    return np.random.default_rng(0).random((2, *shape), np.float32)


def test_cross_modality_attention_takes_only_its_keys_from_the_other_camera():
    tokens = features(5, 4)
    encoder = Encoder(heads=1, cross_modality=True)
    params = random_weights(encoder, tokens, None)
    _, state = encoder.apply({"params": params}, tokens, None, False, capture_intermediates=True)
    normed, found = (
        state["intermediates"][name]["__call__"][0] for name in ("attention1_norm", "attention1")
    )

    def project(x, name):
        return x @ params["attention1"][name]["kernel"] + params["attention1"][name].get("bias", 0)

    for own, other in ((0, 1), (1, 0)):
        # Equation 1: softmax(alpha Q_c K_t') V_c.
        weights = np.exp(project(normed[own], "query") @ project(normed[other], "key").T / np.sqrt(4))
        expected = project(weights / weights.sum(1, keepdims=True) @ project(normed[own], "value"), "out")
        np.testing.assert_allclose(found[own], expected, atol=1e-5)


@pytest.mark.parametrize(("patch", "pairwise"), [(3, False), (16, False), (3, True)])
def test_cat_matches_its_twin_whatever_the_padding(patch, pairwise):
    rgb, aux = features(2, 20, 34, 6)
    module = CAT(patch, dim=8, heads=2, pairwise=pairwise)
    padding = ((0, 0), (0, 14), (0, 20), (0, 0))
    inputs = np.pad(rgb, padding), np.pad(aux, padding), np.pad(np.ones((2, 20, 34), bool), padding[:3])
    params = random_weights(module, *inputs)

    with torch.no_grad():
        reference = load_weights(twin.CAT(6, patch, 8, 2, pairwise=pairwise), params)
        expected = reference(channels_first(rgb), channels_first(aux))
    for found, wanted in zip(run(module, params, *inputs), expected, strict=True):
        np.testing.assert_allclose(found[:, :20, :34], wanted.permute(0, 2, 3, 1), atol=1e-4)


def test_cat_starts_as_the_identity():
    rgb, aux = features(1, 4, 4, 6)
    first_run = jax.jit(
        CAT(3, 8, 2).init_with_output,
        static_argnums=4,
        compiler_options={"xla_backend_optimization_level": 0},
    )
    outputs, _ = first_run(jax.random.key(0, impl="rbg"), rgb, aux, np.ones((1, 4, 4), bool), False)
    np.testing.assert_array_equal(outputs, (rgb, aux))


def test_mft_matches_its_twin():
    cameras = list(features(5, 6, 6, 4))
    params = random_weights(MFT(8, 2), cameras)
    found = run(MFT(8, 2), params, cameras)
    with torch.no_grad():
        expected = load_weights(twin.MFT(4, 6, 8, 2), params)(*map(channels_first, cameras))
    for ours, theirs in zip((found.logits, found.deltas, found.embeddings), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_skipping_the_last_layers_patch_queries_changes_nothing():
    tokens = features(7, 8)
    params = random_weights(Encoder(2), tokens, None)
    whole, short = (run(Encoder(2, outputs=outputs), params, tokens, None) for outputs in (None, 2))
    np.testing.assert_allclose(short, whole[:, :2], atol=1e-5)
