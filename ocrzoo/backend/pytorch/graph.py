"""An MXNet symbol as a function of PyTorch's tensors, which autograd can follow."""

import ast
import functools
import inspect
import json
import threading
import typing
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from torch import Tensor

from ocrzoo.backend.pytorch import TorchContext, layers, operators
from ocrzoo.backend.pytorch.device import as_tensor, open_device
from ocrzoo.backend.pytorch.operators import Pass
from ocrzoo.errors import SettingsError

OPERATORS = operators.OPERATORS | layers.OPERATORS
# These options say how MXNet computes or stores a result, and do not change it.
_IGNORED = {"cudnn_off", "cudnn_tune", "workspace", "ctx", "num_args", "sparse_grad"}
_parsing = threading.Lock()  # some releases of Python 3.11 fail if two threads parse at once


class _Call(NamedTuple):
    """One operator of a graph. Nodes are known by their numbers."""

    node: int
    function: Callable[..., Any]
    inputs: list[tuple[int, int]]  # each is a node, and one of its outputs
    takes_pass: bool
    frees: list[int]  # the nodes that nothing reads afterwards


class TorchGraph:
    """Runs the operators of a symbol one by one.

    Raises SettingsError, with their names, if it lacks some operators or some of their options.

    Attributes:
        variables: The names of the graph's inputs and parameters.
        on_host: Those of them that must stay on the host: the labels of CTC.
    """

    def __init__(self, symbol_json: str) -> None:
        graph = json.loads(symbol_json)
        nodes = graph["nodes"]
        self._heads = [(head[0], head[1]) for head in graph["heads"]]
        self._names = {n: node["name"] for n, node in enumerate(nodes) if node["op"] == "null"}
        self.variables = list(self._names.values())
        self.on_host = {self._names[n] for n in _sources_of_labels(nodes) if n in self._names}
        self._calls: list[_Call] = []
        lacking = set()
        for number, node in enumerate(nodes):
            if number in self._names:
                continue
            options = _options(node.get("attrs", {}))
            lack = _what_is_lacking(node["op"], options)
            if lack:
                lacking.add(lack)
                continue
            function, inputs = OPERATORS[node["op"]], [(e[0], e[1]) for e in node["inputs"]]
            takes_pass = "run" in _keywords(function)
            bound = functools.partial(function, **options)
            self._calls.append(_Call(number, bound, inputs, takes_pass, []))
        if lacking:
            raise SettingsError(
                f"the PyTorch back end has no operator {', '.join(sorted(lacking))}: "
                "change that layer, or run on MXNet, which is the default on a CPU"
            )
        last_readers = {node: call for call in self._calls for node, _ in call.inputs}
        for node in last_readers.keys() - {node for node, _ in self._heads}:
            last_readers[node].frees.append(node)

    def __call__(self, arrays: Mapping[str, Tensor], run: Pass) -> list[Tensor]:
        """The graph's outputs. In training, BatchNorm's statistics in `arrays` are updated."""
        values = {number: (arrays[name],) for number, name in self._names.items()}
        for call in self._calls:
            inputs = [values[node][output] for node, output in call.inputs]
            result = call.function(*inputs, run=run) if call.takes_pass else call.function(*inputs)
            values[call.node] = (result,) if isinstance(result, Tensor) else result
            for node in call.frees:
                del values[node]
        return [values[node][output] for node, output in self._heads]


class TorchRunner:
    """A trained graph with its arrays on one device. Threads that call it take turns."""

    size = 1  # the number of calls that it can serve at once

    def __init__(
        self, symbol_json: str, arrays: Mapping[str, np.ndarray], context: TorchContext
    ) -> None:
        self._graph, self._device = TorchGraph(symbol_json), open_device(context)
        self._lock = threading.Lock()
        self.set_arrays(arrays)

    def set_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        where = self._device.torch_device
        self._arrays = {name: as_tensor(array).to(where) for name, array in arrays.items()}

    def outputs(self, inputs: Mapping[str, np.ndarray]) -> list[Tensor]:
        """Queue the graph for the inputs with these names."""
        with self._lock, self._device.computing():
            tensors = self._device.upload([as_tensor(array) for array in inputs.values()])
            arrays = self._arrays | dict(zip(inputs, tensors, strict=True))
            return self._graph(arrays, Pass(self._device))

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The graph's first output."""
        return np.asarray(self.outputs(inputs)[0].cpu().numpy())


def _options(attributes: Mapping[str, str]) -> dict[str, Any]:
    """A symbol stores each option as text."""
    return {
        name: _value(text)
        for name, text in attributes.items()
        if name not in _IGNORED and not name.startswith("__")
    }


def _value(text: str) -> Any:
    try:
        with _parsing:
            value = ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return float(text) if text in ("inf", "-inf") else text
    return tuple(value) if isinstance(value, list) else value


@functools.cache
def _keywords(function: Callable[..., Any]) -> dict[str, Any]:
    """The options that an operator's function takes, with their types."""
    parameters = inspect.signature(function).parameters.values()
    return {one.name: one.annotation for one in parameters if one.kind == one.KEYWORD_ONLY}


def _what_is_lacking(operator: str, options: Mapping[str, Any]) -> str | None:
    """The operator, with an option that its function does not take, or None if all is well."""
    if operator not in OPERATORS:
        return operator
    known = _keywords(OPERATORS[operator])
    for name, value in options.items():
        is_choice = typing.get_origin(known.get(name)) is Literal
        if name not in known or (is_choice and value not in typing.get_args(known[name])):
            return f"{operator} with {name}={value}"
    return None


def _sources_of_labels(nodes: list[dict[str, Any]]) -> set[int]:
    """The nodes from which the labels of CTCLoss are computed."""
    found: set[int] = set()
    for number, node in reversed(list(enumerate(nodes))):  # a node comes after its inputs
        if number in found:
            found.update(edge[0] for edge in node["inputs"])
        elif node["op"] == "CTCLoss":
            found.add(node["inputs"][1][0])
    return found
