import json

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import read_pixels
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.errors import InputError
from tests import streets, trees

RGB, GREY = trees.frames(2)


def lossless_forms(image, folder):
    wide = image.astype(np.uint16)
    arrays = [
        image,
        wide,
        wide * 257,
        wide * 256,
        image / 255,
        image.astype(np.float32),
        image.astype(np.int32),
    ]
    yield from (*arrays, (wide * 257).astype(">u2"), (image / 255).astype(np.float16))
    yield np.moveaxis(np.atleast_3d(image), 2, 0)
    for index, array in enumerate(arrays):
        np.save(folder / f"{index}.npy", array)
        yield folder / f"{index}.npy"
        for order in "<>":
            kind = "rgb" if image.ndim == 3 else "minisblack"
            tifffile.imwrite(folder / f"{index}.tif", array, byteorder=order, photometric=kind)
            yield folder / f"{index}.tif"
    yield cv2.imencode(".png", np.atleast_3d(wide * 257)[..., ::-1])[1].tobytes()
    for mode in ("RGB", "RGBA") if image.ndim == 3 else ("L", "LA", "P", "RGB", "RGBA"):
        converted = PIL.Image.fromarray(image).convert(mode)
        yield converted
        for suffix in (".png", ".tif") if mode == "LA" else (".png", ".tif", ".bmp"):
            converted.save(folder / f"{mode}{suffix}")
            yield str(folder / f"{mode}{suffix}")


def test_every_lossless_form_gives_the_same_pixels(tmp_path):
    cameras = Cameras.fit([GREY])
    for form in lossless_forms(RGB, tmp_path):
        np.testing.assert_array_equal(cameras.prepare(form, GREY)[0], RGB, strict=True)
    for form in lossless_forms(GREY, tmp_path):
        np.testing.assert_array_equal(cameras.prepare(RGB, form)[1], np.dstack([GREY] * 3), strict=True)


@pytest.mark.parametrize(("offset", "gain", "dtype"), [(7000, 1.3, "u2"), (29000, 9, "u2"), (-5, 0.1, "f4")])
def test_a_model_of_8_bit_frames_gets_a_narrow_range_back_at_its_contrast(offset, gain, dtype):
    raw = (offset + gain * GREY.astype(float)).astype(dtype)
    raw[5, 5], raw[9, 100] = 65535, 1  # a hot and a dead pixel
    restored = Cameras.fit([GREY]).prepare(RGB, raw)[1][..., 0]
    assert np.median(np.abs(restored - GREY)) < 2


def test_16_bit_training_frames_fill_the_scale_whatever_their_offset_and_border():
    raw = 7000 + GREY.astype(np.uint16)
    bordered = raw + 500
    bordered[:, :4] = 0
    cameras = Cameras.fit([raw])
    first, second = (cameras.prepare(RGB, frame)[1] for frame in (raw, bordered))
    assert (first.min(), first.max()) == (0, 255)
    np.testing.assert_allclose(first[:, 4:], second[:, 4:], atol=2)


@pytest.mark.parametrize("white", [255, 4095, 65535])
def test_one_bright_pixel_does_not_rescale_a_wide_rgb_frame(white):
    frame = np.full((*trees.SIZE, 3), 1001, np.uint16)
    brighter = frame.copy()
    brighter[0, 0] = 6000
    levels = [Cameras(rgb_white=white).prepare(image, GREY)[0][5, 5, 0] for image in (frame, brighter)]
    assert levels == pytest.approx([1001 * 255 / max(white, 1023)] * 2)


@pytest.mark.parametrize(("white", "bits"), [(255, 10), (255, 12), (255, 16), (4095, 16)])
def test_rgb_of_another_bit_depth_than_in_training_keeps_its_brightness(white, bits):
    wide = (RGB * ((2**bits - 2) / 255)).astype(np.uint16)
    np.testing.assert_allclose(Cameras(rgb_white=white).prepare(wide, GREY)[0], RGB, atol=0.5)


def test_settings_stored_without_an_rgb_scale_keep_the_scale_of_each_frame():
    stored = {"scaling": "eight_bit", "low": 0, "high": 255, "false_colour": False, "rig": None}
    frame = np.full((*trees.SIZE, 3), 4095, np.uint16)
    assert Cameras.from_json(stored).prepare(frame, GREY)[0].min() == pytest.approx(255)
    cameras = Cameras(only="aux", unnamed=True, rgb_white=4095)
    assert Cameras.from_json(cameras.to_json()) == cameras


def test_a_blank_or_missing_frame_stays_finite():
    for frame in (np.full(trees.SIZE, 7000, np.uint16), np.full(trees.SIZE, np.nan)):
        assert not Cameras("stretch").prepare(RGB, frame)[1].any()


def test_depth_follows_the_rule_of_shanghaitech():
    depth = np.array([[5000, 20000, 0, -999, 20001, np.nan]])
    scaled = Cameras("depth", high=20000).prepare(np.zeros((1, 6), np.uint8), depth)[1]
    np.testing.assert_allclose(scaled[0, :, 0] * 1.5 / 255, [0.25, 1, 1.5, 1.5, 1.5, 1.5], rtol=1e-6)


def test_resized_depth_is_never_blended_with_its_holes():
    depth = np.where(GREY > 200, 3000, 0).astype(np.uint16)[::3, ::3]
    cameras = Cameras.fit([depth], depth=True)
    assert len(np.unique(cameras.prepare(RGB, depth)[1])) == 2


def test_depth_in_another_unit_is_refused():
    with pytest.raises(InputError, match="same unit"):
        Cameras("depth", high=20000).prepare(RGB, np.full(trees.SIZE, 4.5))


def centre_of_mass(image):
    rows, columns = np.indices(image.shape[:2]) + 0.5
    return [np.average(axis, weights=image[..., 0]) for axis in (columns, rows)]


def test_a_spot_lands_where_the_resolution_or_the_rig_puts_it():
    small = np.zeros((48, 64), np.uint8)
    small[10:14, 20:24] = 240  # centred on (22, 12)
    np.testing.assert_allclose(centre_of_mass(Cameras().prepare(RGB, small)[1]), [44, 24], atol=0.05)
    cameras = Cameras(rig=Rig.of(np.array([[1.5, 0, 7], [0, 1.5, 3], [0, 0, 1]]), trees.SIZE, (48, 64)))
    np.testing.assert_allclose(centre_of_mass(cameras.prepare(RGB, small)[1]), [40, 21], atol=0.05)
    np.testing.assert_allclose(centre_of_mass(cameras.prepare(RGB[::2, ::2], small)[1]), [20, 10.5], atol=0.1)


def test_other_aspect_ratios_name_the_command():
    with pytest.raises(InputError, match=r"128x96 and 128x80.*rgbt align"):
        Cameras().prepare(RGB, GREY[:80])
    with pytest.raises(InputError, match="the rig is for"):
        Cameras(rig=Rig.of(np.eye(3), trees.SIZE, trees.SIZE)).prepare(RGB, GREY[:80])


def test_the_stored_form_is_stable():
    rig = {
        "version": 1,
        "aux_to_rgb": [[2.0, 0.0, 5.0], [0.0, 2.0, 0.0], [0.0, 0.0, 1.0]],
        "rgb": {"height": 96, "width": 128},
        "aux": {"height": 40, "width": 50},
    }
    stored = {"scaling": "stretch", "low": 1.0, "high": 200.0, "false_colour": False, "rig": rig}
    stored |= {"zoom": 2.4, "optional": ["rgb"]}
    assert json.loads(json.dumps(Cameras.from_json(stored).to_json())) == stored
    for change in (
        {"scaling": "new"},
        {"high": None},
        {"rig": {**rig, "version": 2}},
        {"rig": {"version": 1}},
    ):
        with pytest.raises(InputError, match=r"pgrade|rgbt align"):
            Cameras.from_json(stored | change)


def test_every_real_camera_file_has_contrast(real_data):
    paths = sorted((real_data / "cameras").glob("*.*"))
    assert len(paths) == 5
    for path in paths:
        image = Cameras.fit([path], depth="depth" in path.name).prepare(path, path)[1]
        assert 0 <= image.min() < 60 and 200 < image.max() <= 255 and image.std() > 25, path


def test_real_thermal_frames_survive_a_narrow_16_bit_range(real_data):
    cameras = Cameras.fit(sorted((real_data / "msrs/train/thermal").iterdir())[::8])
    errors = []
    for path in sorted((real_data / "msrs/val/thermal").iterdir()):
        frame = read_pixels(path)
        restored = cameras.prepare(frame, np.rint(6743 + 1.3 * frame).astype(np.uint16))[1]
        errors.append(np.abs(restored[..., 0] - frame).mean())
    assert np.median(errors) < 3


@pytest.mark.parametrize("side", [30, 120])
@pytest.mark.parametrize("heat", [2, 40])
@pytest.mark.parametrize("blur", [0.5, 4])
def test_a_large_hot_object_does_not_dim_people(side, heat, blur):
    rgb, aux = streets.street(people=[(250, 180)])
    hot = np.zeros(aux.shape)
    hot[20 : 20 + side, 20 : 20 + side] = heat * streets.PERSON
    raw = 7000 + 3.3 * np.maximum(aux, cv2.GaussianBlur(hot, (0, 0), blur))
    seen = Cameras("stretch").prepare(rgb, raw.astype(np.uint16))[1][..., 0]
    assert seen[195, 256] > 200 > 80 > np.median(seen[170:])


@pytest.mark.parametrize("width", [6, 40])
@pytest.mark.parametrize("road", [130, 180])
def test_somebody_on_a_warm_road_stays_brighter_than_it(width, road):
    rgb, aux = streets.street(people=())
    aux[180:] = road
    aux[170:230, 100 : 100 + width] = streets.PERSON
    seen = Cameras("stretch").prepare(rgb, 7000 + 3 * aux.astype(np.uint16))[1][..., 0]
    assert seen[200, 103] - seen[200, 200] > 50
