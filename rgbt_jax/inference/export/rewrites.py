"""The JAX primitives that ONNX lacks, written in JAX with those that it has."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import primitives
from jax.typing import ArrayLike
from jaxtyping import Array, Int, Shaped


def _log1p(x: Array, **_: Any) -> Array:
    # Kahan's form keeps the digits that log(1 + x) loses, and by which confident detections are ranked.
    rounded = 1 + x
    return jnp.where((rounded == 1) | (x == jnp.inf), x, jnp.log(rounded) * (x / (rounded - 1)))


def _integer_pow(x: Array, *, y: int, **_: Any) -> Array:
    power = functools.reduce(lax.mul, [x] * abs(y)) if y else jnp.ones_like(x)
    return 1 / power if y < 0 else power


def _split(x: Array, *, sizes: Sequence[int], axis: int, **_: Any) -> list[Array]:
    edges = itertools.pairwise(itertools.accumulate(map(int, sizes), initial=0))
    return [lax.slice_in_dim(x, start, stop, axis=axis) for start, stop in edges]


def _sort(keys: Array, *others: Array, dimension: int, num_keys: int, **_: Any) -> list[Array]:
    if num_keys > 1:
        raise NotImplementedError
    falling = -keys if jnp.issubdtype(keys.dtype, jnp.floating) else ~keys.astype(jnp.int32)
    order = lax.top_k(falling, keys.shape[dimension], axis=dimension)[1]
    return [jnp.take_along_axis(x, order, dimension, mode="clip") for x in (keys, *others)]


def _take_rows(x: Shaped[Array, "rows ..."], rows: Int[Array, "*picks"]) -> Shaped[Array, "..."]:
    kept = tuple(range(rows.ndim, rows.ndim + x.ndim - 1))
    numbers = lax.GatherDimensionNumbers(kept, (0,), (0,))
    return lax.gather(x, rows[..., None], numbers, (1, *x.shape[1:]), mode="promise_in_bounds")


def _takes_rows(
    x: Any, indices: Any, *, dimension_numbers: Any, slice_sizes: Any, mode: Any, **_: Any
) -> bool:
    kept = tuple(range(indices.ndim - 1, indices.ndim + x.ndim - 2))
    whole_rows = dimension_numbers == (kept, (0,), (0,), (), ()) and slice_sizes[1:] == x.shape[1:]
    return whole_rows and mode == lax.GatherScatterMode.PROMISE_IN_BOUNDS


def _gather(x: Array, indices: Array, *, dimension_numbers: Any, slice_sizes: Any, **params: Any) -> Array:
    """Merges the axes that are not taken whole into one, and takes rows of that."""
    numbers, picks = dimension_numbers, indices.shape[:-1]
    starts, inside = {}, jnp.ones(picks, bool)
    for column, axis in enumerate(numbers.start_index_map):
        wanted = indices[..., column].astype(jnp.int32)
        starts[axis] = jnp.clip(wanted, 0, x.shape[axis] - slice_sizes[axis])
        inside &= starts[axis] == wanted
    for axis, along in zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True):
        starts[axis] = lax.broadcasted_iota(jnp.int32, picks, along)
    cut = [axis for axis in range(x.ndim) if slice_sizes[axis] < x.shape[axis]]
    whole = [axis for axis in range(x.ndim) if axis not in cut]
    window = [slice_sizes[axis] for axis in cut]
    rows = jnp.zeros((*picks, *window), jnp.int32)
    for place, axis in enumerate(cut):
        start = starts[axis].reshape(*picks, *[1] * len(cut)) if axis in starts else 0
        rows = rows * x.shape[axis] + start + lax.broadcasted_iota(jnp.int32, rows.shape, len(picks) + place)
    taken = _take_rows(x.transpose(cut + whole).reshape(-1, *(x.shape[axis] for axis in whole)), rows)
    if params["mode"] == lax.GatherScatterMode.FILL_OR_DROP:
        taken = jnp.where(inside.reshape(picks + (1,) * x.ndim), taken, params["fill_value"])
    taken = jnp.moveaxis(taken, range(len(picks), taken.ndim), [len(picks) + axis for axis in cut + whole])
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    taken = taken.squeeze([len(picks) + axis for axis in dropped])
    return jnp.moveaxis(taken, range(len(picks), taken.ndim), numbers.offset_dims)


def _dynamic_slice(x: Array, *starts: Array, slice_sizes: Sequence[int], **_: Any) -> Array:
    numbers = lax.GatherDimensionNumbers(tuple(range(x.ndim)), (), tuple(range(x.ndim)))
    return lax.gather(x, jnp.stack(starts), numbers, slice_sizes, mode="clip")


def _dynamic_update_slice(x: Array, update: Array, *starts: Array, **_: Any) -> Array:
    covered = jnp.ones((), bool)
    for axis, (start, side, length) in enumerate(zip(starts, x.shape, update.shape, strict=True)):
        if length < side:
            offsets = jnp.arange(side) - jnp.clip(start.astype(jnp.int32), 0, side - length)
            update = jnp.take(update, offsets, axis, mode="clip")
            covered &= lax.broadcast_in_dim((offsets >= 0) & (offsets < length), x.shape, [axis])
    return jnp.where(covered, update, x)


def _pad(x: Array, fill: Array, *, padding_config: Any, **_: Any) -> Array:
    for axis, (_before, _after, gap) in enumerate(padding_config):
        if gap:
            side = x.shape[axis]
            x = jnp.stack([x, *[jnp.full_like(x, fill)] * gap], axis + 1)
            x = lax.slice_in_dim(lax.collapse(x, axis, axis + 2), 0, side * (gap + 1) - gap, axis=axis)
    return lax.pad(x, fill, [(before, after, 0) for before, after, _ in padding_config])


def _convolve(x: Array, kernel: Array, **params: Any) -> Array:
    """Spreads and crops the input beforehand, as a transposed convolution needs."""
    config = [(0, 0, 0)] * x.ndim
    for place, axis in enumerate(params["dimension_numbers"].lhs_spec[2:]):
        config[axis] = (*params["padding"][place], params["lhs_dilation"][place] - 1)
    plain = {"padding": ((0, 0),) * (x.ndim - 2), "lhs_dilation": (1,) * (x.ndim - 2)}
    padded = lax.pad(x, jnp.zeros((), x.dtype), config)
    return primitives.conv_general_dilated_p.bind(padded, kernel, **params | plain)


def _pool(combine: Callable[[Array, Array], Array], x: Array, neutral: ArrayLike, **params: Any) -> Array:
    """One axis at a time: a window's values may be combined in any order."""
    spread = zip(params["padding"], params["base_dilation"], strict=True)
    x = lax.pad(x, jnp.asarray(neutral, x.dtype), [(*edges, step - 1) for edges, step in spread])
    windows = zip(
        params["window_dimensions"], params["window_strides"], params["window_dilation"], strict=True
    )
    for axis, (length, stride, step) in enumerate(windows):
        span = x.shape[axis] - (length - 1) * step
        taps = [lax.slice_in_dim(x, tap * step, tap * step + span, stride, axis) for tap in range(length)]
        x = functools.reduce(combine, taps)
    return x


def _pool_with_program(x: Array, *neutral: Array, jaxpr: Any, consts: Any, **params: Any) -> list[Array]:
    if len(neutral) > 1:  # several arrays at once
        raise NotImplementedError
    combine = jnp.vectorize(lambda *pair: jax.core.eval_jaxpr(jaxpr, consts, *pair)[0])
    return [_pool(combine, x, *neutral, **params)]


def _pools_an_image(
    x: Any, *, window_dimensions: Any, window_strides: Any, padding: Any, **params: Any
) -> bool:
    dense = max(*params["base_dilation"], *params["window_dilation"]) == 1
    padded_little = all(
        0 <= min(edges) <= max(edges) < side for edges, side in zip(padding, window_dimensions, strict=True)
    )
    return (
        x.ndim == 4
        and x.dtype == np.float32
        and dense
        and padded_little
        and window_dimensions[::3] == window_strides[::3] == (1, 1)
    )


def _limits(x: Array) -> tuple[float, float]:
    if jnp.issubdtype(x.dtype, jnp.integer):
        return jnp.iinfo(x.dtype).min, jnp.iinfo(x.dtype).max
    return (False, True) if x.dtype == bool else (-math.inf, math.inf)


REWRITES: dict[str, Callable[..., Any]] = {
    "clamp": lambda low, x, high, **_: jnp.minimum(jnp.maximum(x, low), high),
    "conv_general_dilated": _convolve,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "erfc": lambda x, **_: 1 - lax.erf(x),
    "exp2": lambda x, **_: jnp.exp(x * math.log(2)),
    "expm1": lambda x, **_: jnp.tanh(x / 2) * (jnp.exp(x) + 1),
    "gather": _gather,
    "integer_pow": _integer_pow,
    "is_finite": lambda x, **_: jnp.abs(x) < jnp.inf,
    "log1p": _log1p,
    "ne": lambda x, y, **_: ~(x == y),
    "pad": _pad,
    "reduce_window": _pool_with_program,
    "reduce_window_max": lambda x, **params: _pool(lax.max, x, _limits(x)[0], **params),
    "reduce_window_min": lambda x, **params: _pool(lax.min, x, _limits(x)[1], **params),
    "reduce_window_sum": lambda x, **params: _pool(lax.add, x, 0, **params),
    "rsqrt": lambda x, **_: 1 / jnp.sqrt(x),
    "sort": _sort,
    "split": _split,
    "square": lambda x, **_: x * x,
    "stack": lambda *xs, axis, **_: lax.concatenate([jnp.expand_dims(x, axis) for x in xs], axis),
    "unstack": lambda x, *, axis, **_: [lax.index_in_dim(x, i, axis, False) for i in range(x.shape[axis])],
}

# The forms of these primitives that `operators` translates, and that their rewrites end in.
IS_PLAIN: dict[str, Callable[..., bool]] = {
    "conv_general_dilated": lambda *_, lhs_dilation, padding, **__: (
        max(lhs_dilation) == 1 and np.min(padding) >= 0
    ),
    "gather": _takes_rows,
    "reduce_window_max": _pools_an_image,
    "pad": lambda *_, padding_config, **__: not any(gap for *_, gap in padding_config),
}
