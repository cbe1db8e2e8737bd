"""The corruption that masked pretraining learns to undo (Wu et al., section 3.3)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray


def mask_rectangles(
    key: PRNGKeyArray,
    image: Float[Array, "height width channels"],
    valid: Bool[Array, "height width"],
    counts: tuple[int, int],
    sides: tuple[float, float],
) -> tuple[Float[Array, "height width channels"], Bool[Array, "height width"]]:
    """Fills random rectangles, one after another, each with its own mean. Returns the image and their union.

    Their number is uniform over `counts`, ends included, and their sides over `sides` of the image's.
    """
    count_key, size_key, corner_key = jax.random.split(key, 3)
    fewest, most = counts
    used = jnp.arange(most) < jax.random.randint(count_key, (), fewest, most + 1)
    extent = jnp.array([valid[:, 0].sum(), valid[0].sum()])
    size = jnp.ceil(extent * jax.random.uniform(size_key, (most, 2), minval=sides[0], maxval=sides[1]))
    corner = jnp.floor((extent - size + 1) * jax.random.uniform(corner_key, (most, 2)))

    def covered(axis: int) -> Bool[Array, "rectangles length"]:
        offset = jnp.arange(valid.shape[axis]) - corner[:, axis, None]
        return (offset >= 0) & (offset < size[:, axis, None]) & used[:, None]

    def fill(image: Array, spans: tuple[Array, Array]) -> tuple[Array, None]:
        rows, columns = spans
        total = jnp.einsum("h,hwc,w->c", rows.astype(image.dtype), image, columns.astype(image.dtype))
        mean = total / jnp.maximum(rows.sum() * columns.sum(), 1)
        return jnp.where((rows[:, None] & columns)[..., None], mean, image), None

    rows, columns = covered(0), covered(1)
    return jax.lax.scan(fill, image, (rows, columns))[0], (rows[:, :, None] & columns[:, None]).any(axis=0)
