import dataclasses
import itertools

import numpy as np
import pytest
import scipy.signal
import torch

from rgbt_jax.examples import Labels
from rgbt_jax.metrics.game import (
    best_constant_error,
    errors_as_rgbt_cc,
    errors_as_shanghaitech_rgbd,
    errors_by_area,
    game_and_rmse,
)


def scores_of(densities, labels, errors=errors_by_area):
    return game_and_rmse(list(map(errors, densities, labels)), labels)


def pixelwise_game(error, level):
    side, (height, width) = 2**level, error.shape
    return sum(
        abs(
            error[
                i * height // side : (i + 1) * height // side, j * width // side : (j + 1) * width // side
            ].sum()
        )
        for i, j in itertools.product(range(side), repeat=2)
    )


@pytest.mark.parametrize("size", [(480, 640), (59, 91)])
def test_game_equals_spreading_each_cell_over_its_pixels(size):
    rng = np.random.default_rng(0)
    rows, columns = np.indices(size) // 8
    density = rng.random((rows.max() + 1, columns.max() + 1)) * 60 / rows.size * 64
    pixels_in_cell = np.zeros_like(density)
    np.add.at(pixels_in_cell, (rows, columns), 1)
    error = (density / pixels_in_cell)[rows, columns]
    points = rng.random((30, 2)) * size[::-1]
    np.subtract.at(error, tuple(points.astype(int).T[::-1]), 1)
    scores = scores_of([density], [Labels("a", size, points)])
    assert scores["game"] == pytest.approx([pixelwise_game(error, level) for level in range(4)])


def test_published_protocol_enlarges_bicubically_and_merges_coincident_heads():
    density = np.random.default_rng(0).random((60, 80), np.float32) / 800
    labels = Labels("a", (480, 640), np.array([[10.2, 20.7], [10.9, 20.1], [640, 480]]))
    error = torch.nn.functional.interpolate(torch.tensor(density)[None, None], scale_factor=8, mode="bicubic")
    error = error[0, 0].double().numpy() / 64
    error[[20, 479], [10, 639]] -= 1
    scores = scores_of([density], [labels], errors_as_rgbt_cc)
    assert scores["game"] == pytest.approx([pixelwise_game(error, level) for level in range(4)], rel=1e-4)


def test_scores_average_over_images_and_split_by_lighting():
    three = Labels("a", (8, 8), np.full((3, 2), 8.0), lighting="bright")
    labels = [three, dataclasses.replace(three, points=np.zeros((0, 2)), lighting="dark")]
    scores = scores_of([np.zeros((1, 1)), np.full((1, 1), 4.0)], labels)
    assert (scores["game"][0], scores["bright"]["game"][0], scores["dark"]["game"][0]) == (3.5, 3, 4)
    assert scores["rmse"] == pytest.approx(np.sqrt((9 + 16) / 2))
    assert best_constant_error(labels) == 1.5


def test_shanghaitechs_protocol_compares_cells_with_gaussians_that_narrow_with_depth():
    density = np.random.default_rng(0).random((27, 30)) / 300
    depth = np.where(np.arange(240) < 120, 0.25, 1.5) * np.ones((212, 1))
    # The third straddles both depths, and the last lies in the row of cells that the script cuts off.
    heads = {(20.5, 3.0): 0.25, (200.0, 100.9): 1.5, (121.0, 60.0): (3 * 0.25 + 6 * 1.5) / 9, (50, 210): None}
    true = np.zeros((26, 30))
    for (x, y), mean_depth in list(heads.items())[:3]:
        spike, bell = np.zeros_like(true), scipy.signal.windows.gaussian(25, 1.25 / mean_depth)
        spike[int(y) // 8, int(x) // 8] = 1
        true += scipy.signal.convolve2d(spike, np.outer(bell, bell) / bell.sum() ** 2, "same")
    labels = Labels("a", (212, 240), np.array(list(heads)))
    scores = game_and_rmse([errors_as_shanghaitech_rgbd(density, labels, depth)], [labels])
    assert true.sum() < 2.6  # Much of the first head is lost past the edge.
    assert scores["game"] == pytest.approx([pixelwise_game(density[:26] - true, level) for level in range(4)])
