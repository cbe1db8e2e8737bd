"""What the file takes and gives, as its metadata states it."""

import json
from typing import Any

import numpy as np

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import Size
from rgbt_jax.formats.model_file import description_of, settings_of
from rgbt_jax.inference.export.graph import Value
from rgbt_jax.inference.model import Model

_AUX = {
    "eight_bit": "The second camera's 8-bit frame, with grey repeated in all three channels.",
    "depth": "Raw distances in the training frames' unit, with holes as 0.",
    "stretch": "The second camera's frame on a scale of 0 to 255, as model.cameras.prepare returns it.",
}


def inputs(cameras: Cameras, size: Size) -> list[Value]:
    shape = size if cameras.scaling == "depth" else (*size, 3)
    dtype = np.dtype(np.uint8 if cameras.scaling == "eight_bit" else np.float32)
    return [Value("rgb", (*size, 3), np.dtype(np.uint8)), Value("aux", shape, dtype)]


def describe(model: Model, size: Size) -> dict[str, Any]:
    aligned = "Warp it onto rgb with cameras.rig first." if model.cameras.rig else "It has the view of rgb."
    meanings = "The upright image, in RGB order.", f"{_AUX[model.cameras.scaling]} {aligned}"
    return json.loads(description_of(model)) | {
        "inputs": {
            value.name: {"dtype": value.dtype.name, "shape": value.shape, "meaning": meaning}
            for value, meaning in zip(inputs(model.cameras, size), meanings, strict=True)
        },
        "outputs": dict(model.predictor.OUTPUTS),
        **settings_of(model.predictor),
    }
