"""The host's resizing as a JAX program, down to its rounding: one level can change what NMS keeps."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int, Shaped

from rgbt_jax.cameras.images import Size
from rgbt_jax.examples import Example
from rgbt_jax.pipeline.augment import resize

Frame = Shaped[Array, "height width 3"]
# Along one axis: the old pixels that each new one mixes, and their weights.
Taps = tuple[Int[np.ndarray, "taps pixels"], Shaped[np.ndarray, "taps pixels"]]


def resized(frame: Frame, size: Size) -> Frame:
    """In float32, since TensorRT takes 8-bit arrays only as a file's inputs."""
    if frame.shape[:2] == size:
        return frame.astype(jnp.float32)
    down, across = map(_host_taps, frame.shape[:2], size)
    if len(down[0]) <= 2:  # The host chooses between bilinear sampling and averaging by the heights alone.
        down, across = map(_bilinear_taps, frame.shape[:2], size)
        if frame.dtype == np.uint8:
            return _bilinear_bytes(frame, down, across)
    result = _mixed(_mixed(frame.astype(jnp.float32), across, axis=1), down, axis=0)
    return jnp.round(result) if frame.dtype == np.uint8 else result


def _bilinear_bytes(frame: Frame, down: Taps, across: Taps) -> Frame:
    """OpenCV's fixed-point arithmetic: weights of 11 bits, and low bits dropped at each step."""
    down, across = ((pixels, np.rint(weights * 2**11).astype(np.int32)) for pixels, weights in (down, across))
    wide = lax.div(_mixed(frame.astype(jnp.int32), across, axis=1), 2**4)
    upper, lower = (lax.div(term, 2**16) for term in _terms(wide, down))
    return lax.div(upper + lower + 2, 4).astype(jnp.float32)


def _mixed(frame: Frame, taps: Taps, axis: int) -> Frame:
    return functools.reduce(jnp.add, _terms(frame.swapaxes(0, axis), taps)).swapaxes(0, axis)


def _terms(frame: Frame, taps: Taps) -> list[Frame]:
    return [frame[rows] * weights[:, None, None] for rows, weights in zip(*taps, strict=True)]


def _bilinear_taps(before: int, after: int) -> Taps:
    first, share = np.divmod(((np.arange(after) + 0.5) * (before / after) - 0.5).astype(np.float32), 1)
    return np.clip([first, first + 1], 0, before - 1).astype(int), np.stack([1 - share, share])


def _host_taps(before: int, after: int) -> Taps:
    """Read off the host's resizing of an identity matrix."""
    identity = np.eye(before, dtype=np.float32)
    matrix = resize(Example.unlabelled(identity, identity), (after, before)).rgb
    pixels = np.sort(np.argsort(-matrix, axis=1)[:, : np.count_nonzero(matrix, axis=1).max()], axis=1)
    return pixels.T, np.take_along_axis(matrix, pixels, axis=1).T
