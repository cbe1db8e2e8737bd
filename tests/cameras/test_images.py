import io
import pickle
import struct
import zlib

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile

from rgbt_jax.cameras.images import read_header, read_pixels
from rgbt_jax.errors import InputError
from tests import trees

RGB, GREY = trees.frames(2)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_pillow_applies_it(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    path = trees.save(tmp_path / f"a{suffix}", RGB, exif=exif)
    with PIL.Image.open(path) as image:
        expected = np.asarray(PIL.ImageOps.exif_transpose(image))
    with PIL.Image.open(path) as image:
        np.testing.assert_array_equal(read_pixels(image), expected)
    np.testing.assert_allclose(read_pixels(path).astype(int), expected, atol=suffix == ".jpg")
    assert read_header(path).size == expected.shape[:2]


def test_the_type_comes_from_the_content_and_not_from_the_name(tmp_path):
    path = trees.save(tmp_path / "a.tiff", GREY.astype(np.uint16) + 7000, format="PNG")
    assert (read_header(path).format, read_header(path).bits) == ("PNG", 16)
    np.testing.assert_array_equal(read_pixels(path), GREY.astype(np.uint16) + 7000)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".npy"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.95])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    np.save(path, RGB) if suffix == ".npy" else trees.save(path, RGB)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut{suffix}"):
        read_pixels(path)


@pytest.mark.parametrize("compression", [None, "lzw", "lzma"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize(("picture", "alpha"), [(GREY, True), (RGB, True), (RGB, False)])
def test_a_tiff_with_alpha_or_planes_keeps_its_values(tmp_path, picture, alpha, dtype, planes, compression):
    picture = picture.astype(dtype) + (0 if dtype == "u1" else 7000)
    stored = np.dstack([picture, np.full(trees.SIZE, 100, dtype)]) if alpha else picture
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.moveaxis(stored, 2, 0) if planes == "separate" else stored,
        photometric="rgb" if picture.ndim == 3 else "minisblack",
        planarconfig=planes,
        extrasamples=["unassalpha"] * alpha,
        compression=compression,
    )
    np.testing.assert_array_equal(read_pixels(tmp_path / "a.tif"), picture, strict=True)


def test_a_radiometric_jpeg_is_known_for_one(real_data):
    assert read_header(real_data / "cameras/flir_radiometric.jpg").radiometric
    assert not read_header(real_data / "ucf_cc_50/1.jpg").radiometric


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png does not exist"):
        read_pixels(tmp_path / "gone.png")


def test_object_arrays_and_pickles_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]], object))
    (tmp_path / "pickled.npy").write_bytes(pickle.dumps(GREY))
    with pytest.raises(InputError, match="type object"):
        read_pixels(tmp_path / "objects.npy")
    with pytest.raises(InputError, match="is not a JPEG"):
        read_pixels(tmp_path / "pickled.npy")


def png_claiming(width, height):
    file = io.BytesIO()
    PIL.Image.new("L", (1, 1)).save(file, "PNG")
    chunk = b"IHDR" + struct.pack(">II", width, height) + file.getvalue()[24:29]
    return file.getvalue()[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + file.getvalue()[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [8193, 10_000, 100_000])
def test_a_frame_past_the_limit_is_refused_from_its_header(side):
    assert read_header(png_claiming(7680, 4320)).size == (4320, 7680)
    with pytest.raises(InputError, match="67,108,864 pixels"):
        read_pixels(png_claiming(side, side))


@pytest.mark.parametrize("shape", [(0, 4), (8,), (2, 8, 8, 3), (8, 8, 8)])
def test_an_array_that_is_not_one_image_is_refused(shape):
    with pytest.raises(InputError, match="the frame"):
        read_pixels(np.zeros(shape), "the frame")
