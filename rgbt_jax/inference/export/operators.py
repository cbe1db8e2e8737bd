"""The JAX primitives that have a counterpart in ONNX.

A rule takes the graph, the shape of the (first) result, and the primitive's operands and parameters.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax import lax

from rgbt_jax.inference.export.graph import Graph, Shape, Value

Rule = Callable[..., Value | list[Value]]
Axes = Sequence[int]

_CHANNELS_FIRST = 0, 3, 1, 2

_ARITHMETIC = {
    name.lower(): name
    for name in (
        *("Abs", "Add", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Min", "Mul", "Neg", "Pow"),
        *("Sign", "Sin", "Sqrt", "Sub", "Tanh", "Div"),
    )
} | {"add_any": "Add", "logistic": "Sigmoid"}
_COMPARISONS = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}
_REDUCTIONS = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "or": "Max", "and": "Min"}


def _numeric(graph: Graph, x: Value) -> Value:
    """ONNX Runtime's kernels leave out booleans and narrow integers."""
    return graph.cast(x, np.int32) if x.dtype.kind in "biu" and x.dtype.itemsize < 4 else x


def _arithmetic(kind: str, graph: Graph, shape: Shape, *operands: Value, **_: Any) -> Value:
    return graph.elementwise(kind, *(_numeric(graph, x) for x in operands))


def _comparison(kind: str, graph: Graph, shape: Shape, *operands: Value, **_: Any) -> Value:
    return graph.elementwise(kind, *(_numeric(graph, x) for x in operands), dtype=bool)


def _logic(kind: str, graph: Graph, shape: Shape, *operands: Value, **_: Any) -> Value:
    return graph.elementwise(kind if operands[0].dtype == bool else f"Bitwise{kind}", *operands)


def _max(graph: Graph, shape: Shape, x: Value, y: Value, **_: Any) -> Value:
    if y.fill == 0 and x.dtype == np.float32:  # Runtimes fuse Relu, but not Max, into a convolution.
        return graph.expand(graph.elementwise("Relu", x), shape)
    return _arithmetic("Max", graph, shape, x, y)


def _round(graph: Graph, shape: Shape, x: Value, *, rounding_method: Any, **_: Any) -> Value:
    if rounding_method != lax.RoundingMethod.TO_NEAREST_EVEN:
        raise NotImplementedError
    return graph.elementwise("Round", x)


def _select(graph: Graph, shape: Shape, which: Value, *cases: Value, **_: Any) -> Value:
    if which.fill is not None:
        return cases[int(which.fill)]
    result, *others = (_numeric(graph, case) for case in cases)
    for number, case in enumerate(others, start=1):
        chosen = which
        if which.dtype != bool:
            chosen = graph.elementwise("Equal", which, graph.constant(which.dtype.type(number)), dtype=bool)
        result = graph.elementwise("Where", chosen, case, result, dtype=case.dtype)
    return result


def _reduce(kind: str, graph: Graph, shape: Shape, x: Value, *, axes: Axes, **_: Any) -> Value:
    if not axes:
        return x
    return graph.op(f"Reduce{kind}", _numeric(graph, x), graph.integers(axes), shape=shape, keepdims=0)


def _position(kind: str, graph: Graph, shape: Shape, x: Value, *, axes: Axes, **_: Any) -> Value:
    return graph.op(kind, _numeric(graph, x), shape=shape, dtype=np.int64, axis=axes[0], keepdims=0)


def _cumsum(graph: Graph, shape: Shape, x: Value, *, axis: int, reverse: bool, **_: Any) -> Value:
    return graph.op("CumSum", x, graph.integers(axis), shape=shape, reverse=int(reverse))


def _top_k(graph: Graph, shape: Shape, x: Value, *, k: int, axis: int, **_: Any) -> list[Value]:
    """In both, the earlier of equal values comes first."""
    results = [graph.new(shape, x.dtype), graph.new(shape, np.int64)]
    graph.node("TopK", [x, graph.integers([k])], results, axis=axis)
    return results


def _broadcast(graph: Graph, shape: Shape, x: Value, *, broadcast_dimensions: Axes, **_: Any) -> Value:
    sides = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return graph.expand(graph.reshape(x, [sides.get(axis, 1) for axis in range(len(shape))]), shape)


def _reshape(graph: Graph, shape: Shape, x: Value, *, dimensions: Axes | None, **_: Any) -> Value:
    return graph.reshape(graph.transpose(x, dimensions or ()), shape)


def _slice(
    graph: Graph, shape: Shape, x: Value, *, start_indices: Axes, limit_indices: Axes, strides: Any, **_: Any
) -> Value:
    if x.fill is not None:
        return graph.full(shape, x.fill)
    if x.shape == shape:
        return x
    bounds = start_indices, limit_indices, range(len(shape)), strides or [1] * len(shape)
    return graph.op("Slice", x, *map(graph.integers, bounds), shape=shape)


def _reverse(graph: Graph, shape: Shape, x: Value, *, dimensions: Axes, **_: Any) -> Value:
    back, past_first = [-1] * len(dimensions), [-1 - shape[axis] for axis in dimensions]
    return graph.op("Slice", x, *map(graph.integers, (back, past_first, dimensions, back)), shape=shape)


def _pad(graph: Graph, shape: Shape, x: Value, fill: Value, *, padding_config: Any, **_: Any) -> Value:
    """At the edges only: see `rewrites` for padding between elements."""
    before, after = ([edges[side] for edges in padding_config] for side in (0, 1))
    if not any(before + after):
        return x
    return graph.op(
        "Pad", _numeric(graph, x), graph.integers(before + after), _numeric(graph, fill), shape=shape
    )


def _take_rows(graph: Graph, shape: Shape, x: Value, rows: Value, **_: Any) -> Value:
    """x[rows]: see `rewrites` for any other gather."""
    return graph.op("Gather", x, graph.reshape(rows, rows.shape[:-1]), shape=shape)


def _iota(graph: Graph, size: Shape, *, dimension: int, dtype: Any, **_: Any) -> Value:
    steps = graph.constant(np.arange(size[dimension]).astype(dtype))
    return _broadcast(graph, size, steps, broadcast_dimensions=[dimension])


def _on_channels_first(graph: Graph, kind: str, shape: Shape, x: Value, *others: Value, **more: Any) -> Value:
    moved = [shape[axis] for axis in _CHANNELS_FIRST]
    result = graph.op(kind, graph.transpose(x, _CHANNELS_FIRST), *others, shape=moved, **more)
    return graph.transpose(result, np.argsort(_CHANNELS_FIRST).tolist())


def _max_pool(graph: Graph, shape: Shape, x: Value, **params: Any) -> Value:
    """Over an image's rows and columns: see `rewrites` for any other window."""
    window, strides, padding = (
        params[name][1:3] for name in ("window_dimensions", "window_strides", "padding")
    )
    pads = [int(edges[side]) for side in (0, 1) for edges in padding]
    return _on_channels_first(graph, "MaxPool", shape, x, kernel_shape=window, strides=strides, pads=pads)


def _dot(graph: Graph, shape: Shape, x: Value, y: Value, *, dimension_numbers: Any, **params: Any) -> Value:
    def grouped(value: Value, *groups: Axes) -> Value:
        sides = [math.prod(value.shape[axis] for axis in group) for group in groups]
        ordered = graph.transpose(value, [axis for group in groups for axis in group])
        return graph.cast(graph.reshape(ordered, sides), params["preferred_element_type"] or x.dtype)

    (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
    if (
        dimension_numbers == (((3,), (0,)), ((), ()))
        and (len(x.shape), len(y.shape)) == (4, 2)
        and x.dtype == y.dtype == np.float32
    ):
        # As a convolution it can stay in its neighbours' layout, and in their integers.
        kernel = graph.reshape(graph.transpose(y, (1, 0)), (*y.shape[::-1], 1, 1))
        return _on_channels_first(graph, "Conv", shape, x, kernel, kernel_shape=(1, 1))
    x_free = [axis for axis in range(len(x.shape)) if axis not in (*x_summed, *x_batch)]
    y_free = [axis for axis in range(len(y.shape)) if axis not in (*y_summed, *y_batch)]
    left = grouped(x, *([axis] for axis in x_batch), x_free, x_summed)
    right = grouped(y, *([axis] for axis in y_batch), y_summed, y_free)
    return graph.reshape(graph.op("MatMul", left, right, shape=(*left.shape[:-1], right.shape[-1])), shape)


def _convolve(graph: Graph, shape: Shape, x: Value, kernel: Value, **params: Any) -> Value:
    if params["batch_group_count"] > 1:
        raise NotImplementedError
    x_order, kernel_order, result_order = params["dimension_numbers"]
    result = graph.op(
        "Conv",
        graph.transpose(x, x_order),
        graph.transpose(kernel, kernel_order),
        shape=[shape[axis] for axis in result_order],
        kernel_shape=[kernel.shape[axis] for axis in kernel_order[2:]],
        strides=params["window_strides"],
        pads=[int(edges[side]) for side in (0, 1) for edges in params["padding"]],
        dilations=params["rhs_dilation"],
        group=params["feature_group_count"],
    )
    return graph.transpose(result, np.argsort(result_order).tolist())


def _same(graph: Graph, shape: Shape, /, *operands: Value, **_: Any) -> list[Value]:
    return list(operands)


OPERATORS: dict[str, Rule] = {
    **{name: functools.partial(_arithmetic, kind) for name, kind in _ARITHMETIC.items()},
    **{name: functools.partial(_comparison, kind) for name, kind in _COMPARISONS.items()},
    **{kind.lower(): functools.partial(_logic, kind) for kind in ("And", "Or", "Not", "Xor")},
    **{kind.lower(): functools.partial(_position, kind) for kind in ("ArgMax", "ArgMin")},
    **{f"reduce_{name}": functools.partial(_reduce, kind) for name, kind in _REDUCTIONS.items()},
    # Each result is cast to the type that JAX gives it, so a conversion needs nothing more.
    **dict.fromkeys(("convert_element_type", "copy", "name", "optimization_barrier", "stop_gradient"), _same),
    "broadcast_in_dim": lambda graph, size, x, shape, **params: _broadcast(graph, size, x, **params),
    "concatenate": lambda graph, size, *xs, dimension, **_: graph.op(
        "Concat", *xs, shape=size, axis=dimension
    ),
    "conv_general_dilated": _convolve,
    "cumsum": _cumsum,
    "dot_general": _dot,
    "gather": _take_rows,
    "iota": _iota,
    "max": _max,
    "pad": _pad,
    "reduce_window_max": _max_pool,
    "rem": lambda graph, size, x, y, **_: graph.elementwise("Mod", x, y, fmod=1),
    "reshape": _reshape,
    "rev": _reverse,
    "round": _round,
    "select_n": _select,
    "slice": _slice,
    "squeeze": lambda graph, size, x, **_: graph.reshape(x, size),
    "tile": lambda graph, size, x, *, reps, **_: graph.op("Tile", x, graph.integers(reps), shape=size),
    "top_k": _top_k,
    "transpose": lambda graph, size, x, *, permutation, **_: graph.transpose(x, permutation),
}
