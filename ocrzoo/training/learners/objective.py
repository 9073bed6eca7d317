"""A network with its loss, as one graph."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import gluon
from ocrzoo.backend.types import Array, Network, Operators

Loss = Callable[..., Any]  # (F, net, *batch) to one loss for each sample
# From the network's output, the rest of the batch and the loss weights, to the loss and its
# gradient with respect to that output. It gives None where the loss's own operators have to do it.
LossKernel = Callable[..., tuple[float, np.ndarray] | None]


class NetWithLoss(gluon.HybridBlock):
    """Takes a part from `Shard.split`, and gives each sample's weighted loss."""

    def __init__(self, net: Network, loss: Loss) -> None:
        super().__init__()
        self.net, self.loss = net, loss

    def hybrid_forward(self, F: Operators, loss_weights: Array, *batch: Array) -> Array:
        return self.loss(F, self.net, *batch) * loss_weights
