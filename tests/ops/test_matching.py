import jax
import numpy as np

from rgbt_jax.ops.matching import Sampling, pair_proposals, sample_candidates
from rgbt_jax.structures import Boxes, Detections

draw = jax.jit(sample_candidates, static_argnums=4)


def strips(*spans):
    """Boxes of one height, whose IoU is that of their spans."""
    return np.array([[left, 0, right, 10] for left, right in spans], np.float32)


def states(candidates, labels, valid=None):
    valid = np.ones(len(candidates), bool) if valid is None else np.array(valid)
    sample = jax.device_get(draw(jax.random.key(0), candidates, valid, labels, Sampling(64, 1.0, 0.7, 0.3)))
    found = np.where(sample.positive, "person", np.where(sample.valid, "background", "neither"))
    return found[np.argsort(sample.index)].tolist()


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
    first, second = (
        draw(jax.random.key(seed), candidates, np.ones(80, bool), labels, Sampling(16, 0.25, 0.5, 0.5))
        for seed in (0, 1)
    )
    assert first.positive.sum() == 4 and first.valid.all()
    assert len(set(first.index.tolist())) == 16 and (first.index[~first.positive] >= 40).all()
    np.testing.assert_array_equal(first.person[first.positive], candidates[first.index[first.positive]])
    assert set(first.index.tolist()) != set(second.index.tolist())


def test_every_proposal_enters_the_union_once_and_an_unmatched_one_serves_both_cameras():
    rgb = Detections(
        strips((0, 10), (3, 13), (30, 40), (70, 80)), np.ones(4), np.array([True, True, True, False])
    )
    aux = Detections(
        strips((70, 80), (1, 11), (38, 48), (30, 40)), np.ones(4), np.array([True, True, True, False])
    )
    rois = pair_proposals(rgb, aux, 0.5)
    lefts = zip(rois.rgb[rois.valid, 0].tolist(), rois.aux[rois.valid, 0].tolist(), strict=True)
    assert sorted(lefts) == [(0, 1), (3, 3), (30, 30), (38, 38), (70, 70)]
