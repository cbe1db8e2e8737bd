"""Geometry of (x1, y1, x2, y2) boxes. A box without area overlaps nothing and gives finite results."""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float

# One step of regression may grow a box this much, as in Faster R-CNN. An unbounded exponential overflows.
_MAX_LOG_GROWTH = math.log(1000 / 16)
_MIN_SIDE = 1e-3


def sides(boxes: Float[Array, "*boxes 4"]) -> Float[Array, "*boxes 2"]:
    """Widths and heights."""
    return jnp.maximum(boxes[..., 2:] - boxes[..., :2], 0)


def iou(first: Float[Array, "first 4"], second: Float[Array, "second 4"]) -> Float[Array, "first second"]:
    shared = _intersection(first, second)
    return shared / jnp.maximum(_area(first)[:, None] + _area(second) - shared, _MIN_SIDE**2)


def covered_share(
    boxes: Float[Array, "boxes 4"], regions: Float[Array, "regions 4"]
) -> Float[Array, "boxes regions"]:
    """The share of each box's area that lies in each region."""
    return _intersection(boxes, regions) / jnp.maximum(_area(boxes), _MIN_SIDE**2)[:, None]


def encode(boxes: Float[Array, "*boxes 4"], references: Float[Array, "*boxes 4"]) -> Float[Array, "*boxes 4"]:
    """R-CNN's deltas: the shift of the centre in reference sides, and the logarithm of the growth."""
    centre, size = _centre_and_size(boxes)
    reference_centre, reference_size = _centre_and_size(references)
    return jnp.concatenate([(centre - reference_centre) / reference_size, jnp.log(size / reference_size)], -1)


def decode(
    deltas: Float[Array, "*boxes 4"], references: Float[Array, "*boxes 4"]
) -> Float[Array, "*boxes 4"]:
    """The inverse of `encode`."""
    reference_centre, reference_size = _centre_and_size(references)
    centre = reference_centre + deltas[..., :2] * reference_size
    size = reference_size * jnp.exp(jnp.minimum(deltas[..., 2:], _MAX_LOG_GROWTH))
    return jnp.concatenate([centre - size / 2, centre + size / 2], -1)


def clip(boxes: Float[Array, "*boxes 4"], extent: Float[Array, " 2"]) -> Float[Array, "*boxes 4"]:
    """Cuts boxes to an image whose width and height are `extent`."""
    return jnp.clip(boxes, 0, jnp.tile(extent, 2))


def _area(boxes: Float[Array, "boxes 4"]) -> Float[Array, " boxes"]:
    return sides(boxes)[:, 0] * sides(boxes)[:, 1]


def _intersection(
    first: Float[Array, "first 4"], second: Float[Array, "second 4"]
) -> Float[Array, "first second"]:
    # One axis at a time: a last dimension of two would not vectorise.
    width, height = (
        jnp.minimum(first[:, None, axis + 2], second[:, axis + 2])
        - jnp.maximum(first[:, None, axis], second[:, axis])
        for axis in (0, 1)
    )
    return jnp.maximum(width, 0) * jnp.maximum(height, 0)


def _centre_and_size(
    boxes: Float[Array, "*boxes 4"],
) -> tuple[Float[Array, "*boxes 2"], Float[Array, "*boxes 2"]]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, jnp.maximum(sides(boxes), _MIN_SIDE)
