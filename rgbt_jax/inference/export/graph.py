"""An ONNX graph under construction, in which every value has a static shape."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    dtype: np.dtype
    # What this is a broadcast of. Element-wise operators read that instead, and the copy is never made.
    source: "Value | None" = None
    # Every element's value, where they are known to be equal. Masks that hide nothing then drop out.
    fill: np.generic | None = None

    def info(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, tensor_type(self.dtype), self.shape)


def tensor_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclasses.dataclass
class Graph:
    """`op` adds any operator. The other methods skip theirs where it would change nothing."""

    nodes: list[onnx.NodeProto] = dataclasses.field(default_factory=list)
    constants: dict[tuple[Any, ...], onnx.TensorProto] = dataclasses.field(default_factory=dict)
    numbers: Iterator[int] = dataclasses.field(default_factory=itertools.count)

    def body(self) -> "Graph":
        """For a loop or a branch, which can read the values of the graph around it."""
        return dataclasses.replace(self, nodes=[])

    def new(self, shape: Sequence[int], dtype: DTypeLike) -> Value:
        return Value(f"v{next(self.numbers)}", tuple(map(int, shape)), np.dtype(dtype))

    def node(self, kind: str, inputs: Sequence[Value | None], outputs: Sequence[Value], **more: Any) -> None:
        names = [value.name if value else "" for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [value.name for value in outputs], **more))

    def op(self, kind: str, *inputs: Value, shape: Sequence[int], dtype: Any = None, **more: Any) -> Value:
        output = self.new(shape, inputs[0].dtype if dtype is None else dtype)
        self.node(kind, inputs, [output], **more)
        return output

    def elementwise(self, kind: str, *inputs: Value, dtype: Any = None, **more: Any) -> Value:
        sources = [value.source or value for value in inputs]
        shape = np.broadcast_shapes(*(value.shape for value in sources))
        result = self.op(kind, *sources, shape=shape, dtype=dtype, **more)
        return self.expand(result, np.broadcast_shapes(*(value.shape for value in inputs)))

    def constant(self, values: ArrayLike) -> Value:
        array = np.asarray(values)
        if array.size and (array == array.flat[0]).all():
            return self.full(array.shape, array.flat[0])
        return self._stored(array)

    def integers(self, values: ArrayLike) -> Value:
        """Shapes and axes, which ONNX takes as int64 inputs."""
        return self._stored(np.asarray(values, np.int64))

    def _stored(self, array: np.ndarray) -> Value:
        key = array.shape, array.dtype, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, f"c{len(self.constants)}")
        return Value(self.constants[key].name, array.shape, array.dtype)

    def full(self, shape: Sequence[int], fill: np.generic) -> Value:
        return self.expand(dataclasses.replace(self._stored(np.asarray(fill)), fill=fill), shape)

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        if x.shape == tuple(shape):
            return x
        source = x.source or x
        expanded = self.op("Expand", source, self.integers(shape), shape=shape)
        return dataclasses.replace(expanded, source=source, fill=x.fill)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        if x.shape == tuple(shape):
            return x
        if x.fill is not None:
            return self.full(shape, x.fill)
        return self.op("Reshape", x, self.integers(shape), shape=shape, allowzero=int(0 in shape))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return x
        return self.op("Transpose", x, shape=[x.shape[axis] for axis in order], perm=list(map(int, order)))

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        if x.dtype == dtype:
            return x
        if x.fill is not None:
            return self.full(x.shape, x.fill.astype(dtype))
        return self.elementwise("Cast", x, dtype=dtype, to=tensor_type(dtype))

    def to_proto(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> onnx.GraphProto:
        """Without the nodes that no output needs, and without the constants: see `with_constants`."""
        needed, kept = {value.name for value in outputs}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                kept.append(node)
                needed.update(_names_read([node]))
        takes, gives = ([value.info() for value in values] for values in (inputs, outputs))
        return helper.make_graph(kept[::-1], f"graph{next(self.numbers)}", takes, gives)

    def with_constants(self, outermost: onnx.GraphProto) -> onnx.GraphProto:
        read = set(_names_read(outermost.node))
        outermost.initializer.extend(tensor for tensor in self.constants.values() if tensor.name in read)
        return outermost


def _names_read(nodes: Sequence[onnx.NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from _names_read(attribute.g.node)
