"""Running a Gluon text network on batches of pixels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ocrzoo._mxnet import nd
from ocrzoo.cards import should_autotune
from ocrzoo.models.gpu import gpu_memory_errors, stop_autotuning
from ocrzoo.models.pool import NetPool


class GluonForward:
    """Takes uint8 images (N, C, H, W), and gives probabilities (N, frames, classes + 1).

    `make` gives the block with its weights on a context. Without `softmax`, the result is the
    block's own output. `NetPool` explains the rest.
    """

    def __init__(
        self, make: Callable[[Any], Any], context: Any, threads: int, softmax: bool = True
    ) -> None:
        def compiled(context: Any) -> Any:
            net = make(context)
            if not should_autotune(training=False, one_shape=False):
                stop_autotuning(net)
            net.hybridize()
            return net

        self.pool = NetPool(compiled, context, threads)
        self._finish = partial(nd.softmax, axis=2) if softmax else lambda output: output

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with gpu_memory_errors("free some, or read on the CPU"):
            return self.pool([pixels], self._finish)
