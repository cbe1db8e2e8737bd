"""The one way from raw frames to a model's input, for training, evaluation, prediction and video."""

import dataclasses
import functools
import logging
import math
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from rgbt_jax.cameras import four_channels, levels
from rgbt_jax.cameras.images import ImageSource, Pixels, Size, name_of, read_pixels, size_of
from rgbt_jax.cameras.rig import Rig, aux_to_rgb, warp
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Image

SCALINGS = ("eight_bit", "stretch", "depth")
# The first release stored none of these, and an absent one stands for what it did.
_LATER_FIELDS = ("only", "unnamed", "rgb_white")


@dataclasses.dataclass(frozen=True)
class Cameras:
    """What a model must know of the cameras that it was trained on.

    `scaling` says how the second camera's values reach the scale of 0 to 255:
      eight_bit  8-bit frames stay as they are. A wider frame's extremes go to `low` and `high`, which are
                 those of a typical training frame.
      stretch    every frame's extremes go to `low` and `high`.
      depth      distances up to `high`, in the training frames' unit, stay in proportion.
    """

    scaling: str = "eight_bit"
    low: float = 0.0
    high: float = 255.0
    false_colour: bool | None = None  # of the second camera; None where it is not known
    rig: Rig | None = None
    zoom: float = 1.0  # the RGB frames' height over the second camera's
    optional: tuple[str, ...] = ()  # of "rgb" and "aux": those that the model has learnt to do without
    only: str = ""  # "rgb" or "aux" where the data, and so the model, has just that camera
    unnamed: bool = False  # the data did not say which camera `only` is, so it may be given as either
    rgb_white: float = 255.0  # in RGB frames of more than eight bits: see levels.scale_visible

    @classmethod
    def fit(cls, aux_frames: Iterable[ImageSource], *, depth: bool = False) -> "Cameras":
        """Chooses the scaling from a sample of the second camera's frames."""
        ranges, colours, distances, wide = [], [], [], 0
        for frame in aux_frames:
            pixels = read_pixels(frame)
            narrow = levels.as_eight_bit(pixels)
            if narrow is not None:
                ranges.append(levels.extremes(narrow))
                colours.append(levels.has_colour(narrow))
                continue
            wide += 1
            if depth and (measured := levels.measured_depths(pixels)).size:
                distances.append(np.percentile(measured, 99.9))
        if wide >= len(ranges) and distances:
            # The margin keeps people a little farther than any in training from turning into holes.
            return cls("depth", high=1.25 * float(np.percentile(distances, 90)), false_colour=False)
        if wide >= len(ranges):
            return cls("stretch", false_colour=False)
        low, high = np.median(ranges, axis=0).tolist()
        low, high = (low, high) if low < high else (0.0, 255.0)
        return cls("eight_bit", low, high, false_colour=any(colours))

    def prepare(self, rgb: ImageSource, aux: ImageSource) -> tuple[Image, Image]:
        """Both frames upright, aligned and on the scale of 0 to 255, in the RGB image's pixels.

        A four-channel file that holds both is given twice.
        """
        fourth = four_channels.second_of(rgb, aux)
        visible, rgb_name = self._read_rgb(rgb)
        second, aux_name = self._read_aux(aux if fourth is None else fourth)
        if self.rig or size_of(second) != size_of(visible):
            second = self._align(second, size_of(visible), f"{rgb_name} and {aux_name}")
        return _three_channels(visible), _three_channels(second)

    def prepare_one(self, rgb: Any, aux: Any, size: Size | None = None) -> tuple[Image, Image]:
        """Like `prepare`, with black in place of the camera that is None. `size` is an absent RGB frame's."""
        if rgb is not None:
            visible = _three_channels(self._read_rgb(rgb)[0])
            return visible, np.zeros_like(visible)
        second, name = self._read_aux(aux)
        size = size or self.rgb_size_for(size_of(second))
        second = _three_channels(self._align(second, size, f"the missing RGB image and {name}"))
        return np.zeros_like(second), second

    def rgb_size_for(self, aux_size: Size) -> Size:
        height, width = (max(1, round(side * self.zoom)) for side in aux_size)
        return self.rig.rgb_size if self.rig else (height, width)

    def _read_rgb(self, rgb: ImageSource) -> tuple[Pixels, str]:
        name = name_of(rgb, "the RGB image")
        pixels = read_pixels(rgb, name)
        scaled = levels.scale_visible(pixels, self.rgb_white)
        if self.rgb_white == 4095 and pixels.max() > 2 * 4095:
            _warn_once(
                "The RGB frames hold values far above the 12 bits of the training frames, and are clipped. "
                "Convert them to 8 bits."
            )
        elif self.rgb_white == 255 and scaled.dtype != np.uint8 and 255 < pixels.max() <= 4095:
            _warn_once(
                "The RGB frames are read as 16-bit, and are very dark. If they hold 10 or 12 bits, "
                "convert them to 8 bits."
            )
        return scaled, name

    def _read_aux(self, aux: ImageSource) -> tuple[Pixels, str]:
        name = name_of(aux, "the second camera's image")
        return self.scale_aux(read_pixels(aux, name), name), name

    def scale_aux(self, pixels: Pixels, name: str) -> Pixels:
        if self.scaling == "depth":
            self._check_unit(pixels, name)
            return levels.scale_depth(pixels, self.high)
        if (narrow := levels.as_eight_bit(pixels)) is not None:
            pixels = narrow
        if self.false_colour is False and levels.has_colour(pixels):
            _warn_once(
                "The second camera's frames are in colour, but the training frames were grey, so only their "
                "brightness is used. Check that the cameras are not swapped, or record in white-hot grey."
            )
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        elif self.false_colour and pixels.ndim == 2:
            _warn_once(
                "The second camera's frames are grey, but the training frames were in false colour. "
                "Expect poor results: record with the same palette, or fine-tune on these frames."
            )
        if self.scaling == "eight_bit" and pixels.dtype == np.uint8:
            return pixels
        return levels.stretch(pixels, self.low, self.high)

    def _check_unit(self, pixels: Pixels, name: str) -> None:
        measured = levels.measured_depths(pixels)
        if pixels.dtype == np.uint8 or (
            measured.size and (measured.max() < self.high / 200 or measured.min() > self.high * 20)
        ):
            raise InputError(
                f"{name} holds {pixels.dtype} values up to {measured.max(initial=0):g}, but the training "
                f"frames held distances up to {self.high:g}. Give raw depth, in the same unit."
            )

    def _align(self, pixels: Pixels, size: Size, pair: str) -> Pixels:
        matrix = aux_to_rgb(self.rig, size, size_of(pixels), pair)
        if self.rig:
            return warp(pixels, matrix, size, depth=self.scaling == "depth")
        smooth = cv2.INTER_AREA if size[0] < pixels.shape[0] else cv2.INTER_LINEAR
        method = cv2.INTER_NEAREST_EXACT if self.scaling == "depth" else smooth
        return cv2.resize(pixels, size[::-1], interpolation=method)

    def to_json(self) -> dict[str, Any]:
        stored = {
            **vars(self),
            "optional": list(self.optional),
            "rig": self.rig.to_json() if self.rig else None,
        }
        return {key: value for key, value in stored.items() if value or key not in _LATER_FIELDS}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Cameras":
        try:
            scaling, low, high = stored["scaling"], float(stored["low"]), float(stored["high"])
            false_colour, rig = stored["false_colour"], stored["rig"]
            zoom, optional = float(stored.get("zoom", 1)), tuple(stored.get("optional", ()))
            if scaling not in SCALINGS or not 0 <= low < high < math.inf or not 0 < zoom < math.inf:
                raise ValueError(scaling)
            only, white = stored.get("only", ""), float(stored.get("rgb_white", 0))
            if only not in ("", "rgb", "aux") or not 0 <= white < math.inf:
                raise ValueError(only)
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"The stored camera settings are damaged or of a newer format: {str(stored)[:200]}. "
                "Copy the file again, or upgrade rgbt-jax."
            ) from None
        rig = None if rig is None else Rig.from_json(rig)
        unnamed = bool(stored.get("unnamed"))
        return cls(scaling, low, high, false_colour, rig, zoom, optional, only, unnamed, white)


def _three_channels(pixels: Pixels) -> Image:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


@functools.cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
