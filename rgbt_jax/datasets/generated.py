"""Generated street scenes, in which each camera alone gets the count wrong.

Darkness hides people from RGB. Thermal misses those who stand in the sun, where the ground is as warm
as they are, and takes warm bollards for people.
"""

import dataclasses
import functools

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.examples import BoxLabels, Image, Labels, Split

_HORIZON = 0.12
_ASPECT = 0.36
_SUBPIXEL_BITS = 3
_SPLIT_SEEDS = {"train": 0, "val": 1, "test": 2}


@dataclasses.dataclass(frozen=True)
class Scenes:
    size: tuple[int, int] = (192, 256)
    people: tuple[int, int] = (5, 150)  # the fewest and the most in a scene
    heights: tuple[float, float] = (9.0, 30.0)  # of a person at the horizon and at the bottom edge, in pixels
    pairs: tuple[int, int, int] = (400, 24, 48)  # in train, val and test

    def splits(self) -> dict[str, Split]:
        """The same scenes on every call, whatever the run's seed."""
        return {
            name: self._split(name, pairs)
            for name, pairs in zip(_SPLIT_SEEDS, self.pairs, strict=True)
            if pairs
        }

    def _split(self, name: str, pairs: int) -> Split:
        def random(index: int, purpose: int) -> np.random.Generator:
            return np.random.default_rng([_SPLIT_SEEDS[name], index, purpose])

        labels = [self._labels(f"{name}_{index:04d}", random(index, 0)) for index in range(pairs)]
        return Split(labels, functools.cache(lambda index: self._render(labels[index], random(index, 1))))

    def _labels(self, name: str, rng: np.random.Generator) -> Labels:
        boxes = BoxLabels.of_people(self._crowd(int(rng.integers(*self.people, endpoint=True)), rng))
        return Labels(name, self.size, boxes.centres(), boxes, lighting=str(rng.choice(["bright", "dark"])))

    def _crowd(self, count: int, rng: np.random.Generator) -> Float[np.ndarray, "people 4"]:
        """Boxes in loose groups, smaller and closer together towards the horizon."""
        groups = rng.random((1 + count // 12, 2))
        spots = rng.choice(groups, count) + rng.normal(0, 0.13, (count, 2))
        across, nearness = (1 - np.abs(1 - spots % 2)).T  # reflected back into the frame
        nearness = nearness**1.3
        tall = np.interp(nearness, (0, 1), self.heights) * rng.uniform(0.88, 1.12, count)
        bottom = np.maximum(tall, self.size[0] * (_HORIZON + (1 - _HORIZON) * nearness))
        left = across * (self.size[1] - _ASPECT * tall)
        return np.stack([left, bottom - tall, left + _ASPECT * tall, bottom], axis=1)

    def _field(
        self, cells: int, rng: np.random.Generator, channels: int = 1
    ) -> Float[np.ndarray, "h w channels"]:
        """Smooth noise of about unit spread."""
        coarse = rng.standard_normal((cells, cells, channels), np.float32)
        return cv2.resize(coarse, self.size[::-1], interpolation=cv2.INTER_CUBIC).reshape(
            *self.size, channels
        )

    def _render(self, labels: Labels, rng: np.random.Generator) -> tuple[Image, Image]:
        assert labels.boxes is not None
        ground = rng.uniform(90, 150) + 10 * self._field(6, rng, 3) + 8 * self._field(40, rng)
        rgb = np.clip(ground, 0, 255).astype(np.uint8)
        thermal = np.clip(rng.uniform(50, 90) + 9 * self._field(12, rng), 0, 255).astype(np.uint8)
        bollards = self._crowd(int(rng.integers(0, self.people[1] // 5 + 2)), rng)
        figures = np.vstack([labels.boxes.xyxy, bollards])
        for index in np.argsort(figures[:, 3]):
            warmth = [rng.uniform(160, 215)]
            if index < len(labels.points):
                _draw_figure(
                    rgb,
                    figures[index],
                    rng.uniform(0, 255, 3),
                    rng.uniform(0.2, 1) * np.array([235, 180, 140]),
                )
            else:
                _draw_figure(rgb, figures[index], [255] * 3, [255] * 3)
            _draw_figure(thermal, figures[index], warmth, [warmth[0] + 30])
        # The light that shows people to RGB also warms the ground, so one camera sees where the other cannot.
        light = 2.5 * self._field(4, rng) + (1.5 if labels.lighting == "bright" else -1.5)
        lit = rgb * (0.015 + 0.985 * np.clip(light + 0.5, 0, 1)) + 4 * rng.standard_normal(
            rgb.shape, np.float32
        )
        glare = np.clip(light - 1.5, 0, 1)
        warm = (1 - glare) * cv2.GaussianBlur(thermal, (0, 0), 0.7)[..., None] + glare * 190
        warm = np.repeat(warm + 3 * rng.standard_normal(warm.shape, np.float32), 3, axis=-1)
        return np.clip(lit, 0, 255).astype(np.uint8), np.clip(warm, 0, 255).astype(np.uint8)


def _draw_figure(
    image: np.ndarray, box: Float[np.ndarray, "4"], body: np.typing.ArrayLike, head: np.typing.ArrayLike
) -> None:
    def ellipse(centre: tuple[float, float], radii: tuple[float, float], colour: np.typing.ArrayLike) -> None:
        # OpenCV puts pixel centres on whole numbers.
        pixels = np.array([box[:2] + centre * (box[2:] - box[:2]) - 0.5, radii * (box[2:] - box[:2])])
        middle, axes = np.round(pixels * 2**_SUBPIXEL_BITS).astype(int).tolist()
        fill = np.asarray(colour, float).tolist()
        cv2.ellipse(image, middle, axes, 0, 0, 360, fill, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)

    for side in (0.33, 0.67):
        ellipse((side, 0.75), (0.11, 0.24), 0.8 * np.asarray(body))
    ellipse((0.5, 0.42), (0.42, 0.22), body)
    ellipse((0.5, 0.11), (0.24, 0.09), head)
