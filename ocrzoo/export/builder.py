"""Writing ONNX's nodes as expressions of Python."""

from __future__ import annotations

import itertools
from collections.abc import Callable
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

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)

    def __getitem__(self, index: Any) -> Value:
        return self.graph.op("Gather", self, index)


class Builder:
    """`graph.Relu(x)` adds that operator's node. Numbers and lists become float32 or int64."""

    def __init__(self, prefix: str) -> None:
        self.onnx, self.nodes = import_onnx_extra("onnx"), list[Any]()
        self._prefix, self._numbers = prefix, itertools.count()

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
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        array = array.astype(np.float32) if array.dtype == float else array
        return self.op("Constant", value=self.onnx.numpy_helper.from_array(array))

    def new_name(self) -> str:
        return f"{self._prefix}_{next(self._numbers)}"
