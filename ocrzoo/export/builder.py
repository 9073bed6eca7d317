"""Writing ONNX's nodes as expressions of Python."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ocrzoo.backend.onnx import import_onnx_extra


def _operator(name: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        return self.graph.op(name, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True)
class Value:
    """An edge of a graph. Arithmetic on it adds nodes to that graph."""

    graph: Builder
    name: str

    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __matmul__, __and__, __lt__, __gt__ = map(_operator, ("MatMul", "And", "Less", "Greater"))

    def __getitem__(self, index: Any) -> Value:
        """Along the first axis, by numbers or by a slice without a step."""
        if isinstance(index, slice):
            return self.graph.op("Slice", self, [index.start or 0], [index.stop or 2**62])
        return self.graph.op("Gather", self, index)

    def as_type(self, kind: type) -> Value:
        to = self.graph.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        return self.graph.op("Cast", self, to=to)


class Builder:
    """`graph.Relu(x)` adds that operator's node. Numbers and lists become float32 or int64."""

    def __init__(self, prefix: str, numbers: Iterator[int] | None = None) -> None:
        self.onnx, self.nodes = import_onnx_extra("onnx"), list[Any]()
        self._prefix, self._numbers = prefix, numbers or itertools.count()

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        if not operator[0].isupper():
            raise AttributeError(operator)
        return lambda *inputs, **attributes: self.op(operator, *inputs, **attributes)

    def op(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> Value:
        """`name` is that of its output."""
        names, output = [self.value(one).name for one in inputs], name or self.new_name()
        node = self.onnx.helper.make_node(operator, names, [output], output, **attributes)
        self.nodes.append(node)
        return Value(self, output)

    def value(self, given: Any) -> Value:
        """For a constant, or for a value of this graph or of an outer one."""
        if isinstance(given, Value):
            return Value(self, given.name)
        array = np.asarray(given)
        array = array.astype(np.float32) if array.dtype == float else array
        return self.op("Constant", value=self.onnx.numpy_helper.from_array(array))

    def new_name(self) -> str:
        return f"{self._prefix}_{next(self._numbers)}"

    def subgraph(self, body: Callable[..., Value], kinds: Sequence[type], result: type) -> Any:
        """For Scan or If. `body` is given a builder, and inputs of these types."""
        inner, helper = Builder(self._prefix, self._numbers), self.onnx.helper
        inputs = [Value(inner, self.new_name()) for _ in kinds]
        output = inner.op("Identity", body(inner, *inputs))
        *taken, given = (
            helper.make_tensor_value_info(
                one.name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None
            )
            for one, kind in zip([*inputs, output], [*kinds, result], strict=True)
        )
        return helper.make_graph(inner.nodes, self.new_name(), taken, [given])
