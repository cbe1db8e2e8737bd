"""DETR on each camera: the whole frame first, then windows where it hints at small people."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import cv2
import jax
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.cameras import levels
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Image
from rgbt_jax.models.detr.bottlenecks import STRIDE
from rgbt_jax.models.detr.network import Detr
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.pipeline.augment import padded_size
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import AnyArray, Pair, Params
from rgbt_jax.tasks.answers import LOWEST_SCORE
from rgbt_jax.tasks.canvases import Size
from rgbt_jax.tasks.detection.prediction import BoxPredictor
from rgbt_jax.tasks.people.merging import Found, Look, averaged, of_both_cameras, of_rgb_alone, within
from rgbt_jax.tasks.people.windows import Window, inner_part, is_crowded, windows_for
from rgbt_jax.tasks.predictor import Answer

_PERSON = 1  # among COCO's classes
_SHORT_SIDES, _LONGEST_SIDE = (480, 640), 1333
_CLOSER_LOOKS = ((2.5, False), (2.0, True))  # each zoom, and whether it is varied
_FAINTEST_VOTE = 0.01
_LEAST_CONTRAST, _USUAL_CONTRAST = 7.5, 30.0  # standard deviations in a box, of 255 levels
# In pixels of the working size: the blur that sharpening undoes, and a window's blind margin.
_SHARPENING, _MARGIN = 2.0, 2.0

# From an image to its boxes, in shares of its width and height.
Detect = Callable[[Image], Found]


class PeoplePredictor(BoxPredictor):
    threshold: float = 0.75

    NETWORK: ClassVar[type] = Detr

    def predict(
        self, params: Params, examples: Sequence[Example], canvas: Callable[[Size], Size] = padded_size
    ) -> list[Prediction]:
        size = self.working_size(examples[0].rgb.shape[:2])
        detect = functools.partial(self._detect, params, size, _whole_cells(canvas(_whole_cells(size))))
        predictions = []
        for example in examples:
            # An absent camera is black.
            rgb, aux = (
                search(image, detect, len(image) / size[0], thermal) if image.any() else Found.nobody()
                for image, thermal in ((example.rgb, False), (example.aux, True))
            )
            found = of_both_cameras(rgb, aux) if example.aux.any() else of_rgb_alone(rgb)
            boxes, scores = (rows.astype(np.float32) for rows in found.only(found.scores >= LOWEST_SCORE))
            predictions.append(Prediction(int((scores >= self.threshold).sum()), boxes=boxes, scores=scores))
        return predictions

    def working_size(self, size: Size) -> Size:
        """Of every look, so that one compiled program serves them all."""
        scale = min(np.clip(min(size), *_SHORT_SIDES) / min(size), _LONGEST_SIDE / max(size))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def _detect(self, params: Params, size: Size, canvas: Size, image: Image) -> Found:
        method = cv2.INTER_AREA if size[0] < len(image) else cv2.INTER_CUBIC
        padded, valid = np.zeros((1, *canvas, 3), np.float32), np.zeros((1, *canvas), bool)
        region = np.s_[0, : size[0], : size[1]]
        padded[region], valid[region] = cv2.resize(image, size[::-1], interpolation=method).clip(0, 255), True
        return Found(*jax.device_get(_people()(self.network, params, padded, valid)))

    def answer(self, params: Params, pair: Pair, zoom: Float[AnyArray, " 2"]) -> Answer:
        raise InputError(
            "`people` chooses where to look as it goes, so it cannot be exported. Train a model of your own "
            "on its labels, with `rgbt label`, and export that."
        )


def search(image: Image, detect: Detect, pixel: float, thermal: bool) -> Found:
    """One camera's people. `pixel` is one pixel of the working size, in the image's."""
    size = image.shape[:2]

    def look(window: Window, varied: bool = False) -> Look:
        """A `varied` look is mirrored and not sharpened, so that its mistakes are not the others'."""
        left, top, right, bottom = window
        part = np.ascontiguousarray(image[top:bottom, left:right][:, :: -1 if varied else 1])
        shares, scores = detect(
            as_photograph(part, 0 if varied else _SHARPENING * pixel) if thermal else part
        )
        if varied:
            shares = shares[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
        boxes = shares.clip(0, 1) * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2)
        searched = inner_part(window, size, _MARGIN * pixel)
        kept = (scores > _FAINTEST_VOTE) & within(boxes, searched[None])[:, 0]
        return Look(Found(boxes, scores).only(kept), searched)

    whole = look(np.array([0, 0, *size[::-1]]))
    closer = [
        look(window, varied)
        for zoom, varied in _CLOSER_LOOKS
        for window in windows_for(whole.found, size, zoom)
    ]
    found = averaged([whole._replace(searched=np.zeros(4)) if is_crowded(whole.found) else whole, *closer])
    return doubting_the_faint(found, image) if thermal else found


def doubting_the_faint(found: Found, thermal: Image) -> Found:
    """A parked scooter is as warm as its wall. Its middling score falls, and a sure one hardly does."""
    grey = as_photograph(thermal, 0)[..., 0]
    corners = np.hstack([np.floor(found.boxes[:, :2]), np.ceil(found.boxes[:, 2:])]).astype(int)
    parts = [grey[top:bottom, left:right] for left, top, right, bottom in corners]
    contrasts = np.array([part.std() if part.size else 0 for part in parts])
    powers = _USUAL_CONTRAST / np.clip(contrasts, _LEAST_CONTRAST, _USUAL_CONTRAST)
    return Found(found.boxes, found.scores**powers).ranked()


def as_photograph(white_hot: Image, blur: float) -> Image:
    """In photographs people are mostly darker than what is behind them, and their edges are sharp.

    DETR finds far more of them in a thermal frame that is made so.
    """
    grey = 255 - levels.stretch(cv2.cvtColor(white_hot, cv2.COLOR_RGB2GRAY), 0, 255)
    if blur:
        grey = np.clip(2 * grey - cv2.GaussianBlur(grey, (0, 0), blur), 0, 255)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _whole_cells(size: Size) -> Size:
    return size[0] + -size[0] % STRIDE, size[1] + -size[1] % STRIDE


@functools.cache  # Made on first use, because choosing the options starts the backend.
def _people() -> Callable[..., Any]:
    def people(network: Detr, params: Params, image: Array, valid: Array) -> tuple[Array, Array]:
        logits, boxes = network.bind({"params": params})(image, valid)
        return boxes[0], jax.nn.softmax(logits[0])[:, _PERSON]

    return compiled(people, frugal=True, static_argnums=0)
