"""Fits a narrower VGG to a trained one, layer by layer, on a few of the user's images (He et al., 2017)."""

import einops
import numpy as np
import scipy.linalg
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

Layer = tuple[Float[np.ndarray, "3 3 inputs outputs"], Float[np.ndarray, " outputs"]]
Maps = Float[np.ndarray, "images height width channels"]
Rows = Float[np.ndarray, "places channels"]

_PLACES = 16384
_RIDGE = 0.2
# VGG's deep filters are nearly always off. A narrow layer cannot spare that, so its filters fire more often.
_LOWEST_MEAN = -0.3
_TINY = 1e-12


def narrowed_layers(
    layers: dict[str, Layer], widths: list[int], images: Maps, pools: int
) -> dict[str, Layer]:
    """Each layer keeps the filters that best explain the rest, and relearns them from the narrow layer.

    The first `pools` stages are followed by a pool.
    """
    rng, narrow = np.random.default_rng(0), {}
    wide_maps = narrow_maps = images
    for (name, layer), width in zip(layers.items(), widths, strict=True):
        if name in [f"conv{stage + 1}_1" for stage in range(1, pools + 1)]:
            wide_maps, narrow_maps = _pooled(wide_maps), _pooled(narrow_maps)
        responses = _convolved(wide_maps, layer)
        places = np.unravel_index(rng.permutation(responses[..., 0].size)[:_PLACES], responses.shape[:3])
        kept = _most_telling(np.maximum(responses[places], 0), width)
        inputs = _neighbourhoods(narrow_maps)[places]
        narrow[name] = _fitted(inputs.reshape(len(inputs), -1), responses[places][:, kept])
        wide_maps, narrow_maps = (
            np.maximum(responses, 0),
            np.maximum(_convolved(narrow_maps, narrow[name]), 0),
        )
    return narrow


def _pooled(maps: Maps) -> Maps:
    return einops.reduce(maps, "b (h 2) (w 2) c -> b h w c", "max")


def _neighbourhoods(maps: Maps) -> Float[np.ndarray, "images height width 3 3 channels"]:
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return np.moveaxis(sliding_window_view(padded, (3, 3), (1, 2)), 3, -1)


def _convolved(maps: Maps, layer: Layer) -> Maps:
    return np.stack([np.tensordot(image, layer[0], 3) + layer[1] for image in _neighbourhoods(maps)])


def _most_telling(activations: Rows, count: int) -> list[int]:
    """Greedily picks the channel that explains most of the variance that is left."""
    left = np.cov(activations.T)
    kept: list[int] = []
    for _ in range(count):
        gains = (left**2).sum(axis=0) / (left.diagonal() + 1e-6 * left.trace() + _TINY)
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        left -= np.outer(left[best], left[best]) / (left[best, best] + _TINY)
    return sorted(kept)


def _fitted(inputs: Rows, responses: Rows) -> Layer:
    """By ridge regression, scaled so that every response has a spread of one."""
    mean = inputs.mean(axis=0)
    inputs = inputs - mean
    gram = inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean() + _TINY
    kernel = scipy.linalg.solve(gram, inputs.T @ (responses - responses.mean(axis=0)), assume_a="pos")
    kernel /= (inputs @ kernel).std(axis=0) + _TINY
    level = np.maximum(responses.mean(axis=0) / (responses.std(axis=0) + _TINY), _LOWEST_MEAN)
    return kernel.reshape(3, 3, -1, kernel.shape[1]), level - mean @ kernel
