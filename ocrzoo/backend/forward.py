"""Running a Gluon network on batches of images, on any device."""

from collections.abc import Mapping

import numpy as np

from ocrzoo.backend.devices import gpu_memory_errors
from ocrzoo.backend.mxnet.graph import Graph, fold_batch_norm, trace
from ocrzoo.backend.mxnet.inference import load_graph
from ocrzoo.backend.types import Context, Network

_INPUT = "input pixels"  # no parameter can have this name


class GluonForward:
    """Takes uint8 images (N, C, H, W), and gives probabilities (N, frames, classes + 1).

    `net` gives only the graph, so it needs no weights of its own. Without `softmax`, the result is
    the block's own output. On a CPU, up to `threads` callers are served at once.
    """

    def __init__(
        self,
        net: Network,
        weights: Mapping[str, np.ndarray],
        context: Context,
        threads: int,
        softmax: bool = True,
    ) -> None:
        last_step = (lambda F, out: F.softmax(out, axis=2)) if softmax else None
        graph = trace(net, [_INPUT], last_step, weights)
        self._symbol, self.pool = graph.symbol, load_graph(fold_batch_norm(graph), context, threads)

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Go on with other weights. A new instance each time would leak some of MXNet's memory."""
        self.pool.set_arrays(fold_batch_norm(Graph(self._symbol, dict(weights))).arrays)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with gpu_memory_errors("free some, or read on the CPU"):
            return self.pool({_INPUT: pixels})
