import cv2
import jax
import numpy as np
import pytest

from rgbt_jax.examples import Example, Labels, Split
from rgbt_jax.models.detector import Detector
from rgbt_jax.ops.drift import drifts, without_drift
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.tasks.detection.calibration import with_usable_drift
from rgbt_jax.tasks.detection.prediction import BoxPredictor

SIZE = (110, 150)


def scene(down, right, seed=0):
    """Blobs, which the second camera sees inverted and moved."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(200, 240)), (0, 0), 3)
    world = np.dstack([np.where(noise > 0, 200, 40).astype(np.uint8)] * 3)
    rgb, aux = (world[40 - y :, 40 - x :][: SIZE[0], : SIZE[1]] for y, x in ((0, 0), (down, right)))
    return Example(rgb, 255 - aux, Labels("", SIZE, np.zeros((0, 2), np.float32)))


@pytest.mark.parametrize("canvas", [None, (128, 256)])
def test_a_slip_is_found_to_the_pixel_and_a_small_or_huge_one_is_left(canvas):
    slips = [(0, 8), (-7, 3), (12, -15), (0, 0), (2, -3), (0, 22), (35, 0)]
    found = jax.jit(drifts)(stack_pairs([scene(*slip) for slip in slips], canvas))
    assert found.tolist() == [[0, 8], [-7, 0], [12, -15], *[[0, 0]] * 4]


def test_the_image_moves_back_and_a_black_or_unrelated_camera_changes_nothing():
    slipped, black = scene(6, -8), np.zeros((*SIZE, 3), np.uint8)
    others = [(black, slipped.aux), (slipped.rgb, black), (scene(0, 0, seed=1).rgb, slipped.aux)]
    pair = stack_pairs([slipped, *(Example(*images, slipped.labels) for images in others)])
    aux = np.asarray(jax.jit(without_drift)(pair).aux)[:, : SIZE[0], : SIZE[1]]
    np.testing.assert_array_equal(aux[0, :-6, 8:], scene(0, 0).aux[:-6, 8:])
    np.testing.assert_array_equal(aux[1:], [images[1] for images in others])


@pytest.mark.parametrize(("slip", "kept"), [((1, 0), True), ((0, 9), False)])
def test_a_detector_that_trains_on_misaligned_cameras_does_not_align_them(slip, kept):
    example = scene(*slip)
    train = Split([example.labels] * 2, lambda _: (example.rgb, example.aux))
    assert with_usable_drift(BoxPredictor(Detector(undo_drift=True)), train).undo_drift == kept
