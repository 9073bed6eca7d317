"""Running a graph on inputs of many shapes.

For inference on a CPU with AVX-512, MKL-DNN chooses convolutions that take some 2 ms and 1 MB to
compile, for each layer and each shape of a batch. Lines of text come in hundreds of shapes. The
convolutions that it chooses for training run as fast, and cost about a fifth of that. So the part
of a graph that computes the same in both modes runs in training mode.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.mxnet import autograd, nd
from ocrzoo.backend.mxnet.symbols import nodes_of, symbol_from
from ocrzoo.backend.mxnet.transfer import to_device

_SAME_IN_TRAINING = {
    *("Convolution", "Activation", "Pooling", "UpSampling", "Concat", "clip", "elemwise_add"),
    *("_plus_scalar", "_minus_scalar", "_mul_scalar", "_div_scalar"),
    *("broadcast_add", "broadcast_sub", "broadcast_mul", "broadcast_div"),
}


class Stage(NamedTuple):
    """A part of a graph. Later stages read its outputs under the names in `gives`."""

    symbol: Any
    gives: list[str]
    train_mode: bool = False


def stages_of(symbol: Any, on_cpu: bool) -> list[Stage]:
    """Split a graph with one output into its first convolutions and the rest, if that helps."""
    whole = [Stage(symbol, ["output"])]
    if not on_cpu:
        return whole
    graph = nodes_of(symbol)
    nodes, early = graph["nodes"], set[int]()
    for number, node in enumerate(nodes):  # every node comes after its inputs
        ready = all(edge[0] in early or nodes[edge[0]]["op"] == "null" for edge in node["inputs"])
        # In training mode, MKL-DNN's other kinds of pooling print a warning for every shape.
        quiet = node.get("attrs", {}).get("pool_type", "max") == "max"
        if ready and quiet and node["op"] in _SAME_IN_TRAINING:
            early.add(number)
    if all(nodes[number]["op"] != "Convolution" for number in early):
        return whole
    later = (node["inputs"] for number, node in enumerate(nodes) if number not in early)
    cut = sorted({edge[0] for edges in (*later, graph["heads"]) for edge in edges} & early)
    first = symbol_from({**graph, "heads": [[number, 0, 0] for number in cut]})
    for number in cut:  # loading the graph drops the nodes that nothing reads any more
        nodes[number] = {"op": "null", "name": f"output of node {number}", "inputs": []}
    return [
        Stage(first, [nodes[number]["name"] for number in cut], train_mode=True),
        Stage(symbol_from(graph), ["output"]),
    ]


class LoadedGraph:
    """A graph's stages with its arrays on one context. It serves one caller at a time."""

    def __init__(self, stages: list[Stage], arrays: Mapping[str, np.ndarray], context: Any) -> None:
        self._context = context
        self._stages = [(one, nd.CachedOp(one.symbol), one.symbol.list_inputs()) for one in stages]
        self.set_arrays(arrays)

    def set_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = {name: to_device(array, self._context) for name, array in arrays.items()}

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        known = self._arrays | {name: to_device(own, self._context) for name, own in inputs.items()}
        for stage, compiled, names in self._stages:
            with autograd.pause(train_mode=stage.train_mode):
                outputs = compiled(*(known[name] for name in names))
            known.update(zip(stage.gives, outputs if stage.gives[1:] else [outputs], strict=True))
        return np.asarray(known["output"].asnumpy())
