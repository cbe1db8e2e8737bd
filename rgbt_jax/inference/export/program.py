"""What the file computes: the network, between the steps that `Model.predict` takes on the host."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.cameras.levels import HOLE_DISTANCE
from rgbt_jax.inference.export.resizing import Frame, resized, unlabelled
from rgbt_jax.inference.model import Model
from rgbt_jax.ops.convolution import plain_convolution
from rgbt_jax.pipeline.augment import size_with_short_side
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.structures import STRIDE, Pair
from rgbt_jax.tasks.counting import Counting
from rgbt_jax.tasks.detection import Detection

Answer = dict[str, Array]


def answer(model: Model, rgb: Frame, aux: Frame | Float[Array, "height width"]) -> Answer:
    def network(rgb: Frame, aux: Frame) -> Any:
        with plain_convolution(True):
            return model.task.model.apply({"params": model.params}, _padded(rgb, aux))

    if model.cameras.scaling == "depth":
        far = model.cameras.high
        aux = jnp.where((aux > 0) & (aux <= far), aux * (255 / (HOLE_DISTANCE * far)), 255)
        aux = jnp.broadcast_to(aux[..., None], rgb.shape)
    if isinstance(model.task, Counting):
        return _count(model.task, network, rgb, aux)
    return _detect(model.task, network, rgb, aux)


def _count(task: Counting, network: Callable, rgb: Frame, aux: Frame) -> Answer:
    rows, columns = (-(-side // STRIDE) for side in rgb.shape[:2])
    density = network(rgb, aux)[0, :rows, :columns]
    if task.floor:
        density = jnp.where(density < task.floor, 0, density)
    return {"count": density.sum(), "density": density}


def _detect(task: Detection, network: Callable, rgb: Frame, aux: Frame) -> Answer:
    height, width, _ = rgb.shape
    size = size_with_short_side((height, width), task.short_side)
    found = network(resized(rgb, size), resized(aux, size))
    to_pixels = np.tile([width / size[1], height / size[0]], 2).astype(np.float32)
    return {
        "count": (found.valid[0] & (found.scores[0] >= task.threshold)).sum(),
        "all_boxes": jnp.where(found.valid[0, :, None], found.boxes[0] * to_pixels, 0),
        "all_scores": jnp.where(found.valid[0], found.scores[0], 0),
    }


def _padded(rgb: Frame, aux: Frame) -> Pair:
    """With the shapes, types and mask that the host would give these frames."""
    blank = stack_pairs([unlabelled(np.zeros(rgb.shape, rgb.dtype), np.zeros(aux.shape, aux.dtype))])
    padding = [(0, padded - side) for padded, side in zip(blank.rgb.shape[1:], rgb.shape, strict=True)]
    return blank.replace(
        rgb=jnp.pad(rgb.astype(blank.rgb.dtype), padding)[None],
        aux=jnp.pad(aux.astype(blank.aux.dtype), padding)[None],
        valid=jnp.asarray(blank.valid),
    )
