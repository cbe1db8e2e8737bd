"""Pictures of why a model answers as it does: its answer against the labels, and its attention."""

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.drawing.overlays import (
    GREEN,
    WHITE,
    Picture,
    as_picture,
    draw_boxes,
    draw_points,
    draw_prediction,
)
from rgbt_jax.examples import Example
from rgbt_jax.predictions import Prediction

_RED = (255, 40, 40)


def draw_mistakes(example: Example, prediction: Prediction) -> Picture:
    """Both cameras under the prediction, with the labels on top."""
    picture, labels = draw_prediction([example.rgb, example.aux], prediction), example.labels
    for left in (0, example.rgb.shape[1]):
        if prediction.boxes is None or labels.boxes is None:
            picture = draw_points(picture, np.add(labels.points, (left, 0)), WHITE)
        else:
            xyxy, ignore = np.add(labels.boxes.xyxy, (left, 0, left, 0)), labels.boxes.ignore
            picture = draw_boxes(draw_boxes(picture, xyxy[ignore], WHITE), xyxy[~ignore], GREEN)
    return picture


def draw_attention(
    example: Example, query: Float[np.ndarray, "2"], weights: Float[np.ndarray, "2 rows columns"], side: int
) -> Picture:
    """Each camera under the weights that the other's query gives to its tokens, of `side` pixels."""
    height, width = example.rgb.shape[:2]
    corner = query // side * side
    views = []
    for image, tokens in zip((example.rgb, example.aux), weights[::-1], strict=True):
        heat = as_picture(255 * tokens / (tokens.max() or 1)).repeat(side, 0).repeat(side, 1)[:height, :width]
        colours = cv2.applyColorMap(heat, cv2.COLORMAP_VIRIDIS)[..., ::-1]
        views.append(draw_boxes(0.5 * image + 0.5 * colours, np.hstack([corner, corner + side])[None], _RED))
    return np.hstack(views)
