"""Labels and predictions drawn over an image. Nothing here changes its arguments."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from jaxtyping import Float, UInt8

from rgbt_jax.examples import Image
from rgbt_jax.files import writing
from rgbt_jax.predictions import STRIDE, Prediction

Picture = UInt8[np.ndarray, "height width 3"]
Colour = tuple[int, int, int]

GREEN, YELLOW, WHITE = (0, 255, 80), (255, 220, 0), (255, 255, 255)
# The colours' range in people a cell, on a logarithmic scale. It is fixed, so that pictures can be compared.
_DENSITIES = 0.003, 3.0
_LEGEND_TICKS = 0.01, 0.1, 1.0


def as_picture(image: Image) -> Picture:
    return (image if image.dtype == np.uint8 else np.clip(image, 0, 255).round()).astype(np.uint8, "C")


def _write(picture: Picture, text: str, x: int, y: int, colour: Colour, size: float) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    y = max(y, height + below)
    cv2.rectangle(picture, (x, y - height - below), (x + width, y), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, (x, y - below), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def draw_title(image: Image, text: str) -> Picture:
    picture = as_picture(image)
    _write(picture, text, 0, 0, WHITE, max(0.45, len(picture) / 700))
    return picture


def draw_points(image: Image, xy: Float[np.ndarray, "points 2"], colour: Colour = GREEN) -> Picture:
    picture = as_picture(image)
    for x, y in np.floor(xy).astype(int).tolist():
        cv2.circle(picture, (x, y), max(1, len(picture) // 160), colour, cv2.FILLED, cv2.LINE_AA)
    return picture


def draw_boxes(
    image: Image,
    xyxy: Float[np.ndarray, "boxes 4"],
    colour: Colour = GREEN,
    captions: Sequence[str] | None = None,
) -> Picture:
    picture = as_picture(image)
    for index, (left, top, right, bottom) in enumerate(np.round(xyxy).astype(int).tolist()):
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, max(1, len(picture) // 400))
        if captions is not None:
            _write(picture, captions[index], left, top, colour, max(0.35, len(picture) / 1400))
    return picture


def _heat(density: Float[np.ndarray, "*cells"]) -> Float[np.ndarray, "*cells"]:
    low, high = _DENSITIES
    return np.log(np.clip(density, low, high) / low) / np.log(high / low)


def _colours(heat: Float[np.ndarray, "rows columns"]) -> Picture:
    return cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]


def draw_density(image: Image, density: Float[np.ndarray, "rows columns"]) -> Picture:
    height, width = image.shape[:2]
    heat = _heat(density)
    opacity = np.repeat(0.7 * np.minimum(3 * heat, 1)[..., None], 3, -1)
    paint, clearness = (
        cv2.resize(as_picture(cells), None, fx=STRIDE, fy=STRIDE)[:height, :width]
        for cells in (opacity * _colours(heat), 255 * (1 - opacity))
    )
    return cv2.add(cv2.multiply(as_picture(image), clearness, scale=1 / 255), paint)


def _draw_legend(picture: Picture) -> None:
    """In the bottom left corner."""
    height, size = len(picture), max(0.3, len(picture) / 1400)
    length, line = min(picture.shape[1], round(480 * size)), round(34 * size)
    picture[-line // 2 :, :length] = _colours(np.linspace(0, 1, length)[None])
    for tick in _LEGEND_TICKS:
        _write(
            picture,
            f"|{tick:g}",
            round(length * float(_heat(np.array(tick)))),
            height - line // 2,
            WHITE,
            size,
        )
    _write(picture, f"people in {STRIDE}x{STRIDE} px", length + 2, height, WHITE, size)


def draw_prediction(images: Sequence[Image], prediction: Prediction) -> Picture:
    """The cameras side by side, under the density or the boxes that count."""
    if prediction.density is not None:
        views = [draw_density(image, prediction.density) for image in images]
        if prediction.points is not None:
            views = [draw_points(view, prediction.points[: prediction.found], YELLOW) for view in views]
        _draw_legend(views[0])
    else:
        assert prediction.boxes is not None and prediction.scores is not None
        shown = int(prediction.count)
        captions = [f"{score:.2f}" for score in prediction.scores[:shown]]
        views = [draw_boxes(image, prediction.boxes[:shown], YELLOW, captions) for image in images]
    return draw_title(np.hstack(views), f"count {round(prediction.count, 1) + 0:g}")


def save_picture(path: Path, image: Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Through memory, because Pillow does not notice when a full disk takes only part of a JPEG.
    encoded = io.BytesIO()
    encoded.name = path.name
    PIL.Image.fromarray(as_picture(image)).save(encoded)
    with writing(path):
        path.write_bytes(encoded.getvalue())
