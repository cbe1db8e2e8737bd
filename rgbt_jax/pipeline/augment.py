"""Resizing, cropping, flipping and exposure, applied alike to both cameras and the labels."""

import dataclasses
from collections.abc import Callable, Iterable

import cv2
import numpy as np
from jaxtyping import Float, Int

from rgbt_jax.examples import BoxLabels, Example, Image, Labels

Coordinates = Float[np.ndarray, "... 2"]
Pixels = Int[np.ndarray, " 2"]  # down and across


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


def _exposed(image: Image, gain: float) -> Image:
    scaled = cv2.addWeighted(image, gain, image, 0, 0)  # Saturates, if the image has 8 bits.
    return scaled if image.dtype == np.uint8 else np.minimum(scaled, 255)


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """The defaults only crop. `formats/keys.py` says what each field means."""

    crop: tuple[int, int] = (256, 256)
    smallest_crop: float = 1.0
    short_side: int = 0
    scale: tuple[float, float] = (1.0, 1.0)  # drawn uniformly in its logarithm
    flip: float = 0.0
    near_people: float = 0.0  # see `Labels.weight`
    gain: float = 1.0
    drop_rgb: float = 0.0
    drop_aux: float = 0.0

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        example = self._scaled_crop(example, rng)
        if rng.random() < self.flip:
            example = flip(example)
        rgb, aux = example.rgb, example.aux
        if self.gain != 1:
            rgb, aux = (_exposed(image, self.gain ** rng.uniform(-1, 1)) for image in (rgb, aux))
        example, lot = Example(rgb, aux, example.labels), rng.random()
        if example.labels.missing:  # Its one camera stays.
            return example
        if lot < self.drop_rgb:
            return dataclasses.replace(example, rgb=np.zeros_like(rgb))
        if lot < self.drop_rgb + self.drop_aux:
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
        wanted = np.array(self.crop) * rng.uniform(self.smallest_crop, 1, 2)
        window = np.clip(np.round(wanted / scale), 1, size).astype(int)
        # People marked on the frame's edge, or just past it, belong to the frame.
        points = np.clip(example.labels.points, 0, size[::-1])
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
        # For each person, the corners that keep them clear of the crop's edge.
        first, last = (
            np.clip(np.round(people - share * window), 0, room).astype(int) for share in (0.9, 0.1)
        )
        if rng.random() < self.near_people:
            person = rng.integers(len(people))
            corner = rng.integers(first[person], last[person], endpoint=True)
        else:
            corner = rng.integers(0, room, endpoint=True)
        reaching = ((first <= corner) & (corner <= last)).all(axis=1)
        preference = np.mean(reaching * np.prod((room + 1) / (last - first + 1), axis=1))
        return corner, float(1 / (1 - self.near_people + self.near_people * preference))
