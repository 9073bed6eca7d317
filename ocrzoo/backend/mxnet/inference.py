"""Running a trained graph on inputs of many shapes: on a device, or on one core for each caller.

For inference on a CPU with AVX-512, MKL-DNN chooses convolutions that take some 2 ms and 1 MB to
compile, for each layer and each shape of a batch. Lines of text come in hundreds of shapes. The
convolutions that it chooses for training run as fast, and cost about a fifth of that. So the part
of a graph that computes the same in both modes runs in training mode.
"""

import queue
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.mxnet import autograd, nd
from ocrzoo.backend.mxnet.contexts import call_for, prepare_context, single_threaded_contexts
from ocrzoo.backend.mxnet.graph import Graph
from ocrzoo.backend.mxnet.symbols import json_of, nodes_of, symbol_from
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.pytorch import TorchContext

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


def load_graph(graph: Graph, context: Any, threads: int) -> Any:
    """A `NetPool`, or for a context of PyTorch its counterpart, which has the same methods."""
    if isinstance(context, TorchContext):
        from ocrzoo.backend.pytorch.graph import TorchRunner

        return TorchRunner(json_of(graph.symbol), graph.arrays, context)
    return NetPool(graph, context, threads)


class NetPool:
    """Copies of a graph, which several threads may call. Each copy serves one caller at a time.

    On the CPU there are up to `threads` copies with one thread each. They never wait for each
    other, so a busy core slows only one of them. A copy is added only when all others are in use.

    Args:
        graph: A symbol with one output, and its arrays.
        context: The device, or None for the CPU.
        threads: On the CPU, the most calls that can run at once.
    """

    def __init__(self, graph: Graph, context: Any, threads: int) -> None:
        on_cores = context is None or context.device_type == "cpu"
        contexts = single_threaded_contexts(threads) if on_cores else [prepare_context(context)]
        self.size, self._arrays = len(contexts), graph.arrays
        self.stages = stages_of(graph.symbol, on_cores)
        self.copies = {contexts[0]: LoadedGraph(self.stages, self._arrays, contexts[0])}
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for one in reversed(contexts):
            self._idle.put(one)

    def set_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        """Replace the graph's arrays, while no thread is calling it."""
        self._arrays = arrays
        for copy in self.copies.values():
            copy.set_arrays(arrays)

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The graph's output for the inputs with these names."""
        context = self._idle.get()
        try:
            if context not in self.copies:
                self.copies[context] = LoadedGraph(self.stages, self._arrays, context)
            return call_for(context, lambda: self.copies[context](inputs))
        finally:
            self._idle.put(context)
