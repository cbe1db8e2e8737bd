"""Walks a traced JAX program, with its calls, loops and branches, and adds each step to an ONNX graph."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import JaxprEqn, Literal

from rgbt_jax.errors import InputError
from rgbt_jax.inference.export.graph import Graph, Value
from rgbt_jax.inference.export.operators import OPERATORS
from rgbt_jax.inference.export.rewrites import IS_PLAIN, REWRITES

# These run the one program that they hold, and differ only in their gradients.
_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2")


class _NoTranslationError(InputError):
    def __str__(self) -> str:
        primitive, module = self.args
        return (
            f"{module or 'The model'} uses JAX's `{primitive}` in a way that has no ONNX translation. "
            "Write that step of your fusion block with other operations."
        )


def translate(graph: Graph, function: Callable[..., Any], *inputs: Value) -> Any:
    """Adds `function` to the graph. Returns what it returns, with values in place of arrays."""
    shapes = [jax.ShapeDtypeStruct(value.shape, value.dtype) for value in inputs]
    program, results = jax.make_jaxpr(function, return_shape=True)(*shapes)
    return jax.tree.unflatten(jax.tree.structure(results), _program(graph, program, inputs))


def _program(graph: Graph, program: Any, inputs: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(program, "jaxpr", program), getattr(program, "consts", ())
    values = dict(zip(jaxpr.invars, inputs, strict=True))
    values.update(zip(jaxpr.constvars, map(graph.constant, constants), strict=True))

    def read(variable: Any) -> Value:
        if isinstance(variable, Literal):
            return graph.constant(np.asarray(variable.val, _array(variable).dtype))
        return values[variable]

    for step in jaxpr.eqns:
        try:
            results = _step(graph, step, list(map(read, step.invars)))
        except NotImplementedError:
            raise _NoTranslationError(step.primitive.name, str(step.source_info.name_stack)) from None
        except _NoTranslationError as inner:
            # A step inside a call does not know which module made the call.
            raise _NoTranslationError(
                inner.args[0], str(step.source_info.name_stack) or inner.args[1]
            ) from None
        for variable, result in zip(step.outvars, jax.tree.leaves(results), strict=True):
            values[variable] = graph.cast(result, _array(variable).dtype)
    return list(map(read, jaxpr.outvars))


def _array(variable: Any) -> Any:
    """A variable's shape and type."""
    return variable.aval


def _step(graph: Graph, step: JaxprEqn, operands: list[Value]) -> Value | list[Value]:
    name, params = step.primitive.name, step.params
    if not step.outvars:  # such as jax.debug.print
        return []
    if name in _CALLS:
        return _program(graph, params["jaxpr" if "jaxpr" in params else "call_jaxpr"], operands)
    if name in _CONTROL_FLOW:
        results = [graph.new(array.shape, array.dtype) for array in map(_array, step.outvars)]
        return _CONTROL_FLOW[name](graph, operands, results, **params)
    if name in REWRITES and not (name in IS_PLAIN and IS_PLAIN[name](*map(_array, step.invars), **params)):
        return translate(graph, functools.partial(REWRITES[name], **params), *operands)
    if name in OPERATORS:
        return OPERATORS[name](graph, _array(step.outvars[0]).shape, *operands, **params)
    raise NotImplementedError


def _body(graph: Graph, inputs: Sequence[Value], outputs: Sequence[Value]) -> onnx.GraphProto:
    # Each output must be made inside the body, and under a name of its own.
    return graph.to_proto(inputs, [graph.op("Identity", value, shape=value.shape) for value in outputs])


def _loop_inputs(graph: Graph, state: Sequence[Value]) -> list[Value]:
    """The number of the pass, whether to go on, and the state."""
    return [graph.new((), np.int64), graph.new((), bool), *(graph.new(x.shape, x.dtype) for x in state)]


def _while(graph: Graph, operands: list[Value], results: list[Value], **params: Any) -> list[Value]:
    for_test, fixed = operands[: params["cond_nconsts"]], params["cond_nconsts"] + params["body_nconsts"]
    for_body, first = operands[len(for_test) : fixed], operands[fixed:]

    def test(graph: Graph, state: Sequence[Value]) -> tuple[Value, Value]:
        """Under `vmap` each example has its own answer. The loop goes on while any does."""
        (each,) = _program(graph, params["cond_jaxpr"], [*for_test, *state])
        return each, translate(graph, jax.numpy.any, each)

    def where_running(each: jax.Array, new: jax.Array, old: jax.Array) -> jax.Array:
        return jax.lax.select(jax.lax.broadcast_in_dim(each, new.shape, range(each.ndim)), new, old)

    body = graph.body()
    _, _, *state = inputs = _loop_inputs(body, first)
    following = _program(body, params["body_jaxpr"], [*for_body, *state])
    running, _ = test(body, state)
    if np.prod(running.shape) > 1:
        following = [
            translate(body, where_running, running, *pair) for pair in zip(following, state, strict=True)
        ]
    proto = _body(body, inputs, [test(body, following)[1], *following])
    graph.node("Loop", [None, test(graph, first)[1], *first], results, body=proto)
    return results


def _scan(graph: Graph, operands: list[Value], results: list[Value], **params: Any) -> list[Value]:
    # What is scanned over, or stacked, has one more axis outside the body than in it. The parameters that
    # count these differ between releases of JAX.
    def unstacked(outside: list[Value], inside: Sequence[Any]) -> int:
        return sum(len(value.shape) == array.ndim for value, array in zip(outside, inside, strict=True))

    def in_order(value: Value) -> Value:
        return translate(graph, lambda x: x[::-1], value) if params["reverse"] else value

    program = params["jaxpr"]
    whole, carried = unstacked(operands, program.in_avals), unstacked(results, program.out_avals)
    fixed, first, scanned = operands[: whole - carried], operands[whole - carried : whole], operands[whole:]
    body = graph.body()
    index, going, *state = inputs = _loop_inputs(body, first)
    rows = [body.op("Gather", in_order(value), index, shape=value.shape[1:]) for value in scanned]
    proto = _body(body, inputs, [going, *_program(body, program, [*fixed, *state, *rows])])
    graph.node("Loop", [graph.integers(params["length"]), graph.constant(True), *first], results, body=proto)
    return [*results[:carried], *map(in_order, results[carried:])]


def _cond(graph: Graph, operands: list[Value], results: list[Value], **params: Any) -> list[Value]:
    """The last branch, or else a choice among the others."""
    (*others, last), (index, *arguments) = params["branches"], operands
    if not others:
        return _program(graph, last, arguments)
    yes, no = graph.body(), graph.body()
    otherwise = _cond(no, operands, [no.new(x.shape, x.dtype) for x in results], branches=others)
    graph.node(
        "If",
        [translate(graph, lambda index: index >= len(others), index)],
        results,
        then_branch=_body(yes, [], _program(yes, last, arguments)),
        else_branch=_body(no, [], otherwise),
    )
    return results


_CONTROL_FLOW = {"while": _while, "scan": _scan, "cond": _cond}
