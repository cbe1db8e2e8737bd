import contextlib

import numpy as np
import pytest

from rgbt_jax.drawing.movie import Movie
from tests import videos


def test_odd_sizes_and_uneven_times_play_with_their_colours(tmp_path):
    orange = (200, 110, 30)
    with contextlib.closing(Movie(tmp_path / "a.mp4", 30)) as movie:
        for time, size in [(2, (31, 63)), (2.02, (31, 63)), (2.02, (31, 63)), (2.5, (62, 126))]:
            movie.add(np.full((*size, 3), orange, np.uint8), time)
    played = videos.read(tmp_path / "a.mp4")
    assert [frame.time for frame in played] == pytest.approx([0, 0.02, 0.02, 0.5], abs=1e-4)
    pixels = [frame.to_ndarray(format="rgb24") for frame in played]
    np.testing.assert_allclose(pixels, np.full((4, 32, 64, 3), orange), atol=4)
