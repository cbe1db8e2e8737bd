"""The one way from raw frames to a model's input, for training, evaluation, prediction and video."""

import collections
import dataclasses
import math
from collections.abc import Iterable
from typing import Any, Self

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras import drift, four_channels, health, levels
from rgbt_jax.cameras.images import ImageSource, Pixels, Size, name_of, read_pixels, size_of
from rgbt_jax.cameras.palettes import Palette, palette_of
from rgbt_jax.cameras.polarity import lean, usual_polarity
from rgbt_jax.cameras.rig import Rig, aux_to_rgb, map_points, resizing, warp
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Image, Split

NAMES = ("rgb", "aux")
SCALINGS = ("eight_bit", "stretch", "depth")
# The first release stored none of these, and an absent one stands for what it did.
_LATER_FIELDS = ("only", "unnamed", "rgb_white", "bare")
_FRAMES_TO_LEARN_FROM = 48
_BARE_SHARE = 0.7


@dataclasses.dataclass(frozen=True)
class View:
    """Both frames upright, aligned and on the scale of 0 to 255, in the RGB image's pixels."""

    rgb: Image
    aux: Image
    absent: tuple[str, ...] = ()  # the cameras that were not given, and are black here
    warnings: tuple[str, ...] = ()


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
    false_colour: bool | None = None  # whether the model reads the second camera's colours, and not grey
    rig: Rig | None = None
    zoom: float = 1.0  # the RGB frames' height over the second camera's
    optional: tuple[str, ...] = ()  # of "rgb" and "aux": those that the model has learnt to do without
    only: str = ""  # "rgb" or "aux" where the data, and so the model, has just that camera
    unnamed: bool = False  # the data did not say which camera `only` is, so it may be given as either
    rgb_white: float = 255.0  # in RGB frames of more than eight bits: see levels.scale_visible
    # Of the training frames, where that is known: see `accustomed_to`.
    polarity: int | None = None
    shift: drift.Shift | None = None
    bare: tuple[str, ...] = ()  # the cameras that show nothing but people

    @classmethod
    def fit(
        cls, aux_frames: Iterable[ImageSource], *, depth: bool = False, to_grey: bool = False
    ) -> "Cameras":
        """Chooses the scaling from a sample of the second camera's frames. `to_grey` undoes their palette."""
        ranges, colours, distances, wide = [], [], [], 0
        for frame in aux_frames:
            pixels = read_pixels(frame)
            narrow = levels.as_eight_bit(pixels)
            if narrow is not None:
                if to_grey and (palette := palette_of(narrow)) and palette.fits:
                    narrow = palette.levels(narrow)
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
        return cls("eight_bit", low, high, false_colour=np.mean(colours).item() > (0.5 if to_grey else 0))

    def accustomed_to(self, train: Split) -> Self:
        """With what is usual in these frames, which prediction then measures any others against."""
        chosen = np.unique(np.linspace(0, len(train) - 1, _FRAMES_TO_LEARN_FROM).astype(int)).tolist()
        thermal, shifts, bare = [], [], collections.defaultdict(list)
        for example in map(train.__getitem__, chosen):
            for name in set(NAMES) - {example.labels.missing}:
                bare[name].append(health.is_bare(getattr(example, name), example.labels, name))
            if not example.labels.missing:
                shifts.append(drift.shift_of(example.rgb, example.aux))
            # One grey camera that the data does not name may well be thermal.
            if self.unnamed and self.only == "rgb":
                thermal += [] if levels.has_colour(example.rgb) else [lean(example.rgb)]
            elif example.labels.missing != "aux":
                thermal.append(lean(self.covered(example.aux)))
        polarity = usual_polarity(thermal) if 2 * len(thermal) > len(chosen) else None
        names = tuple(name for name in NAMES if bare[name] and np.mean(bare[name]) > _BARE_SHARE)
        return dataclasses.replace(self, polarity=polarity, shift=drift.usual_shift(shifts), bare=names)

    @property
    def thermal(self) -> str:
        """The camera whose frames the model reads as grey levels of heat, if any."""
        if self.only == "rgb":
            return "" if self.polarity is None else "rgb"
        return "" if self.scaling == "depth" or self.false_colour else "aux"

    def prepare(self, rgb: ImageSource, aux: ImageSource) -> tuple[Image, Image]:
        """The frames of `view`."""
        view = self.view(rgb, aux)
        return view.rgb, view.aux

    def prepare_one(self, rgb: Any, aux: Any, size: Size | None = None) -> tuple[Image, Image]:
        view = self.view(rgb, aux if rgb is None else None, size)
        return view.rgb, view.aux

    def view(self, rgb: ImageSource | None, aux: ImageSource | None, size: Size | None = None) -> View:
        """A camera may be None. `size` is an absent RGB frame's. A four-channel file is given twice."""
        rgb_name = "the missing RGB image" if rgb is None else name_of(rgb, "the RGB image")
        if aux is None:
            if rgb is None:
                black = np.zeros((*(size or self.rgb_size_for((480, 640))), 3), np.uint8)
                return View(black, black, NAMES)
            visible = _three_channels(self._scale_rgb(read_pixels(rgb, rgb_name)))
            return View(visible, np.zeros_like(visible), ("aux",))
        fourth = None if rgb is None else four_channels.second_of(rgb, aux)
        aux_name = name_of(aux, "the second camera's image")
        first = None if rgb is None else read_pixels(rgb, rgb_name)
        second = read_pixels(aux, aux_name) if fourth is None else fourth
        palette, warnings = self._palette(second), []
        if first is not None and palette and not palette.fits and self._are_swapped(first, second, rgb_name):
            first, second, rgb_name, aux_name = second, first, aux_name, rgb_name
            palette, warnings = self._palette(second), ["swapped"]
        if (palette and not palette.fits) or (self.false_colour and not _in_colour(second)):
            warnings.append("aux_colours")
        second = self.scale_aux(second, aux_name, palette)
        size = (size or self.rgb_size_for(size_of(second))) if first is None else size_of(first)
        if self.rig or size_of(second) != size:
            second = self._align(second, size, f"{rgb_name} and {aux_name}")
        second = _three_channels(second)
        if first is None:
            return View(np.zeros_like(second), second, ("rgb",), tuple(warnings))
        return View(_three_channels(self._scale_rgb(first)), second, (), tuple(warnings))

    def covered(self, aux: Image) -> Image:
        """A part of an aligned frame that lies wholly in the second camera's view."""
        if not self.rig:
            return aux
        height, width = self.rig.aux_size
        corners = map_points(
            self._from_aux(size_of(aux)), np.array([[0, 0], [width, 0], [0, height], [width, height]])
        )
        (left, top), (right, bottom) = np.sort(corners, axis=0)[1:3].clip(0).round().astype(int)
        inside = aux[top:bottom, left:right]
        return inside if inside.size else aux

    def inverted(self, thermal: Image) -> Image:
        """White for black. What the camera does not see stays black."""
        # Wide frames were stretched to these levels, and must stay between them.
        white = 255 if thermal.dtype == np.uint8 else self.low + self.high
        if not self.rig:
            return white - thermal if thermal.dtype == np.uint8 else (white - thermal).clip(0, 255)
        seen = warp(
            np.full(self.rig.aux_size, white, np.float32), self._from_aux(size_of(thermal)), size_of(thermal)
        )
        return (seen[..., None] - thermal).clip(0, 255).astype(thermal.dtype)

    def _from_aux(self, size: Size) -> Float[np.ndarray, "3 3"]:
        assert self.rig
        return resizing(self.rig.rgb_size, size) @ np.array(self.rig.homography)

    def _palette(self, pixels: Pixels) -> Palette | None:
        """None where the model reads colours as they are."""
        if self.false_colour or pixels.ndim == 2:
            return None
        narrow = levels.as_eight_bit(pixels)
        return None if narrow is None else palette_of(narrow)

    def _are_swapped(self, first: Pixels, photograph: Pixels, name: str) -> bool:
        """With a photograph in the second camera's place: whether the first frame is grey or a palette."""
        if (palette := self._palette(first)) and not palette.fits:
            return False
        if not self.rig and size_of(first) != size_of(photograph):
            # Labels and zones are in the RGB image's pixels, and it is not known which of the two they mean.
            raise InputError(
                f"{name} looks like the second camera's frame, and its partner like an RGB image. "
                "Give them the other way round."
            )
        return True

    def rgb_size_for(self, aux_size: Size) -> Size:
        height, width = (max(1, round(side * self.zoom)) for side in aux_size)
        return self.rig.rgb_size if self.rig else (height, width)

    def _scale_rgb(self, pixels: Pixels) -> Pixels:
        scaled = levels.scale_visible(pixels, self.rgb_white)
        if self.thermal == "rgb" and (palette := palette_of(scaled)) and palette.fits:
            return palette.levels(scaled)
        return scaled

    def scale_aux(self, pixels: Pixels, name: str, palette: Palette | None = None) -> Pixels:
        if self.scaling == "depth":
            self._check_unit(pixels, name)
            return levels.scale_depth(pixels, self.high)
        if (narrow := levels.as_eight_bit(pixels)) is not None:
            pixels = narrow
        if palette:
            pixels = palette.levels(pixels)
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
        unknown = [key for key in ("polarity", "shift") if stored[key] is None]
        unknown += [key for key in _LATER_FIELDS if not stored[key]]
        return {key: value for key, value in stored.items() if key not in unknown}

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
            polarity, shift = stored.get("polarity"), stored.get("shift")
            shift = None if shift is None else (float(shift[0]), float(shift[1]))
            if polarity not in (None, -1, 0, 1) or not all(abs(share) < 1 for share in shift or ()):
                raise ValueError(polarity)
            bare = tuple(stored.get("bare", ()))
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"The stored camera settings are damaged or of a newer format: {str(stored)[:200]}. "
                "Copy the file again, or upgrade rgbt-jax."
            ) from None
        rig = None if rig is None else Rig.from_json(rig)
        unnamed = bool(stored.get("unnamed"))
        return cls(
            scaling, low, high, false_colour, rig, zoom, optional, only, unnamed, white, polarity, shift, bare
        )


def _in_colour(pixels: Pixels) -> bool:
    narrow = levels.as_eight_bit(pixels)
    return narrow is not None and levels.has_colour(narrow)


def _three_channels(pixels: Pixels) -> Image:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
