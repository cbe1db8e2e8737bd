"""The loss of masked pretraining."""

import jax.numpy as jnp

from rgbt_jax.structures import Pair, PixelMask, Scalar


def reconstruction_loss(rebuilt: Pair, original: Pair, masked: PixelMask) -> Scalar:
    """L1 over the union of both cameras' masks, on both images (Wu et al., eq. 5).

    Pixels count on a scale of 0 to 1, and the sum is divided by the batch's area to keep it near one.
    """
    error = (jnp.abs(rebuilt.rgb - original.rgb) + jnp.abs(rebuilt.aux - original.aux)).sum(axis=-1)
    return jnp.where(masked, error, 0).mean() / 255
