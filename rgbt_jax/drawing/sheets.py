"""Pictures for checking data by eye: a contact sheet, and one camera's edges over the other."""

from collections.abc import Iterable

import cv2
import numpy as np

from rgbt_jax.drawing.overlays import GREEN, YELLOW, Picture, as_picture, draw_boxes, draw_points, draw_title
from rgbt_jax.examples import BoxLabels, Example, Image

_TILE = (300, 400)  # height, width
_PAIRS_IN_A_ROW = 2


def contact_sheet(examples: Iterable[tuple[str, Example]]) -> Picture:
    """Each titled pair side by side, with people in green and ignore regions in yellow on both cameras."""
    tiles = []
    for title, example in examples:
        labels = example.labels
        rgb = _tile(example.rgb, labels.points, labels.boxes)
        aux = _tile(example.aux, labels.points, labels.aux_boxes or labels.boxes)
        tiles.append(draw_title(np.hstack([rgb, aux]), title))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _PAIRS_IN_A_ROW)
    return np.vstack(
        [np.hstack(tiles[i : i + _PAIRS_IN_A_ROW]) for i in range(0, len(tiles), _PAIRS_IN_A_ROW)]
    )


def _tile(image: Image, points: np.ndarray, boxes: BoxLabels | None) -> Picture:
    scale = min(_TILE[0] / image.shape[0], _TILE[1] / image.shape[1])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    picture = as_picture(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
    if boxes is None:
        picture = draw_points(picture, points * scale)
    else:
        picture = draw_boxes(picture, boxes.xyxy[boxes.ignore] * scale, YELLOW)
        picture = draw_boxes(picture, boxes.xyxy[~boxes.ignore] * scale, GREEN)
    return np.pad(picture, ((0, _TILE[0] - height), (0, _TILE[1] - width), (0, 0)))


def alignment_overlay(rgb: Image, aux: Image) -> Picture:
    """The aligned second camera's edges on the RGB image, beside a chequerboard of the two."""
    visible, second = as_picture(rgb), as_picture(aux)
    grey = cv2.GaussianBlur(cv2.cvtColor(second, cv2.COLOR_RGB2GRAY), (0, 0), max(1.0, len(second) / 400))
    strength = np.abs(cv2.Sobel(grey, cv2.CV_32F, 1, 0)) + np.abs(cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    outlined = visible.copy()
    outlined[cv2.Canny(grey, *np.percentile(strength, [85, 95]).tolist()) > 0] = GREEN
    rows, columns = np.ogrid[: grey.shape[0], : grey.shape[1]]
    square = max(1, len(grey) // 6)
    chequered = np.where(((rows // square + columns // square) % 2 == 0)[..., None], visible, second)
    return np.hstack([outlined, chequered])
