import cv2
import matplotlib
import numpy as np
import pytest

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import read_pixels
from rgbt_jax.errors import InputError
from tests import streets

RGB, _ = streets.street()
GREY = cv2.GaussianBlur(streets.street(people=[(x, 100) for x in range(20, 300, 40)])[1], (0, 0), 2)
INFERNO = streets.colours(cv2.COLORMAP_INFERNO)[GREY]


def painted(name):
    """As a camera records it: with a colour bar and writing, in a JPEG."""
    levels = GREY.copy()
    levels[:, -8:] = np.linspace(255, 0, len(levels))[:, None]
    picture = np.ascontiguousarray(matplotlib.colormaps[name](levels, bytes=True)[..., 2::-1])
    cv2.putText(picture, "36.6 C", (5, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


@pytest.mark.parametrize("name", ["inferno", "magma", "jet", "turbo", "rainbow"])
def test_a_known_palette_gives_its_levels_back(name):
    view = Cameras().view(RGB, painted(name))
    assert np.abs(view.aux[30:, :-12, 0] - GREY[30:, :-12].astype(int)).mean() < 3
    assert not view.warnings


@pytest.mark.parametrize("name", ["copper", "hot", "afmhot", "CMRmap"])
def test_a_palette_that_matches_no_table_keeps_the_order_of_its_levels(name):
    view = Cameras().view(RGB, painted(name))
    assert np.corrcoef(view.aux[30:, :-12, 0].ravel(), GREY[30:, :-12].ravel())[0, 1] > 0.97
    assert not view.warnings


def test_the_colour_bar_of_a_real_flir_picture_becomes_an_even_ramp(real_data):
    picture = read_pixels(real_data / "cameras/flir_radiometric.jpg")
    bar = Cameras().prepare(picture, picture)[1][32:448, 629, 0]
    assert np.median(np.abs(bar - np.linspace(255, 0, len(bar)))) < 6


def test_a_model_that_trains_on_one_palette_reads_another():
    cameras = Cameras.fit([INFERNO], to_grey=True)
    for frame in (INFERNO, streets.colours(cv2.COLORMAP_JET)[GREY], GREY):
        assert np.abs(cameras.prepare(RGB, frame)[1][..., 0] - GREY.astype(int)).max() <= 3


def test_a_model_that_reads_colours_keeps_them_and_flags_grey():
    cameras = Cameras.fit([INFERNO])
    np.testing.assert_array_equal(cameras.prepare(RGB, INFERNO)[1], INFERNO)
    assert [cameras.view(RGB, frame).warnings for frame in (INFERNO, GREY)] == [(), ("aux_colours",)]


@pytest.mark.parametrize("thermal", [GREY, INFERNO, 7000 + 3 * GREY.astype(np.uint16)])
def test_swapped_cameras_are_put_right(thermal):
    cameras = Cameras.fit([GREY])
    right, swapped = cameras.view(RGB, thermal), cameras.view(thermal, RGB)
    np.testing.assert_array_equal([swapped.rgb, swapped.aux], [right.rgb, right.aux])
    assert (right.warnings, swapped.warnings) == ((), ("swapped",))


def test_swapped_cameras_of_two_sizes_are_refused():
    with pytest.raises(InputError, match="the other way round"):
        Cameras().view(GREY[::2, ::2], RGB)


def test_a_grey_visible_camera_is_no_swap_and_two_photographs_are_flagged():
    assert Cameras().view(RGB[..., 1], INFERNO).warnings == ()
    assert Cameras().view(RGB, RGB).warnings == ("aux_colours",)
