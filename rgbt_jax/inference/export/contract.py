"""What the file takes and gives, as its metadata states it."""

from typing import Any

import numpy as np

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import Size
from rgbt_jax.inference.export.graph import Value
from rgbt_jax.inference.model import Model
from rgbt_jax.structures import STRIDE
from rgbt_jax.tasks.counting import Counting

FORMAT_VERSION = 1

_AUX = {
    "eight_bit": "The second camera's 8-bit frame, with grey repeated in all three channels.",
    "depth": "Raw distances in the training frames' unit, with holes as 0.",
    "stretch": "The second camera's frame on a scale of 0 to 255, as model.cameras.prepare returns it.",
}
_COUNTER = {
    "count": "The number of people: the sum of density.",
    "density": f"The people in each cell of {STRIDE}x{STRIDE} pixels, from the top left.",
}
_DETECTOR = {
    "count": "The number of boxes.",
    "boxes": "(x1, y1, x2, y2) in the pixels of rgb, for the scores that reach the threshold, best first.",
    "scores": "From 0 to 1, for each of boxes.",
    "all_boxes": "As boxes, but whatever their score, and filled up to a fixed length with zeros.",
    "all_scores": "For each of all_boxes.",
}


def inputs(cameras: Cameras, size: Size) -> list[Value]:
    shape = size if cameras.scaling == "depth" else (*size, 3)
    dtype = np.dtype(np.uint8 if cameras.scaling == "eight_bit" else np.float32)
    return [Value("rgb", (*size, 3), np.dtype(np.uint8)), Value("aux", shape, dtype)]


def outputs(model: Model) -> dict[str, str]:
    """Each name and its meaning, in the file's order."""
    return _COUNTER if isinstance(model.task, Counting) else _DETECTOR


def describe(model: Model, size: Size) -> dict[str, Any]:
    aligned = "Warp it onto rgb with cameras.rig first." if model.cameras.rig else "It has the view of rgb."
    meanings = "The upright image, in RGB order.", f"{_AUX[model.cameras.scaling]} {aligned}"
    return {
        "format_version": FORMAT_VERSION,
        "inputs": {
            value.name: {"dtype": value.dtype.name, "shape": value.shape, "meaning": meaning}
            for value, meaning in zip(inputs(model.cameras, size), meanings, strict=True)
        },
        "outputs": outputs(model),
        **(
            {"task": "counting", "floor": model.task.floor}
            if isinstance(model.task, Counting)
            else {"task": "detection", "threshold": model.task.threshold}
        ),
        "cameras": model.cameras.to_json(),
        "provenance": model.provenance,
    }
