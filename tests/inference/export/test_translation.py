"""Small JAX programs, translated and run in ONNX Runtime. JAX itself is the reference."""

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from flax import linen as nn
from jax import lax
from onnx import helper

from rgbt_jax.examples import Example
from rgbt_jax.inference.export.graph import Graph, Value
from rgbt_jax.inference.export.onnx_file import OPSET
from rgbt_jax.inference.export.resizing import resized
from rgbt_jax.inference.export.translation import translate
from rgbt_jax.pipeline.augment import resize

X = np.random.default_rng(0).standard_normal((2, 5, 6, 4)).astype(np.float32)
KERNEL = np.random.default_rng(1).standard_normal((3, 2, 4, 4)).astype(np.float32)
LAYOUT = ("NHWC", "HWIO", "NHWC")


def translated(function, x):
    graph, inputs = Graph(), [Value("x", x.shape, x.dtype)]
    results = jax.tree.leaves(translate(graph, function, *inputs))
    outputs = [graph.op("Identity", value, shape=value.shape) for value in results]
    proto = graph.with_constants(graph.to_proto(inputs, outputs))
    return helper.make_model_gen_version(proto, opset_imports=[helper.make_opsetid("", OPSET)])


def run(function, x):
    file = translated(function, x)
    onnx.checker.check_model(file, full_check=True)
    return onnxruntime.InferenceSession(file.SerializeToString()).run(None, {"x": x})


def wild(x):
    """Indices that depend on the data, some of them negative or out of range."""
    return (x * 4).astype(jnp.int32)


def doubled_until_large(x):
    return lax.while_loop(lambda state: abs(state[0]) < 9, lambda s: (s[0] * 2, s[1] + 1), (x, 0))


PROGRAMS = {
    "activations": lambda x: [
        f(x) for f in (nn.gelu, nn.elu, nn.silu, nn.softmax, nn.relu6, jax.nn.standardize, lax.erfc, jnp.exp2)
    ],
    "arithmetic": lambda x: (wild(x) // 3, wild(x) % 3, x**-2, jnp.round(x), lax.clamp(-0.5, x, 1.0)),
    "booleans": lambda x: (jnp.where(x > 0, x > 1, x != 0), (x > 0).argmax(1), (x > -1).all(2), wild(x) & 5),
    "shapes": lambda x: (x[:, ::-1, 1::2], jnp.tile(x, 2), jnp.unstack(x), jnp.split(x, [1], 2), x.cumsum(1)),
    "padding": lambda x: lax.pad(x, 7.0, [(0, 0, 0), (1, -1, 2), (-2, 3, 0), (0, 1, 1)]),
    "products": lambda x: (jnp.einsum("bhwc,bhvc->vbwh", x, x), jnp.einsum("bhwc,ijcd->dbj", x, KERNEL)),
    "convolutions": lambda x: (
        lax.conv_general_dilated(x, KERNEL, (2, 1), ((0, 2), (1, 0)), None, (1, 2), LAYOUT),
        lax.conv_general_dilated(x, KERNEL[:, :, :1], (1, 1), "SAME", None, None, LAYOUT, 4),
        lax.conv_transpose(x, KERNEL, (2, 2), "SAME"),
    ),
    "pools": lambda x: (
        nn.max_pool(x, (3, 2), (2, 2), "SAME"),
        nn.avg_pool(x, (2, 3), (1, 2), "SAME"),
        lax.reduce_window(x, jnp.inf, lax.min, (1, 2, 2, 1), (1, 1, 1, 1), "VALID", None, (1, 2, 1, 1)),
        lax.reduce_window(x > 1, False, lax.bitwise_or, (1, 2, 2, 1), (1, 2, 2, 1), "SAME"),
    ),
    "resize": lambda x: [jax.image.resize(x, (2, 10, 3, 4), method) for method in ("bilinear", "nearest")],
    "ties": lambda x: (lax.top_k(jnp.where(x > 0, 1.0, -jnp.inf), 3), wild(x).argsort(2), jnp.sort(x, 1)),
    "gathers": lambda x: (
        x[:, wild(x[0, 0])],
        x[wild(x[0, 0, 0]), :, wild(x[1, 0, 0]), 1:3],
        jnp.take(x, wild(x[0, 0]), axis=2, fill_value=9),
        jnp.take_along_axis(x, x.argmax(1, keepdims=True), 1),
    ),
    "dynamic slices": lambda x: (
        jax.vmap(lambda image, at: lax.dynamic_slice(image, at, (2, 3, 4)))(x, wild(x[:, 0, 0, :3])),
        lax.dynamic_slice(x, wild(x[1, 1, 1]), (1, 2, 3, 4)),
        lax.dynamic_update_slice(x, -x[:1, :2, :3], wild(x[1, 2, 1])),
    ),
    "scans": lambda x: (
        lax.scan(lambda total, row: (total / 2 + row * x[0, 0], total), x[0, 1], x[1], reverse=True),
        lax.map(jax.checkpoint(lambda row: row @ row.T), x[0], batch_size=2),
    ),
    "while": lambda x: (jax.vmap(doubled_until_large)(x.ravel()), doubled_until_large(x[0, 0, 0, 0] + 99)),
    "branches": lambda x: lax.map(
        lambda y: lax.switch(wild(y), [lambda: y, lambda: x.sum(), lambda: 2 * y]), x.ravel()
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_what_jax_gives(name):
    expected = jax.tree.leaves(jax.jit(PROGRAMS[name])(X))
    for ours, theirs in zip(run(PROGRAMS[name], X), expected, strict=True):
        np.testing.assert_allclose(ours, np.asarray(theirs), rtol=1e-4, atol=1e-5, strict=True)


def test_confident_scores_keep_their_order():
    logits = np.arange(10, 40, dtype=np.float32)
    np.testing.assert_allclose(run(nn.log_sigmoid, logits)[0], -np.log1p(np.exp(-logits)), rtol=1e-4)


def test_a_mask_that_hides_nothing_leaves_no_operator():
    def kinds(valid):
        file = translated(lambda x: jnp.where(jnp.asarray(valid)[:, ::2, None], x[0, :, :3], 0), X)
        return {node.op_type for node in file.graph.node}

    assert "Where" not in kinds(np.ones((5, 6), bool))
    assert "Where" in kinds(np.eye(5, 6, dtype=bool))


@pytest.mark.parametrize("size", [(71, 93), (30, 40), (24, 32), (13, 17)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_resizing_is_the_hosts(size, dtype):
    frame = np.random.default_rng(0).integers(0, 256, (48, 64, 3)).astype(dtype)
    (ours,) = run(lambda frame: resized(frame, size), frame)
    differs = ~np.isclose(ours, resize(Example.unlabelled(frame, frame), size).rgb, rtol=0, atol=0.01)
    assert differs.mean() < 0.005
