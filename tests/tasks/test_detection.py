import dataclasses
import functools
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
import torch

from benchmarks.twin import detector as twin
from benchmarks.twin.layers import as_torch, channels_first, load_weights
from rgbt_jax.configs.detection import TABLE_ROWS
from rgbt_jax.configs.loading import load_config
from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Example, Labels, Split
from rgbt_jax.models.detector import Detector
from rgbt_jax.models.weights import flat, nested, weight_shapes
from rgbt_jax.ops.convolution import plain_convolution
from rgbt_jax.ops.matching import RoiPairs
from rgbt_jax.pipeline.augment import Augmentation, flip, resize
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import BATCH_AXIS, Batch, Detections
from rgbt_jax.tasks.detection.training import Detection

TINY = Detector(
    **{"width": 0.03, "fusion_dim": 8, "fusion_heads": 2, "head_dim": 8, "head_heads": 2, "dropout": 0.0},
    **{"anchor_heights": (15.0, 27.0), "candidates": 40, "proposals": 6},
)
# Samples so large that they take every candidate, which leaves nothing to chance.
EXHAUSTIVE = Detection(
    TINY,
    most_boxes=3,
    rpn_samples=999,
    train_candidates=40,
    train_proposals=6,
    roi_samples=99,
    roi_positive_share=1.0,
)
PEOPLE = [[4.2, 3.1, 15.3, 29.4], [30.5, 8.2, 37.1, 24.9], [38.2, 0.7, 47.5, 30.3]]


pytestmark = pytest.mark.usefixtures("quick_to_compile")


def labels_of(xyxy, ignore=(), size=(32, 80), aux_shift=None):
    boxes = BoxLabels.of_people(xyxy)
    boxes.ignore[list(ignore)] = True
    aux = None if aux_shift is None else dataclasses.replace(boxes, xyxy=boxes.xyxy + np.float32(aux_shift))
    return Labels("frame", size, boxes.centres(), boxes, aux)


def batch_of(task, *labels):
    rng = np.random.default_rng(0)
    examples = [Example(*rng.integers(0, 256, (2, *frame.size, 3), np.uint8), frame) for frame in labels]
    targets = jax.tree.map(lambda *leaves: np.stack(leaves), *map(task.targets, labels))
    return Batch(stack_pairs(examples), targets, rng.integers(2**32, size=(len(labels), 2), dtype=np.uint32))


def random_weights(model):
    rng = np.random.default_rng(1)

    def draw(name, shape):
        spread = np.sqrt(1.5 / np.prod(shape[:-1])) if name.endswith("kernel") else 0.1
        return rng.normal(name.endswith("scale"), spread, shape).astype(np.float32)

    return nested({name: draw(name, weight.shape) for name, weight in flat(weight_shapes(model)).items()})


def mean_gradients(task, params, batch):
    return jax.lax.pmean(
        jax.value_and_grad(task.loss, has_aux=True)(params, batch, jax.random.key(0)), BATCH_AXIS
    )


@functools.cache
def step_for(task, devices=1):
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:devices]), (BATCH_AXIS,))
    specs = {"in_specs": (jax.P(), jax.P(BATCH_AXIS)), "out_specs": jax.P()}
    step = jax.shard_map(functools.partial(mean_gradients, task), mesh=mesh, check_vma=False, **specs)
    return jax.jit(step, compiler_options={"xla_backend_optimization_level": 0})


def test_the_total_loss_and_its_gradients_match_the_twin():
    params = random_weights(TINY)
    one_unseen = dataclasses.replace(labels_of(PEOPLE[1:2]), aux_boxes=labels_of(PEOPLE[:2]).boxes)
    batch = batch_of(EXHAUSTIVE, labels_of(PEOPLE, ignore=[2], aux_shift=0.4), one_unseen)
    (loss, parts), gradients = step_for(EXHAUSTIVE)(params, batch)

    reference = load_weights(twin.Detector(TINY), params)
    images = channels_first(batch.pair.rgb), channels_first(batch.pair.aux)
    expected = reference.loss(EXHAUSTIVE, *images, twin.unpadded_labels(batch.targets))
    expected.backward()

    assert set(parts) == {"rpn_rgb", "rpn_aux", "class", "bbox", "content_aware"} and min(parts.values()) > 0
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    for name, gradient in as_torch(reference, gradients).items():
        assert gradient.any(), name
        torch.testing.assert_close(
            gradient, reference.get_parameter(name).grad, rtol=1e-2, atol=1e-4, msg=name
        )


def test_detections_match_the_twin():
    params, pair = random_weights(TINY), batch_of(EXHAUSTIVE, labels_of([]), labels_of([])).pair
    found = EXHAUSTIVE.predictor.predict(
        params, [Example(rgb, aux, labels_of([])) for rgb, aux in zip(pair.rgb, pair.aux, strict=True)]
    )
    with torch.no_grad():
        expected = load_weights(twin.Detector(TINY), params)(
            channels_first(pair.rgb), channels_first(pair.aux)
        )
    for prediction, (boxes, scores) in zip(found, expected, strict=True):
        assert len(boxes) > 1
        np.testing.assert_allclose(prediction.boxes, boxes, atol=1e-2)
        np.testing.assert_allclose(prediction.scores, scores, atol=1e-4)


@pytest.mark.parametrize(
    "second",
    [labels_of([]), labels_of(PEOPLE), labels_of([[-9, -9, 99, 99]], ignore=[0]), labels_of([[5, 5, 5, 20]])],
)
def test_empty_images_give_finite_gradients_from_the_same_program(second):
    step = step_for(EXHAUSTIVE)
    (loss, _), gradients = step(random_weights(TINY), batch_of(EXHAUSTIVE, labels_of([]), second))
    assert 0 < loss < np.inf
    assert all(np.isfinite(gradient).all() for gradient in jax.tree.leaves(gradients))
    assert step._cache_size() == 1


def compare_one_device_with_two():
    # Late fusion, because CAT would double the time to compile and has nothing that crosses devices.
    model = TINY.clone(fusion="late", dropout=0.2, dense_rpn=True)
    task = dataclasses.replace(EXHAUSTIVE, model=model, roi_samples=6, content_weight=0.1)
    inputs = random_weights(model), batch_of(task, labels_of(PEOPLE), labels_of([]))
    with plain_convolution(True):
        one, two = (jax.tree.leaves(step_for(task, devices)(*inputs)) for devices in (1, 2))
    for first, second in zip(one, two, strict=True):
        np.testing.assert_allclose(first, second, rtol=1e-3, atol=1e-5 * max(1, np.abs(second).max()))


def test_two_devices_sample_drop_out_and_group_embeddings_as_one_does():
    script = f"import runpy; runpy.run_path({__file__!r})['compare_one_device_with_two']()"
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "2",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("variant", TABLE_ROWS)
def test_each_table_row_has_the_losses_of_its_parts(variant):
    config = load_config(f"kaist:{variant}")
    task = Detection.for_data(
        config.model.to_dict(),
        config.detection.to_dict(),
        Split([labels_of(PEOPLE)], None),
        np.float32,
        Augmentation(),
    )
    shares = jax.tree.map(lambda x: x[None], batch_of(task, labels_of(PEOPLE)))
    loss = jax.vmap(task.loss, (None, 0, None), axis_name=BATCH_AXIS)
    _, parts = jax.eval_shape(loss, weight_shapes(task.model), shares, jax.random.key(0))
    rpns = {"rpn"} if variant in ("halfway", "one_rpn") else {"rpn_rgb", "rpn_aux"}
    assert set(parts) == {"class", "bbox"} | rpns | ({"content_aware"} if variant == "pairwise" else set())


def bright_box(image):
    """The edges of a white rectangle on black, to a small share of a pixel."""
    mass = image[..., 0] / 255
    columns, rows = mass.sum(0), mass.sum(1)
    centre = np.array([np.average(np.arange(len(sums)) + 0.5, weights=sums) for sums in (columns, rows)])
    half = np.array([rows.max(), columns.max()]) / 2
    return np.concatenate([centre - half, centre + half])


@pytest.mark.parametrize("flipped", [False, True])
def test_boxes_stay_on_their_pixels_through_flip_and_resize_and_come_back_in_the_callers(flipped):
    image = np.zeros((70, 101, 3), np.float32)
    image[20:55, 30:47] = 255
    example = Example(image, image, labels_of([[30, 20, 47, 55]], size=(70, 101)))
    example = flip(example) if flipped else example
    task = Detection(TINY, short_side=150, threshold=0.6)

    enlarged = resize(example, (150, 216))
    np.testing.assert_allclose(task.targets(enlarged.labels)[0].xyxy[0], bright_box(enlarged.rgb), atol=0.1)

    predictor, pair = task.predictor, task.predictor.prepare([example])
    assert pair.valid.sum() == 150 * 216
    boxes = np.tile(bright_box(pair.rgb[0]), (4, 1))
    perfect = Detections(boxes, np.array([0.9, 0.5, 1e-5, 0.9]), np.array([True, True, True, False]))
    answer = predictor.postprocess(perfect, predictor.zoom((70, 101)))
    prediction = predictor.prediction(jax.device_get(answer))
    np.testing.assert_allclose(
        prediction.boxes[0], [54, 20, 71, 55] if flipped else [30, 20, 47, 55], atol=0.05
    )
    assert (prediction.count, prediction.scores.tolist()) == (1, pytest.approx([0.9, 0.5]))


def test_a_crop_cuts_people_and_ignores_those_mostly_outside_it():
    rgb, _ = EXHAUSTIVE.targets(
        labels_of([[-50, 0, -40, 20], [-4, 0, 6, 20], [44, 0, 54, 20]], size=(32, 48))
    )
    assert rgb.xyxy[rgb.valid].tolist() == [[0, 0, 6, 20], [44, 0, 48, 20]]
    assert rgb.ignore[rgb.valid].tolist() == [False, True]


def test_anchors_bounds_and_capacity_follow_the_data():
    crowd = labels_of([[0, 0, 10, 40]] * 200, size=(100, 200))
    task = Detection.for_data(
        {"anchor_heights": (), "anchor_aspect": 0.0},
        {},
        Split([crowd], None),
        np.float32,
        Augmentation(short_side=300),
    )
    assert task.model.anchor_heights[0] < 120 < task.model.anchor_heights[-1] < 200
    assert (task.model.anchor_aspect, task.min_height) == (0.25, 20)
    assert task.targets(crowd)[0].valid.sum() == 200 < task.model.proposals


@pytest.mark.parametrize(
    ("labels", "message"),
    [(labels_of([]), "no people"), (Labels("dots", (9, 9), np.ones((1, 2))), "needs boxes")],
)
def test_labels_that_cannot_train_a_detector_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        Detection.for_data({}, {}, Split([labels], None), np.float32, Augmentation())


def test_someone_labelled_only_in_the_second_camera_is_a_person_to_the_head():
    seen, shifted, unseen = [4, 2, 14, 30], [10, 2, 20, 30], [50, 2, 60, 30]
    labels = dataclasses.replace(labels_of([seen]), aux_boxes=labels_of([shifted, unseen]).boxes)
    proposed = RoiPairs(np.float32([unseen]), np.float32([unseen]), np.ones(1), np.ones(1, bool))
    rois, matches = jax.jit(EXHAUSTIVE._sample_rois)(jax.random.key(0), proposed, *EXHAUSTIVE.targets(labels))
    # The shifted label is the same person as the RGB one, and must not teach a second box.
    assert sorted(rois.rgb[matches.positive].tolist()) == [seen, unseen, unseen]
    np.testing.assert_array_equal(matches.person[matches.positive], rois.rgb[matches.positive])


def test_validation_chooses_the_threshold_and_its_predictions_take_it():
    boxes = np.float32([*PEOPLE[:2], [60, 0, 70, 30]])
    found = Prediction(1, boxes=boxes, scores=np.array([0.9, 0.4, 0.1]))
    predictor, (recounted,) = EXHAUSTIVE.calibrated([found], [labels_of(PEOPLE[:2])])
    assert (predictor.threshold, recounted.count) == (pytest.approx(0.25), 2)
