"""A convolution of two joined streams as the sum of one for each, which lets it run in integers."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array


def split_joined_convolutions(model: onnx.ModelProto) -> None:
    graph = model.graph
    values = onnx.shape_inference.infer_shapes(model).graph.value_info
    shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in values}
    joins = {x.output[0]: x.input for x in graph.node if x.op_type == "Concat" and len(x.input) == 2}
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        streams = joins.get(node.input[0]) if node.op_type == "Conv" and node.input[1] in weights else None
        widths = {name: shapes[name][1] for name in streams or () if name in shapes}
        # Otherwise it is grouped, or they are joined along another axis.
        fits = len(widths) == 2 and sum(widths.values()) == weights[node.input[1]].dims[1]
        nodes += _in_halves(node, widths, weights) if fits else [node]
    read = {name for node in nodes for name in node.input} | {output.name for output in graph.output}
    unread = {name for node in graph.node if node.op_type == "Conv" for name in node.input} - read
    graph.ClearField("node")
    graph.node.extend(node for node in nodes if unread.isdisjoint(node.output))
    graph.ClearField("initializer")
    graph.initializer.extend(tensor for name, tensor in weights.items() if name not in unread)


def _in_halves(
    conv: onnx.NodeProto, widths: Mapping[str, int], weights: dict[str, onnx.TensorProto]
) -> Sequence[onnx.NodeProto]:
    """Adds the halves' kernels to `weights`. The first half takes the bias."""
    kernels = np.split(to_array(weights[conv.input[1]]), list(widths.values())[:1], axis=1)
    halves = []
    for stream, kernel, bias in zip(widths, kernels, (conv.input[2:], conv.input[:0]), strict=True):
        name = f"{conv.output[0]}_of_{stream}"
        weights[f"{name}_kernel"] = from_array(kernel, f"{name}_kernel")
        halves.append(make_node("Conv", [stream, f"{name}_kernel", *bias], [name]))
        halves[-1].attribute.extend(conv.attribute)
    return [*halves, make_node("Add", [half.output[0] for half in halves], conv.output)]
