"""The one image reader. A file's type comes from its first bytes, not from its name."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import scipy.io
import tifffile
from jaxtyping import Shaped

from rgbt_jax.errors import InputError

type ImageSource = str | os.PathLike | bytes | np.ndarray | PIL.Image.Image
# Upright, in the file's own number type: "height width" if grey, "height width 3" in RGB order otherwise.
type Pixels = Shaped[np.ndarray, "height width *channels"]
type Size = tuple[int, int]  # height, width

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".npy"})
MAX_PIXELS = 8192 * 8192
_ORIENTATION_TAG = 274
_KEEP_TYPE = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
_PLAIN_TIFF_COLOURS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)

# Otherwise every read of a thermal camera's TIFF prints a line about its maker's private tags.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclasses.dataclass(frozen=True)
class Header:
    format: str
    size: Size  # upright
    bits: int  # for each channel
    orientation: int = 1  # as in EXIF
    channels: int = 3
    radiometric: bool = False  # a FLIR JPEG, whose picture is only a preview of the values that it holds


def read_header(source: str | os.PathLike | bytes, name: str = "The image") -> Header:
    """What a file says of itself, without decoding it. Frames past MAX_PIXELS are refused."""
    name = name_of(source, name)
    with _naming(name), io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        header = _parse_header(file, name)
    _check_size(header.size, name)
    return header


def read_pixels(source: ImageSource, name: str = "The image", *, fourth: bool = False) -> Pixels:
    """Decodes a path, encoded bytes, an array or a PIL image. `name` stands in errors for all but paths.

    `fourth` gives, in place of the picture, the last channel of a file that has four.
    """
    name = name_of(source, name)
    with _naming(name):
        if isinstance(source, PIL.Image.Image):
            return _from_pillow(source, name)
        if not isinstance(source, str | os.PathLike | bytes):
            return _from_array(np.asarray(source), name)
        header = read_header(source, name)
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        return _from_array(_decode(data, header, fourth), name, fourth)


def npy_header(file: BinaryIO) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def name_of(source: ImageSource, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def size_of(pixels: Pixels) -> Size:
    return pixels.shape[0], pixels.shape[1]


def show_size(size: Size) -> str:
    """Width first, as people write it."""
    return f"{size[1]}x{size[0]}"


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot open {name}: {error.strerror}.") from None
    except PIL.UnidentifiedImageError:
        raise InputError(f"{name} is not a JPEG, PNG, TIFF, BMP, WebP or .npy image. Replace it.") from None
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{name} is past the limit of {MAX_PIXELS:,} pixels. Scale it down.") from None
    except Exception as error:  # Five decoders, each with its own errors for damaged data.
        raise InputError(f"{name} is truncated or damaged ({error}). Copy it again or remove it.") from None


def _parse_header(file: BinaryIO, name: str) -> Header:
    start = file.read(32)
    file.seek(0)
    if start.startswith(b"\x93NUMPY"):
        shape, dtype = npy_header(file)
        _check_type(dtype, name)
        size, channels_first = _layout(shape, name)
        channels = 1 if len(shape) == 2 else shape[0 if channels_first else 2]
        return Header("NPY", size, 8 * dtype.itemsize, channels=channels)
    if start.startswith(b"MATLAB"):
        for key, shape, kind in scipy.io.whosmat(file):
            if key == "depth":
                return Header("MAT", _layout(shape, name)[0], 8 * np.dtype(kind).itemsize, channels=1)
        raise InputError(f"{name} has no variable called `depth`. Save the depth map under that name.")
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        # Pillow does not open every number type that a TIFF file can hold.
        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            size, bits = (page.imagelength, page.imagewidth), page.bitspersample
            channels = page.samplesperpixel if page.photometric in _PLAIN_TIFF_COLOURS else 3
            return _upright(Header("TIFF", size, bits, page.tags.valueof(_ORIENTATION_TAG, 1), channels))
    image = PIL.Image.open(file, formats=("JPEG", "PNG", "BMP", "WEBP"))
    exif = PIL.Image.Exif()
    exif.load(image.info.get("exif", b""))  # getexif() would decode a whole PNG
    bits = start[24] if image.format == "PNG" else 8
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    channels = 3 if image.mode == "CMYK" else len(image.getbands())
    radiometric = any(segment.startswith(b"FLIR\0") for _, segment in getattr(image, "applist", ()))
    size = image.height, image.width
    return _upright(Header(kind, size, bits, exif.get(_ORIENTATION_TAG, 1), channels, radiometric))


def _upright(stored: Header) -> Header:
    orientation = int(stored.orientation) if stored.orientation in range(1, 9) else 1
    size = (stored.size[1], stored.size[0]) if orientation > 4 else stored.size
    return dataclasses.replace(stored, size=size, orientation=orientation)


def _decode(data: bytes, header: Header, with_alpha: bool) -> np.ndarray:
    if header.format == "NPY":
        return np.load(io.BytesIO(data), allow_pickle=False)
    if header.format == "MAT":
        return scipy.io.loadmat(io.BytesIO(data), variable_names=["depth"])["depth"]
    if header.format == "TIFF":
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            page = tiff.pages.first
            # OpenCV scrambles planes, and blends alpha in. It is kept for palettes and other colour models.
            if page.photometric in _PLAIN_TIFF_COLOURS and header.bits >= 8:
                values = page.asarray()
                return _turn(np.moveaxis(values, 0, 2) if page.axes == "SYX" else values, header.orientation)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED if with_alpha else _KEEP_TYPE)
    if pixels is None:
        raise ValueError(f"its {header.format} data does not decode")
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if with_alpha else cv2.COLOR_BGR2RGB)
    # OpenCV turns a TIFF upright whatever the flags say.
    return pixels if header.format == "TIFF" else _turn(pixels, header.orientation)


def _turn(pixels: Pixels, orientation: int) -> Pixels:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def _from_pillow(image: PIL.Image.Image, name: str) -> Pixels:
    name = getattr(image, "filename", "") or name
    _check_size((image.height, image.width), name)
    with _naming(name):
        image = PIL.ImageOps.exif_transpose(image)
        plain = image.mode in ("L", "RGB", "F") or image.mode.startswith("I")
        return _from_array(np.asarray(image if plain else image.convert("RGB")), name)


def _from_array(array: np.ndarray, name: str, fourth: bool = False) -> Pixels:
    _check_type(array.dtype, name)
    size, channels_first = _layout(array.shape, name)
    _check_size(size, name)
    if array.ndim == 3:
        array = np.moveaxis(array, 0, 2) if channels_first else array
        array = array[..., 3] if fourth else array[..., 0] if array.shape[2] < 3 else array[..., :3]
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def _layout(shape: tuple[int, ...], name: str) -> tuple[Size, bool]:
    """An array's size, and whether its channels come first."""
    if len(shape) == 2 or (len(shape) == 3 and 1 <= shape[2] <= 4):
        return (shape[0], shape[1]), False
    if len(shape) == 3 and shape[0] in (1, 3):
        return (shape[1], shape[2]), True
    raise InputError(f"{name} has shape {shape}. Give one image: height x width, with up to 4 channels.")


def _check_type(dtype: np.dtype, name: str) -> None:
    if dtype.kind not in "uif":
        raise InputError(f"{name} holds values of type {dtype}. Give an array of integers or floats.")


def _check_size(size: Size, name: str) -> None:
    if not 0 < size[0] * size[1] <= MAX_PIXELS:
        raise InputError(f"{name} is {show_size(size)}. An image must have 1 to {MAX_PIXELS:,} pixels.")
