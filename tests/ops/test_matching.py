import jax
import numpy as np

from rgbt_jax.ops.matching import match, pair_proposals, sample
from rgbt_jax.structures import Boxes, Detections


def strips(*spans):
    """Boxes of one height, whose IoU is that of their spans."""
    return np.array([[left, 0, right, 10] for left, right in spans], np.float32)


def states(candidates, labels, valid=None):
    valid = np.ones(len(candidates), bool) if valid is None else np.array(valid)
    matches = jax.jit(match)(candidates, valid, labels, 0.7, 0.3)
    return np.where(matches.positive, "person", np.where(matches.valid, "background", "neither")).tolist()


def test_candidates_are_person_background_or_neither_by_their_iou():
    person = Boxes(strips((0, 10)), np.array([False]), np.array([True]))
    candidates = strips((0, 10), (0, 8), (0, 5), (0, 2), (50, 60), (0, 10))
    expected = ["person", "person", "neither", "background", "background", "neither"]
    assert states(candidates, person, [True] * 5 + [False]) == expected


def test_a_person_whom_no_candidate_fits_still_gets_the_best_one():
    person = Boxes(strips((0, 10)), np.array([False]), np.array([True]))
    assert states(strips((0, 2), (0, 1)), person) == ["person", "background"]


def test_an_ignore_region_is_neither_but_a_person_inside_it_counts_and_padding_does_not():
    labels = Boxes(
        strips((0, 100), (80, 90), (200, 210)), np.array([True, False, False]), np.array([True, True, False])
    )
    candidates = strips((0, 100), (10, 15), (80, 90), (96, 106), (200, 210))
    assert states(candidates, labels) == ["neither", "neither", "person", "background", "background"]


def test_a_sample_keeps_to_its_share_of_positives_and_changes_with_the_key():
    labels = Boxes(strips((0, 10), (20, 30)), np.zeros(2, bool), np.ones(2, bool))
    candidates = strips(*[(0, 10)] * 20, *[(20, 30)] * 20, *[(50, 60)] * 40)
    matches = jax.jit(match)(candidates, np.ones(80, bool), labels, 0.5, 0.5)
    draw = jax.jit(lambda seed: sample(jax.random.key(seed), jax.numpy.arange(80), matches, 16, 0.25))
    index, drawn = jax.device_get(draw(0))
    assert drawn.positive.sum() == 4 and drawn.valid.all()
    assert len(set(index)) == 16 and (index[~drawn.positive] >= 40).all()
    np.testing.assert_array_equal(drawn.person[drawn.positive], candidates[index[drawn.positive]])
    assert set(index) != set(draw(1)[0].tolist())


def test_every_proposal_enters_the_union_once_and_an_unmatched_one_serves_both_cameras():
    valid = np.array([True, True, True, False])
    rgb = Detections(strips((0, 10), (3, 13), (30, 40), (70, 80)), np.array([1.0, 2, 3, 4]), valid)
    aux = Detections(strips((70, 80), (1, 11), (38, 48), (30, 40)), np.array([5.0, 6, 7, 8]), valid)
    rois = jax.device_get(jax.jit(pair_proposals)(rgb, aux, 0.5))
    lefts_and_scores = np.stack([rois.rgb[:, 0], rois.aux[:, 0], rois.scores], 1)[rois.valid]
    assert sorted(lefts_and_scores.tolist()) == [[0, 1, 6], [3, 3, 2], [30, 30, 3], [38, 38, 7], [70, 70, 5]]
