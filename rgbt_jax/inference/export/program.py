"""What the file computes: the Predictor, after the steps that `Model.predict` takes on the host."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rgbt_jax.cameras.levels import HOLE_DISTANCE
from rgbt_jax.examples import Example
from rgbt_jax.inference.export.resizing import Frame, resized
from rgbt_jax.inference.model import Model
from rgbt_jax.ops.convolution import plain_convolution
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.structures import Pair
from rgbt_jax.tasks.predictor import Answer


def answer(model: Model, rgb: Frame, aux: Frame | Float[Array, "height width"]) -> Answer:
    if model.cameras.scaling == "depth":
        far = model.cameras.high
        aux = jnp.where((aux > 0) & (aux <= far), aux * (255 / (HOLE_DISTANCE * far)), 255)
        aux = jnp.broadcast_to(aux[..., None], rgb.shape)
    predictor, size = model.predictor, (rgb.shape[0], rgb.shape[1])
    pair = _padded(*(resized(frame, predictor.working_size(size)) for frame in (rgb, aux)))
    with plain_convolution(True):
        answers = predictor.answer(model.params, pair, predictor.zoom(size))
    return predictor.fitted(jax.tree.map(lambda rows: rows[0], answers), size)


def _padded(rgb: Frame, aux: Frame) -> Pair:
    """With the shapes and the mask that the host would give these frames."""
    blank = stack_pairs([Example.unlabelled(np.zeros(rgb.shape, bool), np.zeros(aux.shape, bool))])
    padding = [(0, padded - side) for padded, side in zip(blank.rgb.shape[1:], rgb.shape, strict=True)]
    return Pair(jnp.pad(rgb, padding)[None], jnp.pad(aux, padding)[None], jnp.asarray(blank.valid))
