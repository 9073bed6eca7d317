"""Running a trained graph on a device, or on the CPU with one core for each calling thread."""

import queue
from collections.abc import Mapping
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet.contexts import call_for, prepare_context, single_threaded_contexts
from ocrzoo.backend.mxnet.graph import Graph
from ocrzoo.backend.mxnet.inference import LoadedGraph, stages_of
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.pytorch import TorchContext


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
