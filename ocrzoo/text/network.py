"""Running a Gluon text network on batches of pixels."""

import threading
from typing import Any

import numpy as np

from ocrzoo._mxnet import nd
from ocrzoo.cards import should_autotune
from ocrzoo.models.contexts import prepare_context
from ocrzoo.models.gpu import gpu_memory_errors, stop_autotuning
from ocrzoo.models.transfer import to_device


class GluonForward:
    """Takes uint8 images (N, C, H, W), and gives probabilities (N, frames, classes + 1)."""

    def __init__(self, net: Any, context: Any) -> None:
        self.net, self.context = net, prepare_context(context)
        if not should_autotune(training=False, one_shape=False):
            stop_autotuning(net)
        net.hybridize()
        self._turn = threading.Lock()  # a hybridized block serves one caller at a time

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._turn, gpu_memory_errors("free some, or read on the CPU"):
            logits = self.net(to_device(pixels, self.context))
            probabilities: np.ndarray = nd.softmax(logits, axis=2).asnumpy()
        return probabilities
