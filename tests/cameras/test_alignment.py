import cv2
import numpy as np
import pytest

from rgbt_jax.cameras.alignment import fit_edges, fit_points
from rgbt_jax.cameras.images import read_pixels
from rgbt_jax.cameras.rig import map_points, warp
from rgbt_jax.errors import InputError

SIZE = (240, 320)
TILTED = np.array([[1.3, 0.06, -20], [-0.04, 1.32, 8], [1.5e-4, -1e-4, 1]])


def scene(seed):
    rng, image = np.random.default_rng(seed), np.zeros(SIZE, np.float32)
    for x, y, radius, shade in rng.integers([0, 0, 4, 0], [320, 240, 24, 255], (150, 4)).tolist():
        cv2.circle(image, (x, y), radius, shade, cv2.FILLED)
    return image


def errors(alignment, truth, aux_size):
    grid = np.mgrid[0.1:0.9:9j, 0.1:0.9:9j].reshape(2, -1).T * aux_size[::-1]
    return np.linalg.norm(
        map_points(np.array(alignment.rig.homography), grid) - map_points(truth, grid), axis=1
    )


def test_four_points_give_their_homography_and_a_wrong_fifth_shows_in_the_residual():
    aux = np.array([[10, 10], [200, 15], [190, 150], [20, 160], [100, 80]], float)
    rgb = cv2.perspectiveTransform(aux[None], TILTED)[0]
    assert errors(fit_points(rgb[:4], aux[:4], SIZE, (170, 210)), TILTED, (170, 210)).max() < 1e-2
    rgb[4] += 20
    assert fit_points(rgb, aux, SIZE, (170, 210)).residuals.argmax() == 4


@pytest.mark.parametrize(
    "rgb",
    [
        [[0, 0], [90, 0], [90, 90]],
        [[0, 0], [40, 40], [90, 90], [0, 90]],
        [[0, 0], [90, 0], [0, 90], [90, 90]],
    ],
    ids=["three", "on a line", "two swapped"],
)
def test_points_that_fix_no_view_are_refused(rgb):
    aux = np.array([[0, 0], [90, 0], [90, 90], [0, 90]], float)
    with pytest.raises(InputError, match="four"):
        fit_points(np.array(rgb, float), aux[: len(rgb)], SIZE, SIZE)


def test_edges_align_a_tilted_camera_of_another_size_and_the_opposite_contrast():
    pairs = [(scene(seed), warp(255 - scene(seed), np.linalg.inv(TILTED), (170, 210))) for seed in range(3)]
    assert errors(fit_edges(pairs, SIZE, (170, 210)), TILTED, (170, 210)).max() < 0.5


@pytest.mark.parametrize("aux", [scene(9), np.zeros(SIZE, np.float32)], ids=["another scene", "blank"])
def test_frames_with_nothing_in_common_fail(aux):
    with pytest.raises(InputError, match=r"alignment failed.*--points"):
        fit_edges([(scene(0), aux)], SIZE, SIZE)


@pytest.mark.parametrize(("scale", "degrees", "shift"), [(0.8, 3, (30, -30)), (1.2, -3, (-30, 20))])
def test_real_pairs_come_within_four_pixels(real_data, scale, degrees, shift):
    matrix = np.vstack([cv2.getRotationMatrix2D((320, 240), degrees, scale), [0, 0, 1]])
    matrix[:2, 2] += shift
    pairs = []
    for path in sorted((real_data / "msrs/val/rgb").iterdir())[::4]:
        thermal = read_pixels(path.parent.parent / "thermal" / path.name).astype(np.float32)
        pairs.append((read_pixels(path).mean(axis=2, dtype=np.float32), warp(thermal, matrix, (480, 640))))
    assert np.median(errors(fit_edges(pairs, (480, 640), (480, 640)), np.linalg.inv(matrix), (480, 640))) < 4
