"""The bytes of the ONNX file."""

import dataclasses
import functools
import json

import numpy as np
from onnx import helper

from rgbt_jax.cameras.images import Size
from rgbt_jax.inference.export import contract
from rgbt_jax.inference.export.graph import Graph, Value
from rgbt_jax.inference.export.program import answer
from rgbt_jax.inference.export.translation import translate
from rgbt_jax.inference.exported import METADATA_KEY
from rgbt_jax.inference.model import Model

OPSET = 18


def to_onnx(model: Model, size: Size) -> bytes:
    """For frames of `size`, as (height, width)."""
    graph, inputs = Graph(), contract.inputs(model.cameras, size)
    results = translate(graph, functools.partial(answer, model), *inputs)
    for name, source in model.predictor.COUNTED_ROWS.items():
        # JAX has no arrays whose length depends on the data, so this one step is written in ONNX.
        rows, count = results[source], graph.cast(graph.reshape(results["count"], [1]), np.int64)
        results[name] = graph.op(
            "Slice", rows, graph.integers([0]), count, graph.integers([0]), shape=rows.shape
        )
    description = contract.describe(model, size)
    outputs = [_named(graph, results[name], name) for name in description["outputs"]]
    proto = graph.with_constants(graph.to_proto(inputs, outputs))
    for output in proto.output:
        if output.name in model.predictor.COUNTED_ROWS:
            output.type.tensor_type.shape.dim[0].dim_param = "people"
    # This declares the oldest file version that holds the opset, so that older runtimes open it.
    file = helper.make_model_gen_version(
        proto, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="rgbt-jax"
    )
    helper.set_model_props(file, {METADATA_KEY: json.dumps(description)})
    return file.SerializeToString()


def _named(graph: Graph, value: Value, name: str) -> Value:
    renamed = dataclasses.replace(value, name=name)
    graph.node("Identity", [value], [renamed])
    return renamed
