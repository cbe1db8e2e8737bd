"""Resizing, cropping, flipping and exposure, applied alike to both cameras and the labels."""

import dataclasses
from collections.abc import Callable, Iterable

import cv2
import numpy as np
from jaxtyping import Float, Int

from rgbt_jax.examples import BoxLabels, Example, Image, Labels
from rgbt_jax.predictions import STRIDE

Coordinates = Float[np.ndarray, "... 2"]
Pixels = Int[np.ndarray, " 2"]  # down and across


# Four pools halve an image four times.
SIZE_MULTIPLE = 16
_DARK = 35  # a mean of green, out of 255


def padded_size(size: tuple[int, int]) -> tuple[int, int]:
    height, width = size
    return height + -height % SIZE_MULTIPLE, width + -width % SIZE_MULTIPLE


def _moved(labels: Labels, size: tuple[int, int], move: Callable[[Coordinates], Coordinates]) -> Labels:
    def move_boxes(boxes: BoxLabels | None) -> BoxLabels | None:
        if boxes is None:
            return None
        # Sorting restores the order of the corners after a flip.
        corners = np.sort(move(boxes.xyxy.reshape(-1, 2, 2)), axis=1)
        return dataclasses.replace(boxes, xyxy=corners.reshape(-1, 4).astype(np.float32))

    return dataclasses.replace(
        labels,
        size=size,
        points=move(labels.points).astype(np.float32),
        boxes=move_boxes(labels.boxes),
        aux_boxes=move_boxes(labels.aux_boxes),
    )


def resize(example: Example, size: tuple[int, int]) -> Example:
    """To `size`, as (height, width)."""
    height, width = example.rgb.shape[:2]
    if (height, width) == size:
        return example
    # Bilinear sampling skips pixels once it shrinks by more than half.
    method = cv2.INTER_AREA if 2 * size[0] < height else cv2.INTER_LINEAR
    rgb, aux = (cv2.resize(image, size[::-1], interpolation=method) for image in (example.rgb, example.aux))
    return Example(
        rgb, aux, _moved(example.labels, size, lambda xy: xy * (size[1] / width, size[0] / height))
    )


def _scale_to(short_side: int, size: Iterable[int]) -> float:
    """A `short_side` of 0 keeps the size."""
    return short_side / min(size) if short_side else 1


def size_with_short_side(size: tuple[int, int], short_side: int) -> tuple[int, int]:
    scale = _scale_to(short_side, size)
    return round(size[0] * scale), round(size[1] * scale)


def crop(example: Example, top: int, left: int, height: int, width: int) -> Example:
    """Keeps every label, also those that now lie outside."""
    rgb, aux = (image[top : top + height, left : left + width] for image in (example.rgb, example.aux))
    return Example(rgb, aux, _moved(example.labels, (height, width), lambda xy: xy - (left, top)))


def flip(example: Example) -> Example:
    height, width = example.rgb.shape[:2]
    labels = _moved(example.labels, (height, width), lambda xy: xy * (-1, 1) + (width, 0))
    return Example(cv2.flip(example.rgb, 1), cv2.flip(example.aux, 1), labels)


def _exposed(image: Image, gain: float, gamma: float) -> Image:
    if gamma != 1 and image.dtype == np.uint8:
        image = cv2.LUT(image, np.round(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    elif gamma != 1:
        image = 255 * (np.maximum(image, 0) / 255) ** np.float32(gamma)
    scaled = cv2.addWeighted(image, gain, image, 0, 0)  # Saturates, if the image has 8 bits.
    return scaled if image.dtype == np.uint8 else np.minimum(scaled, 255)


def _factor(most: float, rng: np.random.Generator) -> float:
    return 1.0 if most == 1 else most ** rng.uniform(-1, 1)


def _busy_place(example: Example, cell: float, rng: np.random.Generator) -> Float[np.ndarray, "1 2"]:
    """A (y, x), drawn by how much the spot there stands out. False alarms sit on such spots."""
    size = np.array(example.rgb.shape[:2])
    rows, columns = np.maximum(size / cell, 1).astype(int)
    contrast = np.ones((rows, columns), np.float32)
    for image in (example.rgb, example.aux):
        cells = cv2.pyrDown(cv2.resize(image, (2 * columns, 2 * rows))[..., 1]).astype(np.float32)
        # The lesser of the two curvatures, so that a long edge does not count.
        curvatures = [cells - cv2.blur(cells, window) for window in ((5, 1), (1, 5))]
        contrast += np.minimum(*np.abs(curvatures)) ** 2
    totals = contrast.cumsum()
    place = np.unravel_index(np.searchsorted(totals, np.float32(rng.random()) * totals[-1]), contrast.shape)
    return (np.array([place]) + 0.5) * size / contrast.shape


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """The defaults only crop. `formats/keys.py` says what each field means."""

    crop: tuple[int, int] = (256, 256)
    smallest_crop: float = 1.0
    short_side: int = 0
    scale: tuple[float, float] = (1.0, 1.0)  # drawn uniformly in its logarithm
    flip: float = 0.0
    near_people: float = 0.0  # see `Labels.weight`
    near_clutter: float = 0.0
    stretch: float = 1.0
    gain: float = 1.0
    gamma: float = 1.0
    drop_rgb: float = 0.0
    drop_aux: float = 0.0
    drop_aux_in_dark: float = 1.0

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        example = self._scaled_crop(example, rng)
        if rng.random() < self.flip:
            example = flip(example)
        rgb, aux = example.rgb, example.aux
        if (self.gain, self.gamma) != (1, 1):
            rgb, aux = (_exposed(x, _factor(self.gain, rng), _factor(self.gamma, rng)) for x in (rgb, aux))
        example, lot = Example(rgb, aux, example.labels), rng.random()
        if example.labels.missing:  # Its one camera stays.
            return example
        if lot < self.drop_rgb:
            return dataclasses.replace(example, rgb=np.zeros_like(rgb))
        share = self.drop_aux_in_dark if cv2.mean(rgb)[1] < _DARK else 1
        if lot < self.drop_rgb + self.drop_aux * share:
            return dataclasses.replace(example, aux=np.zeros_like(aux))
        return example

    def largest_result(self, sizes: Iterable[tuple[int, int]]) -> tuple[int, int]:
        """`crop`, or less where images of these sizes cannot fill it."""
        largest = np.max(
            [np.multiply(size, _scale_to(self.short_side, size) * self.scale[1]) for size in set(sizes)],
            axis=0,
        )
        height, width = np.minimum(np.ceil(largest), self.crop).astype(int).tolist()
        return height, width

    def _scaled_crop(self, example: Example, rng: np.random.Generator) -> Example:
        """Crops first, so that only the pixels which are kept get resized."""
        size = np.array(example.rgb.shape[:2])
        scale = np.exp(rng.uniform(*np.log(self.scale))) * _scale_to(self.short_side, size)
        scale = scale * np.array([1, _factor(self.stretch, rng)])
        wanted = np.array(self.crop) * rng.uniform(self.smallest_crop, 1, 2)
        window = np.clip(np.round(wanted / scale), 1, size).astype(int)
        # People marked on the frame's edge, or just past it, belong to the frame.
        points = np.clip(example.labels.points, 0, size[::-1])
        if self.near_clutter and rng.random() < self.near_clutter:
            place = _busy_place(example, STRIDE / scale[0], rng)
            first, last = _corners(place, window, size - window)
            (top, left), weight = rng.integers(first, last, endpoint=True)[0], 1.0
        else:
            (top, left), weight = self._corner(points[:, ::-1], window, size - window, rng)
        labels = dataclasses.replace(example.labels, points=points, weight=weight)
        example = dataclasses.replace(example, labels=labels)
        height, width = np.clip(np.round(window * scale), 1, self.crop).astype(int).tolist()
        return resize(crop(example, top, left, *window.tolist()), (height, width))

    def _corner(
        self, people: Float[np.ndarray, "people 2"], window: Pixels, room: Pixels, rng: np.random.Generator
    ) -> tuple[Pixels, float]:
        """Also its weight: a uniform draw's chance of this corner, over this draw's. People are in (y, x)."""
        if not len(people):
            return rng.integers(0, room, endpoint=True), 1.0
        first, last = _corners(people, window, room)
        if rng.random() < self.near_people:
            person = rng.integers(len(people))
            corner = rng.integers(first[person], last[person], endpoint=True)
        else:
            corner = rng.integers(0, room, endpoint=True)
        reaching = ((first <= corner) & (corner <= last)).all(axis=1)
        preference = np.mean(reaching * np.prod((room + 1) / (last - first + 1), axis=1))
        return corner, float(1 / (1 - self.near_people + self.near_people * preference))


def _corners(places: Float[np.ndarray, "places 2"], window: Pixels, room: Pixels) -> list[Pixels]:
    """For each place, the first and the last corner of a crop that keep it clear of the edge."""
    return [np.clip(np.round(places - share * window), 0, room).astype(int) for share in (0.9, 0.1)]
