import json
from pathlib import Path

import jax
import numpy as np
import PIL.Image
import pytest

import rgbt_jax
from rgbt_jax.models.detr.network import Detr

REFERENCE = json.loads(Path(__file__).with_name("detr_reference.json").read_text())["images"]


def padded(image, height, width):
    """With a padding that is not black, which the mask must hide."""
    canvas, valid = np.full((1, height, width, 3), 200, np.float32), np.zeros((1, height, width), bool)
    canvas[0, : len(image), : image.shape[1]], valid[0, : len(image), : image.shape[1]] = image, True
    return canvas, valid


def test_the_published_weights_give_the_boxes_and_scores_of_transformers(real_data):
    model = rgbt_jax.load("people", dtype="float32")
    apply = jax.jit(model.predictor.network.apply)
    for name, expected in REFERENCE.items():
        height, width = expected["size"]
        image = np.asarray(PIL.Image.open(real_data / name).convert("RGB"))[:height, :width]
        logits, boxes = apply({"params": model.params}, *padded(image, 480, 640))
        scores, centres, sides = jax.nn.softmax(logits[0]), *np.split(np.array(expected["boxes"]), 2, 1)
        assert max(expected["person"]) > 0.9
        np.testing.assert_allclose(scores[:, 1], expected["person"], atol=1e-3)
        np.testing.assert_allclose(scores[:, -1], expected["nothing"], atol=1e-3)
        np.testing.assert_allclose(boxes[0], np.hstack([centres - sides / 2, centres + sides / 2]), atol=1e-3)


@pytest.mark.usefixtures("quick_to_compile")
def test_bfloat16_on_a_larger_canvas_stays_near_float32():
    tiny = Detr(blocks=(1, 1, 1, 1), width=4, dim=16, heads=2, hidden=16, layers=1, queries=5, classes=3)
    rng = np.random.default_rng(0)
    image = rng.uniform(0, 255, (50, 61, 3))
    shapes = jax.eval_shape(tiny.init, jax.random.key(0), *padded(image, 64, 64))
    params = jax.tree.map(lambda x: rng.normal(0, (x.size / x.shape[-1]) ** -0.5, x.shape), shapes)
    _, exact = jax.jit(tiny.apply)(params, *padded(image, 64, 64))
    quick = jax.jit(tiny.clone(dtype=jax.numpy.bfloat16).apply)
    (_, same), (_, other) = (quick(params, *padded(each, 64, 96)) for each in (image, 255 - image))
    assert np.abs(same - exact).max() < np.abs(other - exact).max() / 5
