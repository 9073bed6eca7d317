"""Running a Gluon text network on batches of pixels."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from ocrzoo._mxnet import nd
from ocrzoo.models.threads import prepare_context
from ocrzoo.models.weights import to_device


class GluonForward:
    """uint8 (N, C, H, W) to probabilities (N, positions, classes + 1)."""

    def __init__(self, net: Any, context: Any) -> None:
        self.net, self.context = net, prepare_context(context)
        net.hybridize()
        self._turn = threading.Lock()  # a hybridized block serves one caller at a time

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._turn:
            logits = self.net(to_device(pixels, self.context))
            probabilities: np.ndarray = nd.softmax(logits, axis=2).asnumpy()
        return probabilities
