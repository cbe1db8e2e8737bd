import jax
import numpy as np
import pytest
import scipy.stats

from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Labels, Split
from rgbt_jax.losses.centres import giou_losses, heatmap_losses, poisson_loss, region_count_loss
from rgbt_jax.metrics.localisation import precision_and_recall
from rgbt_jax.models.centres import CentreNetwork, Maps, _detections
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.centres.prediction import PointPredictor
from rgbt_jax.tasks.centres.scale import working_short_side
from rgbt_jax.tasks.centres.targets import centre_targets, density_map
from rgbt_jax.tasks.centres.training import CentreCounting


def test_each_person_has_one_centre_and_one_box_and_ignore_regions_teach_nothing():
    people = [[4, 4, 16, 32], [30, 10, 38, 26]]
    # The third is mostly outside the crop, and the fourth is marked to be ignored.
    xyxy = np.float32([*people, [44, 0, 60, 8], [20, 32, 28, 40]])
    targets = centre_targets(xyxy, np.array([False, False, False, True]), (40, 48), (48, 48))
    assert np.argwhere(targets.heat >= 1).tolist() == [[4, 2], [4, 8]]
    assert targets.boxes[targets.heat >= 1].tolist() == people
    assert [targets.box_weights[:, half].sum() for half in (slice(6), slice(6, None))] == pytest.approx(
        [1, 1]
    )
    assert np.argwhere(~targets.known).tolist() == [[0, 11], [1, 11], [8, 5], [8, 6], [9, 5], [9, 6]]


@pytest.mark.parametrize(("top", "centres"), [(-30, [[7, 5]]), (-110, [])])
def test_a_person_taller_than_the_crop_keeps_their_box_and_their_legs_are_nobody(top, centres):
    box = [2, top, 42, top + 120]
    targets = centre_targets(np.float32([box]), np.array([False]), (48, 48), (48, 48))
    assert np.argwhere(targets.heat >= 1).tolist() == centres and targets.known.all()
    assert targets.boxes[targets.heat >= 1].tolist() == [box] * len(centres)


def test_the_density_holds_each_person_in_the_crop_once():
    density = density_map(np.float32([[0, 0], [20, 12], [31, 5], [-1, 5]]), (20, 30), (32, 32))
    assert density.sum() == pytest.approx(2) and not density[3].any()


def test_the_losses_follow_their_equations():
    # They share 1 of 7 square pixels, in a hull of 9.
    assert giou_losses(np.float32([0, 0, 2, 2]), np.float32([1, 1, 3, 3])) == pytest.approx(1 - 1 / 7 + 2 / 9)
    expected = np.log(2) / 4 * np.array([1, 0.5**4, 1])
    np.testing.assert_allclose(heatmap_losses(np.zeros(3), np.array([1, 0.5, 0])), expected, rtol=1e-5)
    counts, rates = np.array([0.0, 2.0, 5.0]), np.array([0.5, 1.0, 7.0])
    deviance = scipy.stats.poisson.logpmf(counts, counts) - scipy.stats.poisson.logpmf(counts, rates)
    assert poisson_loss(np.log(rates), counts) == pytest.approx(deviance.sum(), rel=1e-5)
    # The squares hold 4 each for 1 and 6, and the whole holds 8 for 7.
    assert region_count_loss(np.zeros((2, 4)), np.array([[1.0, 0, 6, 0], [0] * 4])) == (3 + 2 + 1) / 2


@pytest.mark.parametrize(("height", "side"), [(40, 480), (280, 96), (20, 624), (4, 960)])
def test_the_working_scale_brings_people_into_one_range_of_heights(height, side):
    boxes = BoxLabels.of_people([[0, 0, 9, height]])
    assert working_short_side([Labels("", (480, 640), boxes.centres(), boxes)]) == side


@pytest.mark.parametrize(("spacing", "side"), [(5, 1728), (12, 1080), (40, 648), (500, 480)])
def test_points_are_scaled_by_their_spacing_but_never_far_down(spacing, side):
    assert working_short_side([Labels("", (1080, 1920), np.float32([[0, 0], [spacing, 0]]))]) == side


def test_points_are_matched_one_to_one_at_their_best():
    labels = Labels("", (100, 100), np.float32([[10, 10], [14, 10], [80, 80]]))
    # Nearest first would give the second person to the first point, and leave the next without anyone.
    points = np.float32([[13, 10], [18, 10], [14, 10], [50, 50]])
    assert precision_and_recall([points], [labels], reach=0.05) == (2 / 4, 2 / 3)


@pytest.mark.parametrize("arrays", [np, jax.numpy])
def test_counted_points_are_the_density_and_an_empty_scene_is_zero(arrays):
    answer = {
        "density": arrays.full((2, 2), 0.01),
        "all_points": arrays.array([[12.0, 3.0], [9.0, 7.0], [2.0, 15.0]]),
        "all_scores": arrays.array([0.9, 0.6, 0.2]),
    }
    predictor = PointPredictor(CentreNetwork(), threshold=0.5, point_share=1.0)
    assert predictor.fitted(answer, (16, 16))["density"].tolist() == [[0, 2], [0, 0]]
    assert predictor.replace(point_share=0.0).fitted(answer, (16, 16))["count"] == pytest.approx(0.04)
    for share in (0.0, 0.5, 1.0):
        assert predictor.replace(threshold=0.95, point_share=share).fitted(answer, (16, 16))["count"] == 0


@pytest.mark.parametrize(("people", "point_share", "count"), [(2, 1, 2), (6, 0.5, 5.5), (9, 0, 8)])
def test_validation_counts_points_unless_the_density_does_better(people, point_share, count):
    points = np.float32([[4, 4], [12, 12], [12, 3]])
    summed = Prediction(8, np.full((2, 2), 2.0), scores=np.float32([0.7, 0.5, 0.3]), points=points)
    labels = Labels("", (16, 16), np.resize(points[:2], (people, 2)))
    predictor, (found,) = CentreCounting(CentreNetwork(), 0, (16, 16), 8).calibrated([summed], [labels])
    assert predictor.threshold == pytest.approx(0.4 if people == 2 else 0.1)
    assert predictor.point_share == point_share
    assert (found.count, found.found) == (count, min(people, 3))


def test_a_faint_heatmap_does_not_empty_a_crowd():
    summed = Prediction(8, np.full((2, 2), 2.0), scores=np.float32([0.04]), points=np.float32([[4, 4]]))
    labels = Labels("", (16, 16), np.full((8, 2), 4, np.float32))
    _, (found,) = CentreCounting(CentreNetwork(), 0, (16, 16), 8).calibrated([summed], [labels])
    assert found.count == 8


def test_a_frame_may_hold_more_people_than_nms_compares():
    logits = np.full((80, 80), -9.0, np.float32)
    logits[::2, ::2] = np.linspace(1, 3, 1600).reshape(40, 40)
    y, x = (np.indices(logits.shape, np.float32) + 0.5) * 4
    maps = Maps(logits, np.stack([x - 3, y - 3, x + 3, y + 3], -1), np.ones((80, 80), bool), None)
    found = jax.jit(_detections, static_argnums=2)(maps, np.float32([320, 320]), 2000)
    assert (found.valid & (found.scores > 0.5)).sum() == 1600


def test_of_a_chain_of_overlapping_peaks_every_other_one_stays():
    logits = np.full((4, 12), -9.0, np.float32)
    logits[1, 1:10:2] = 5, 4, 3, 2, 1
    y, x = (np.indices(logits.shape, np.float32) + 0.5) * 4
    # Neighbours are 8 px apart and 30 px wide: an IoU of 0.58, and of 0.3 with the next but one.
    maps = Maps(logits, np.stack([x + 20, y - 3, x + 50, y + 3], -1), np.ones((4, 12), bool), None)
    found = jax.jit(_detections, static_argnums=2)(maps, np.float32([200, 200]), 8)
    np.testing.assert_allclose(found.scores[found.valid][:3], scipy.special.expit([5, 3, 1]), rtol=1e-5)


def test_a_strip_is_refused_before_it_is_enlarged():
    with pytest.raises(InputError, match="2000x8 is too long and thin"):
        PointPredictor(CentreNetwork(), short_side=480).working_size((8, 2000))


@pytest.mark.parametrize(("colour", "grey"), [((90, 90, 91), True), ((200, 40, 90), False)])
def test_a_second_camera_keeps_its_colours_if_it_has_any(colour, grey):
    image = np.full((32, 32, 3), colour, np.uint8)
    train = Split([Labels("", (32, 32), np.float32([[4, 4]]))], lambda _: (image, image))
    assert CentreCounting.for_data({}, {}, train, np.float32, Augmentation()).model.grey_aux == grey
