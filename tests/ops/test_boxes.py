import numpy as np
from pycocotools import mask as coco

from rgbt_jax.ops.anchors import fitted_anchors, grid_anchors
from rgbt_jax.ops.boxes import covered_share, decode, encode, iou


def as_corners(xywh):
    return np.concatenate([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]], 1)


def test_overlaps_equal_those_of_pycocotools():
    first, second = np.random.default_rng(0).uniform(1, 40, (2, 30, 4))
    corners = as_corners(first), as_corners(second)
    np.testing.assert_allclose(iou(*corners), coco.iou(first, second, [0] * 30), atol=1e-5)
    np.testing.assert_allclose(covered_share(*corners), coco.iou(first, second, [1] * 30), atol=1e-5)


def test_deltas_are_those_of_rcnn_and_decode_inverts_them():
    reference, box = np.array([10.0, 10, 20, 50]), np.array([10.0, 30, 30, 50])
    deltas = np.array([5 / 10, 10 / 40, np.log(2), np.log(0.5)])
    np.testing.assert_allclose(encode(box, reference), deltas, atol=1e-6)
    np.testing.assert_allclose(decode(deltas, reference), box, atol=1e-4)


def test_padding_and_wild_deltas_stay_finite():
    empty = np.zeros((1, 4))
    assert iou(empty, empty) == 0
    assert np.isfinite(encode(empty, empty)).all()
    assert np.isfinite(decode(np.full(4, 1e4), np.array([0.0, 0, 9, 9]))).all()


def test_anchors_are_centred_on_cells_by_row_column_and_height():
    anchors = grid_anchors(2, 3, (10, 20), 0.5).reshape(2, 3, 2, 4)
    assert anchors[1, 2, 1].tolist() == [20 - 5, 12 - 10, 20 + 5, 12 + 10]


def test_fitted_anchors_span_the_people_but_not_an_outlier():
    heights = np.append(np.linspace(40, 80, 99), 5000)
    fitted, aspect = fitted_anchors(np.stack([0.3 * heights, heights], 1))
    assert 30 < fitted[0] <= 40 and 80 <= fitted[-1] < 120
    assert aspect == 0.3
