"""From a camera's own numbers to the 0 to 255 scale of the models."""

from collections.abc import Iterable

import cv2
import numpy as np

from rgbt_jax.cameras.images import Pixels

# Holes lie at this multiple of the farthest valid depth, as in ShanghaiTechRGBD (30 m for 20 m).
HOLE_DISTANCE = 1.5
# A hot object is at least this many 120ths of the short side across, and fills at most this share.
_HOT_OBJECT, _MOST_HOT = 7, 0.4
_LEAST_CONTRAST = 12  # of a scene, over its noise


def as_eight_bit(pixels: Pixels) -> Pixels | None:
    """The 8-bit picture that a wider type holds without loss: as it was, times 256 or 257, or over 255."""
    if pixels.dtype == np.uint8:
        return pixels
    top = float(pixels.max())
    steps = [1 / 255] if top <= 1 and pixels.dtype.kind == "f" else [1] if top <= 255 else [257, 256]
    for step in steps:
        # A sparse sample turns real 16-bit frames away cheaply.
        if _whole_levels(pixels[::16, ::16], step) and _whole_levels(pixels, step):
            return np.rint(pixels.astype(np.float32) / step).astype(np.uint8)
    return None


def _whole_levels(pixels: Pixels, step: float) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        levels = pixels.astype(np.float32) / step
        slack = 0.1 if pixels.dtype == np.float16 else 1e-3
        return bool(((np.abs(levels - np.rint(levels)) < slack) & (levels >= 0) & (levels < 255.5)).all())


def visible_scale(frames: Iterable[Pixels]) -> float:
    """What white is in a camera's RGB frames: 255 for 8-bit pictures in any type, else 12 or 16 bits."""
    scale = 255
    for pixels in frames:
        if as_eight_bit(pixels) is None:
            scale = max(scale, _first_to_hold(_finite(pixels), (255, 4095)))
        if scale == 65535:
            break
    return float(scale)


def scale_visible(pixels: Pixels, white: float) -> Pixels:
    """Divides by `white`, the `visible_scale` of the training frames, unless this frame has another.

    A `white` of 0 takes the smallest usual scale that holds this one frame, as the first release did.
    """
    floats = pixels.dtype.kind == "f"
    if (white <= 255 or floats or pixels.dtype == np.uint8) and (narrow := as_eight_bit(pixels)) is not None:
        return narrow
    pixels = _finite(pixels)
    if not white:
        white = _first_to_hold(pixels, (1, 255, 4095))
    elif white == 255:
        white = _first_to_hold(pixels, (1, 255)) if floats else 65535
        if white == 65535:
            white = _first_to_hold(_bulk(pixels), (1023, 4095))
    elif floats and _first_to_hold(pixels, (1,)) == 1:
        white = 1
    elif _bulk(pixels).max() > 2 * white:
        white = 65535
    return np.clip(pixels * (255 / white), 0, 255)


def _bulk(pixels: Pixels) -> Pixels:
    """Without single bright pixels, which must not change a frame's scale."""
    return cv2.medianBlur(np.ascontiguousarray(pixels[::2, ::2]), 3)


def _first_to_hold(pixels: Pixels, scales: tuple[int, ...]) -> int:
    # Resampled floats overshoot their scale a little.
    return next((scale for scale in scales if pixels.max() <= 1.25 * scale), 65535)


def _finite(pixels: Pixels) -> Pixels:
    return np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)


def extremes(pixels: Pixels) -> tuple[float, float]:
    """A thermal frame's coldest and warmest values, without dead pixels, empty borders or what is far hotter.

    Percentiles would not do: distant people fill less than a thousandth of a frame, and they are the top.
    """
    smooth = cv2.medianBlur(_finite(pixels), 3)
    values = smooth.ravel() if pixels.dtype == np.uint8 else smooth[smooth != 0]
    if not values.size:
        return 0.0, 0.0
    cold, warm = np.percentile(values[:: 1 + values.size // 20_000], [1, 99])
    reach = (warm - cold) or np.inf
    ceiling = (
        np.inf if pixels.dtype == np.uint8 or pixels.ndim > 2 else cold + _below_hot_object(smooth, cold)
    )
    return float(max(values.min(), cold - reach)), float(min(values.max(), warm + 6 * reach, ceiling))


def _below_hot_object(values: Pixels, cold: float) -> float:
    """How far over `cold` the scene reaches, beside a large object that is so hot that people would fade."""
    step = max(1, min(values.shape) // 120)
    grid, square = values[::step, ::step], np.ones((_HOT_OBJECT, _HOT_OBJECT), np.uint8)
    heat = np.where(grid != 0, grid - np.float32(cold), 0).clip(0)
    surfaces = cv2.morphologyEx(heat, cv2.MORPH_OPEN, square)
    hottest = surfaces.max()
    hot: Pixels = (surfaces >= 0.9 * hottest).astype(np.uint8)
    # Its cooler parts and its glow go with it, for as long as the hottest that is left lies close by.
    while (near := cv2.dilate(hot, square, iterations=3)).mean() < 1:
        if heat[near == 0].max() >= heat[hot == 0].max():
            break
        hot = cv2.dilate(hot, square)
    if hot.mean() >= _MOST_HOT or min(heat.shape) < 4 * _HOT_OBJECT:
        return np.inf
    # Somebody in front of a warm surface must stay brighter than it.
    rest = float(max(heat[hot == 0].max(), 1.4 * surfaces[hot == 0].max()))
    # A surface with warmer things on it may be a road with people, unless it is far hotter than all else.
    apart = hottest > (1.5 if hottest > 0.85 * heat.max() else 4) * rest
    # If the rest is mere noise, the object may be somebody close by, and it hides nobody.
    return rest if apart and rest > _LEAST_CONTRAST * np.median(np.abs(np.diff(heat[:, ::3]))) else np.inf


def stretch(pixels: Pixels, low: float, high: float) -> Pixels:
    """Maps the frame's extremes to `low` and `high`, so that neither its unit nor its offset matters."""
    coldest, warmest = extremes(pixels)
    gain = (high - low) / (warmest - coldest) if warmest > coldest else 0.0
    values = np.nan_to_num(pixels.astype(np.float32), nan=coldest, posinf=warmest, neginf=coldest)
    return np.clip((values - coldest) * gain + low, 0, 255)


def measured_depths(pixels: Pixels) -> np.ndarray:
    """A sparse sample of the distances that are not holes."""
    sample = pixels[::4, ::4]
    return sample[np.isfinite(sample) & (sample > 0) & (sample != 65535)]


def scale_depth(pixels: Pixels, far: float) -> Pixels:
    """Distance in proportion, with holes (zero, negative, not finite or beyond `far`) at 255."""
    depth = pixels.astype(np.float32)
    return np.where((depth > 0) & (depth <= far), depth * (255 / (HOLE_DISTANCE * far)), np.float32(255))


def has_colour(pixels: Pixels) -> bool:
    """False for grey, also where it is stored in three channels with some compression noise."""
    if pixels.ndim == 2 or pixels.dtype != np.uint8:
        return False
    sample = pixels[::32, ::32]
    return bool((sample.max(axis=2) - sample.min(axis=2)).mean() > 8)
