"""Running a Gluon text network on batches of pixels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ocrzoo.backend.devices import gpu_memory_errors
from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.backend.mxnet.graph import Folding, Graph, trace
from ocrzoo.backend.mxnet.pool import load_graph

_INPUT = "input pixels"  # no parameter can have this name


class GluonForward:
    """Takes uint8 images (N, C, H, W), and gives probabilities (N, frames, classes + 1).

    `make` gives the block with its weights on a context. Without `softmax`, the result is the
    block's own output. `NetPool` explains the rest.
    """

    def __init__(
        self, make: Callable[[Any], Any], context: Any, threads: int, softmax: bool = True
    ) -> None:
        net = make(*single_threaded_contexts(1))  # only to be traced
        graph = trace(net, [_INPUT], (lambda F, out: F.softmax(out, axis=2)) if softmax else None)
        self._folding = folding = Folding(graph)
        self.pool = load_graph(
            Graph(folding.symbol, folding.arrays(graph.arrays)), context, threads
        )

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Go on with other weights. A new instance each time would leak some of MXNet's memory."""
        self.pool.set_arrays(self._folding.arrays(weights))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with gpu_memory_errors("free some, or read on the CPU"):
            return self.pool({_INPUT: pixels})
