"""From a thermal camera's false colours back to the grey levels that they stand for."""

import dataclasses
import functools

import cv2
import numpy as np
from jaxtyping import Float, Int, Shaped, UInt8

from rgbt_jax.cameras.images import Pixels

Colours = Float[np.ndarray, "colours 3"]  # brightness and two axes of colour, by their weights

_IN_OPENCV = ("inferno", "magma", "plasma", "viridis", "cividis", "parula", "hot", "jet", "turbo", "rainbow")
# Evenly spaced from cold to hot. Each maker has its own shades, and the nearest colour is near enough.
_KEY_COLOURS = {
    "ironbow": "00000a 1b0080 69009c b00198 d1207a e54519 f17800 fca800 fed810 fff27a fffff6",
    "ironbow by blue": "000000 200080 a000a0 ff4000 ffc800 ffffff",
    "ironbow by purple": "000000 800080 ff0000 ffff00 ffffff",
    "lava": "101010 1c3c96 0a6e96 058278 6e2878 a51e50 e11e28 f55a14 faa005 fadc28 ffffff",
    "arctic": "0f1092 0505e1 1464fa 28e6ff 46b4be 5f5f64 a06e3c e67805 faaa00 ffdc1e fffab4",
    "blue to red": "3b4cc0 8db0fe dddddd f4987a b40426",
    "rainbow from blue": "0000ff 00ffff 00ff00 ffff00 ff0000",
    "rainbow from violet": "8000ff 4062fa 00b5eb 40ecd4 80ffb4 c0eb8d ffb360 ff5f30 ff0000",
    "rainbow from navy": "01034a 00378c 0264c8 0a8cc8 46aa50 b4cd0a f5d20f ff961e fa233c ff7873 ffe9d0",
    "rainbow from black": "000000 0000ff 00ffff 00ff00 ffff00 ff0000 ffffff",
    "rainbow of high contrast": "000000 6f006e e500e6 6c00bd 010a9c 0080c2 00dad3 008d5c 175e00 84a800 "
    "ddd800 a76900 7c0201 a91a16 d83634 ea9694 fcf8f5",
}
# Compression keeps brightness far better than colour.
_WEIGHTS = np.array([1, 0.5, 0.5], np.float32)
_BITS = 6  # of each channel, in the tables that turn a palette back
# The rest are distances between Colours.
_LEAST_COLOUR = 5
_FARTHEST = 30  # Writing on the frame counts no more than this.
_HANDICAP_FOR_BRIGHTNESS = 2.5
_HANDICAP_BY_LENGTH = 1 / 400  # A long curve passes near any colour.
# One palette's start can be another's middle, and a camera spreads its picture from the start.
_HANDICAP_BY_UNUSED_START = 5
# Photographs scatter by 0.33 or more about their brightness, and are nearer to that than to any table.
_MOST_SCATTER, _MOST_SCATTER_ABOUT_BRIGHTNESS = 0.45, 0.31


@dataclasses.dataclass(frozen=True)
class Palette:
    name: str  # "" for any whose brightness rises with the level, as in sepia
    scatter: float  # how far the frame's colours lie from it, over how far they lie from grey

    @property
    def fits(self) -> bool:
        """A photograph's colours follow no curve."""
        return self.scatter < (_MOST_SCATTER if self.name else _MOST_SCATTER_ABOUT_BRIGHTNESS)

    def levels(self, pixels: Pixels) -> Pixels:
        if self.name and self.fits:
            return _inverse(self.name).take(_codes(pixels, _BITS))
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def palette_of(pixels: Pixels) -> Palette | None:
    """The palette that lies nearest to the frame's colours. None for a frame that has none."""
    if pixels.ndim == 2 or pixels.dtype != np.uint8 or _colourfulness(pixels) < _LEAST_COLOUR:
        return None
    step = max(1, min(pixels.shape[:2]) // 120)
    grid = np.ascontiguousarray(pixels[::step, ::step])
    _, first, counts = np.unique(_codes(grid, 4), return_index=True, return_counts=True)
    # The few warm pixels tell palettes apart, and must not be outvoted by the background.
    colours, weights = _placed(grid.reshape(-1, 3)[first]), np.sqrt(counts)

    def mean(distances: Float[np.ndarray, " colours"]) -> float:
        return float(np.average(np.minimum(distances, _FARTHEST), weights=weights))

    misfits = {"": mean(_from_mean_at_brightness(colours, weights))}
    handicaps, common = {"": _HANDICAP_FOR_BRIGHTNESS}, counts >= min(counts.max(), 0.005 * counts.sum())
    for name, table in _tables().items():
        distances, entries = _nearest(colours, table[::3].copy())
        unused = 3 * min(entries[common].min(), 85 - entries[common].max()) / 255
        misfits[name] = mean(distances)
        handicaps[name] = _HANDICAP_BY_LENGTH * _length(name) + _HANDICAP_BY_UNUSED_START * unused
    name = min(misfits, key=lambda name: misfits[name] + handicaps[name])
    return Palette(name, misfits[name] / np.average(np.hypot(*colours[:, 1:].T), weights=weights))


def _colourfulness(pixels: Pixels) -> float:
    red, green, blue = cv2.split(np.ascontiguousarray(pixels[::16, ::16]))
    return float((cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)).mean())


def _from_mean_at_brightness(
    colours: Colours, weights: Float[np.ndarray, " colours"]
) -> Float[np.ndarray, " colours"]:
    bands = (colours[:, 0] // 12).astype(int)
    totals = np.bincount(bands, weights)[bands]
    return np.hypot(*(axis - np.bincount(bands, weights * axis)[bands] / totals for axis in colours[:, 1:].T))


@functools.cache
def _length(name: str) -> float:
    return float(np.linalg.norm(np.diff(_tables()[name][::5], axis=0), axis=1).sum())


@functools.cache
def _tables() -> dict[str, Colours]:
    levels, tables = np.arange(256, dtype=np.uint8), {}
    for name in _IN_OPENCV:
        tables[name] = cv2.applyColorMap(levels[None], getattr(cv2, f"COLORMAP_{name.upper()}"))[0, :, ::-1]
    for name, text in _KEY_COLOURS.items():
        keys = np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, 3)
        tables[name] = np.stack([np.interp(levels, np.linspace(0, 255, len(keys)), x) for x in keys.T], 1)
    return {name: _placed(table) for name, table in tables.items()}


@functools.cache
def _inverse(name: str) -> UInt8[np.ndarray, " codes"]:
    side = (np.arange(2**_BITS) + 0.5) * 2 ** (8 - _BITS) - 0.5
    cube = np.stack(np.meshgrid(side, side, side, indexing="ij"), axis=-1).reshape(-1, 3)
    return _nearest(_placed(cube), _tables()[name])[1].astype(np.uint8)


def _placed(rgb: Shaped[np.ndarray, "colours 3"]) -> Colours:
    placed = cv2.cvtColor(rgb[None].astype(np.float32), cv2.COLOR_RGB2YCrCb)[0]
    placed[:, 1:] -= 0.5  # where OpenCV puts grey, for floats
    return placed * _WEIGHTS


def _nearest(
    colours: Colours, table: Colours
) -> tuple[Float[np.ndarray, " colours"], Int[np.ndarray, " colours"]]:
    distances, entries = cv2.batchDistance(colours, table, cv2.CV_32F, normType=cv2.NORM_L2SQR, K=1)
    return np.sqrt(distances.ravel()), entries.ravel()


def _codes(pixels: Pixels, bits: int) -> Int[np.ndarray, "height width"]:
    red, green, blue = cv2.split(pixels >> 8 - bits)
    return red.astype(np.int32) << 2 * bits | green.astype(np.int32) << bits | blue
