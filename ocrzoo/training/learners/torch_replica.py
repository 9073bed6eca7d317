"""A replica of a network whose graph PyTorch's kernels run."""

import torch
from torch import Tensor

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.mxnet.weights import parameters
from ocrzoo.backend.pytorch.device import Device, as_tensor
from ocrzoo.backend.pytorch.graph import TorchGraph
from ocrzoo.backend.pytorch.operators import Pass
from ocrzoo.backend.types import Network
from ocrzoo.training.learners.layout import FlatLayout
from ocrzoo.training.learners.objective import Loss, NetWithLoss
from ocrzoo.training.task import Batch


class TorchReplica:
    """It queues its work on the device, and waits for none of it."""

    def __init__(self, net: Network, loss: Loss, layout: FlatLayout, device: Device) -> None:
        self._objective, self._device = NetWithLoss(net, loss), device
        self._graph: TorchGraph | None = None
        self._generator = device.new_generator()
        self._weights, self._gradient = (device.put(layout.flatten({})) for _ in range(2))
        # Autograd must not take a change of one parameter, in place, for a change of them all.
        arrays = {name: view.data for name, view in layout.views(self._weights).items()}
        self._arrays = {one.name: arrays[name] for name, one in parameters(net).items()}
        trained = [name for name, one in parameters(net).items() if one.grad_req != "null"]
        others = [name for name in arrays if name not in trained]
        self._trained = [arrays[name].requires_grad_() for name in trained]
        self._statistics = [arrays[name] for name in others]
        self._results = list(map(layout.views(self._gradient).get, trained + others))

    def backward(self, weights: Tensor, part: Batch, seed: int | None) -> tuple[Tensor, Tensor]:
        inputs = [f"input {number}" for number in range(len(part))]
        graph = self._graph or TorchGraph(json_of(self._objective(*map(mx.sym.var, inputs))))
        self._graph = graph
        self._weights.copy_(weights)
        given = dict(zip(inputs, map(as_tensor, part), strict=True))
        sent = [name for name in inputs if name not in graph.on_host]
        given |= zip(sent, self._device.upload([given[name] for name in sent]), strict=True)
        run = Pass(self._device, True, self._generator.manual_seed(seed or 0))
        with torch.enable_grad():
            with self._device.precision():
                loss = graph(given | self._arrays, run)[0].sum()
            grads = torch.autograd.grad(loss, self._trained, materialize_grads=True)
        torch._foreach_copy_(self._results, [*grads, *self._statistics])
        return loss.detach(), self._gradient
