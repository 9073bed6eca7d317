"""Training on several CPU cores: single-threaded replicas of the network share each batch.

The operators of a small network split badly across threads, and OpenMP's threads wait for each
other after every one of them, which takes very long as soon as another program wants a core.
Replicas meet only twice in a step. Each computes the gradient of its part of the batch. Then they
divide the arrays of weights among them, sum each one's gradients, and update it.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import autograd, mx, nd
from ocrzoo.backend.mxnet.contexts import call_for, single_threaded_contexts, submit
from ocrzoo.backend.mxnet.cpu_graph import CpuGraph, shorten
from ocrzoo.backend.mxnet.transfer import HostView, to_device
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners import optimizer_kernels
from ocrzoo.training.learners.mxnet_learner import GluonLearner, Loss, NetWithLoss, split_batch
from ocrzoo.training.learners.optimizers import AdamW
from ocrzoo.training.settings.resolved import Settings
from ocrzoo.training.task import Batch, Shard

# From the network's output, the rest of the batch and the loss weights, to the loss and its
# gradient with respect to that output. It gives None where the loss's own operators have to do it.
LossKernel = Callable[..., tuple[float, np.ndarray] | None]


class Replica:
    """A copy of a graph on one context. The names are those of the block's Gluon parameters."""

    def __init__(
        self, graph: CpuGraph, parameters: Mapping[str, Any], context: Any, static_shape: bool
    ) -> None:
        self.context, self._names = context, graph.symbol.list_inputs()
        self.statistics = graph.symbol.list_auxiliary_states()  # such as BatchNorm's running means
        self._arrays, self._views, self._grads = {}, {}, {}
        self._places: dict[str, tuple[str, slice]] = {}
        for name in self._names:
            parts = graph.joined.get(name, [name])
            if parts[0] in parameters:
                ends = np.cumsum(
                    [0, *(math.prod(parameters[part].shape) for part in parts)]
                ).tolist()
                self._places |= {p: (name, slice(*ends[i : i + 2])) for i, p in enumerate(parts)}
                shape = parameters[name].shape if name in parameters else (ends[-1],)
                self._arrays[name] = array = nd.zeros(shape, context)
                self._views[name] = HostView(array)
                if any(parameters[part].grad_req != "null" for part in parts):
                    array.attach_grad()
                    self._grads[name] = HostView(array.grad)
        fed = [number for number, name in enumerate(self._names) if name not in self._arrays]
        flags = {"static_alloc": True, "static_shape": static_shape, "data_indices": fed}
        flags["param_indices"] = [number for number in range(len(self._names)) if number not in fed]
        self._graph = nd.CachedOp(graph.symbol, list(flags.items()))

    def values(self, name: str) -> np.ndarray:
        array, place = self._places[name]
        return self._views[array].values[place]

    def gradient(self, name: str) -> np.ndarray | float:
        if name not in self._places:  # the block has a layer that it never calls
            return 0.0
        array, place = self._places[name]
        return self._grads[array].values[place]

    def forward(self, weights: Mapping[str, np.ndarray], inputs: Batch) -> Any:
        """Take over the flat `weights`, and queue a recorded forward pass."""
        for name in self._places:
            self.values(name)[:] = weights[name]
        arrays = {f"input{n}": array for n, array in enumerate(inputs)}
        given = [
            to_device(arrays[name], self.context) if name in arrays else self._arrays[name]
            for name in self._names
        ]
        with autograd.record():
            return self._graph(*given)

    def wait(self) -> None:
        for view in (*self._grads.values(), *(self._views[name] for name in self.statistics)):
            view.wait()


class ReplicaLearner(GluonLearner):
    """Shares each batch among `settings.replicas` replicas. The block itself holds the weights."""

    def __init__(
        self,
        net: Any,
        weights: Weights,
        loss: Loss,
        settings: Settings,
        loss_kernel: LossKernel | None = None,
        static_shape: bool = True,
        is_random: bool = False,
    ) -> None:
        """A batch holds the network's input and one array of labels. See GluonLearner."""
        contexts = single_threaded_contexts(settings.replicas)
        super().__init__(net, weights, loss, settings, contexts[:1], is_random=is_random)
        self._loss, self._loss_kernel, self._cores = loss, loss_kernel, settings.replicas
        inputs = [mx.sym.var(f"input{number}") for number in range(3)]
        graph = shorten(net(inputs[1]) if loss_kernel else NetWithLoss(net, loss)(*inputs))
        parameters = dict(net.collect_params().items())
        self._weights = {
            name: HostView(one.list_data()[0]).values for name, one in parameters.items()
        }
        self._sums = [HostView(copies[0]) for copies in self._grads]
        self._replicas = [Replica(graph, parameters, context, static_shape) for context in contexts]
        self._shapes = [value.shape for value in self._trained]
        self._largest_first = sorted(self._keys, key=lambda key: -math.prod(self._shapes[key]))

    def use_cores(self, count: int) -> None:
        """Share the next batches among at most this many replicas."""
        self._cores = count

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        active = self._replicas[: min(self._cores, len(batch[0]))]
        loss = sum(_on_each(active, partial(self._backward, batch, len(active))))
        for name in active[0].statistics:
            self._weights[name][:] = sum(replica.values(name) for replica in active) / len(active)
        optimizer = self._updaters[0].optimizer
        keys = iter(self._largest_first)  # whichever thread is free takes the next
        optimizer.lr = self.settings.lr * lr_scale
        _on_each(active, lambda _: self._update_arrays(keys, active, optimizer))
        if not isinstance(optimizer, AdamW):
            call_for(self.contexts[0], partial(self._apply, lr_scale))
            self.wait()
        self._steps += 1
        return lambda: loss

    def restore(self, state: Weights, step: int) -> None:
        super().restore(state, step)
        self.wait()

    def _backward(self, batch: Batch, parts: int, number: int) -> float:
        """Compute one replica's gradient, and give its part of the loss."""
        replica, (part,) = self._replicas[number], split_batch(batch, 1, Shard(number, parts))
        (loss_weights, _, labels), context = part, replica.context
        if self._is_random:  # so that a resumed run draws what an unbroken one would have drawn
            rng = rng_for(self.settings.seed, Stream.NETWORK, self._steps)
            mx.random.seed(int(rng.integers(2**31, size=parts)[number]), context)
        losses = output = replica.forward(self._weights, part)
        if not self._loss_kernel:
            losses.backward()
        elif found := self._loss_kernel(output.asnumpy(), labels, loss_weights):
            output.backward(to_device(found[1], context))
            replica.wait()
            return found[0]
        else:
            with autograd.record():
                losses = self._loss(nd, lambda _: output, None, to_device(labels, context))
                losses = losses * to_device(loss_weights, context)
            losses.backward()
        replica.wait()
        return float(losses.asnumpy().sum())

    def _update_arrays(
        self, keys: Iterator[int], replicas: Sequence[Replica], optimizer: Any
    ) -> None:
        """Sum the gradients and, if the optimizer has a kernel, apply them."""
        for key in keys:
            name, total = self._trained[key].name, self._sums[key].values
            total[:] = replicas[0].gradient(name)
            for replica in replicas[1:]:
                total += replica.gradient(name)
            if isinstance(optimizer, AdamW):
                arrays = self._weights[name], total, *self._states[key]
                optimizer_kernels.update(optimizer, key, self._shapes[key], *arrays)

    def _make_updaters(self, step: int) -> None:
        super()._make_updaters(step)
        updater = self._updaters[0]
        if isinstance(updater.optimizer, AdamW):
            self._states = [[HostView(one).values for one in updater.states[k]] for k in self._keys]


def _on_each(replicas: Sequence[Replica], work: Callable[[int], Any]) -> list[Any]:
    """Call `work` with each replica's number, in that replica's thread."""
    futures = [submit(one.context, partial(work, number)) for number, one in enumerate(replicas)]
    for future in futures:  # all end before any error is raised
        future.exception()
    return [future.result() for future in futures]
