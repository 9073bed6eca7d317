"""One step of gradient descent on a Gluon block's graph, with PyTorch's kernels.

The first device holds the weights and the optimizer. Any others get a copy of what they need in
each step, and send their gradients back, so the copies cannot drift apart.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor

from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.mxnet.weights import parameters
from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.backend.pytorch.device import as_tensor, open_device
from ocrzoo.backend.pytorch.graph import TorchGraph
from ocrzoo.backend.pytorch.operators import Pass
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners import torch_optimizers
from ocrzoo.training.learners.mxnet_learner import Loss, NetWithLoss, split_batch
from ocrzoo.training.learners.optimizers import make_optimizer
from ocrzoo.training.settings.resolved import Settings
from ocrzoo.training.task import Batch

T = TypeVar("T")

_ALIGNMENT = 64  # numbers: cuDNN's fast kernels want each array to begin at a round address


class TorchLearner(ABC):
    """The weights, the optimizer and the devices. A subclass computes and applies the gradients.

    Its checkpoints are those of `GluonLearner`, which also explains the arguments.
    """

    def __init__(
        self,
        net: Any,
        weights: Weights,
        settings: Settings,
        contexts: Sequence[TorchContext],
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.net, self.settings = net, settings
        self._devices = [open_device(context) for context in contexts]
        self._helpers = ThreadPoolExecutor(max(1, len(contexts) - 1), "ocrzoo-replica")
        self._home = self._devices[0].torch_device
        self._names = [name for name, one in parameters(net).items() if one.grad_req != "null"]
        self._arrays = {
            name: as_tensor(weights[name]).to(self._home, copy=True) for name in parameters(net)
        }
        self._optimizer = make_optimizer(settings, self._names, 0, **overrides or {})
        self._states = [self._new_state(key, name) for key, name in enumerate(self._names)]
        self._steps = self._updates = 0  # the second restarts if a checkpoint has no optimizer

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        self._optimizer.lr = self.settings.lr * lr_scale
        self._updates += 1
        gpus_first = sorted(self._devices, key=lambda device: device.torch_device.type == "cpu")
        with gpus_first[0].full_precision(), torch.no_grad():
            losses = self._learn(split_batch(batch, len(self._devices)))
            total = torch.cat([loss.to(self._home) for loss in losses]).sum()
        self._steps += 1
        return self._devices[0].read_later(total)

    def wait(self) -> None:
        for device in self._devices:
            device.wait()

    def weights(self) -> Weights:
        return {name: _on_host(array) for name, array in self._arrays.items()}

    def state(self) -> Weights:
        return self.weights() | {name: _on_host(array) for name, array in self._slots()}

    def restore(self, state: Weights, step: int) -> None:
        with torch.no_grad():
            for name, array in self._arrays.items():
                array.copy_(as_tensor(state[name]))
            for name, array in self._slots():
                if name in state:  # an optimizer that ran on servers left none
                    array.copy_(as_tensor(state[name]))
        self._steps = step
        self._updates = step if any(name.startswith("optimizer.") for name in state) else 0

    @abstractmethod
    def _learn(self, parts: list[Batch]) -> Sequence[Tensor]:
        """Queue a step, with one part of the batch for each device. Gives their weighted losses."""

    def _on_each_device(self, work: Callable[[int], T]) -> list[T]:
        """Call `work` with each device's number, side by side."""
        others = [self._helpers.submit(work, number) for number in range(1, len(self._devices))]
        return [work(0), *(other.result() for other in others)]

    def _update(
        self, weights: Sequence[Tensor], grads: Sequence[Tensor], states: Sequence[Sequence[Tensor]]
    ) -> None:
        torch_optimizers.update(self._optimizer, self._updates, weights, grads, states)

    def _new_state(self, key: int, name: str) -> list[Tensor]:
        state = self._optimizer.create_state(key, nd.empty(tuple(self._arrays[name].shape)))
        arrays = state if isinstance(state, tuple) else (state,)
        return [torch.zeros(one.shape, device=self._home) for one in arrays if one is not None]

    def _slots(self) -> Iterator[tuple[str, Tensor]]:
        for key, state in enumerate(self._states):
            for slot, array in enumerate(state):
                yield f"optimizer.{key}.{slot}", array


class TorchNetLearner(TorchLearner):
    """Trains a network of dense weights by autograd."""

    def __init__(
        self,
        net: Any,
        weights: Weights,
        loss: Loss,
        settings: Settings,
        contexts: Sequence[TorchContext],
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(net, weights, settings, contexts, overrides)
        self._objective = NetWithLoss(net, loss)
        self._graph: TorchGraph | None = None
        self._in_graph = {name: one.name for name, one in parameters(net).items()}
        self._generators = [device.new_generator() for device in self._devices]
        self._copies = [_Copy(self._arrays, self._names, one.torch_device) for one in self._devices]
        self._arrays = self._copies[0].arrays

    def _learn(self, parts: list[Batch]) -> Sequence[Tensor]:
        inputs = [f"input {number}" for number in range(len(parts[0]))]
        graph = self._graph or TorchGraph(json_of(self._objective(*map(mx.sym.var, inputs))))
        self._graph, first = graph, self._copies[0]
        # So that a resumed run drops out what an unbroken one would have.
        rng = rng_for(self.settings.seed, Stream.NETWORK, self._steps)
        seeds = rng.integers(2**31, size=len(parts)).tolist()
        for copy in self._copies[1:]:
            copy.flat.copy_(first.flat)

        def gradient(number: int) -> tuple[Tensor, Sequence[Tensor]]:
            device, copy = self._devices[number], self._copies[number]
            given = dict(zip(inputs, map(as_tensor, parts[number]), strict=True))
            sent = [name for name in inputs if name not in graph.on_host]
            given |= zip(sent, device.upload([given[name] for name in sent]), strict=True)
            given |= {self._in_graph[name]: array for name, array in copy.arrays.items()}
            run = Pass(device, True, self._generators[number].manual_seed(seeds[number]))
            with torch.enable_grad():
                (losses,) = graph(given, run)
                grads = torch.autograd.grad(losses.sum(), copy.trained, materialize_grads=True)
            return losses.detach(), grads

        losses, (grads, *others) = zip(*self._on_each_device(gradient), strict=True)
        for other in others:
            grads = torch._foreach_add(grads, _sent_together(other, self._home))
        self._update(first.trained, grads, self._states)
        return losses


class _Copy:
    """A network's arrays on one device. The `trained` ones are views of the one array `flat`."""

    def __init__(
        self, arrays: Mapping[str, Tensor], trained: Sequence[str], device: torch.device
    ) -> None:
        sizes = (-(-arrays[name].numel() // _ALIGNMENT) * _ALIGNMENT for name in trained)
        *starts, size = 0, *itertools.accumulate(sizes)
        self.flat = torch.zeros(size, device=device)
        self.arrays = {name: array.to(device, copy=True) for name, array in arrays.items()}
        for name, start in zip(trained, starts, strict=True):
            view = self.flat.narrow(0, start, arrays[name].numel()).view_as(arrays[name])
            self.arrays[name] = view.copy_(arrays[name]).detach().requires_grad_()
        self.trained = [self.arrays[name] for name in trained]


def _sent_together(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """The tensors on another device, by a single copy."""
    flat = torch.cat([tensor.reshape(-1) for tensor in tensors]).to(device)
    parts = flat.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]


def _on_host(tensor: Tensor) -> Any:
    return tensor.detach().to("cpu", copy=True).numpy()
