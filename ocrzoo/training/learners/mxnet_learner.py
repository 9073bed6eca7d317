"""One step of gradient descent with Gluon, data-parallel over any list of contexts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ocrzoo.backend.devices import sums_on_gpus
from ocrzoo.backend.mxnet import autograd, gluon, mx, nd
from ocrzoo.backend.mxnet.contexts import call_for, replica_contexts
from ocrzoo.backend.mxnet.gpu import stop_autotuning
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.mxnet.weights import get_weights, parameters, set_weights
from ocrzoo.errors import SettingsError
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners.optimizers import make_optimizer
from ocrzoo.training.settings.resolved import Settings
from ocrzoo.training.task import WHOLE, Batch, Shard

Loss = Callable[..., Any]  # (F, net, *batch) to one loss for each sample


@runtime_checkable
class Objective(Protocol):
    """What training minimises."""

    def hybridize(self, **flags: bool) -> None: ...

    def backward(self, loss_weights: Any, *batch: Any) -> Any:
        """Queue the computation of the net's gradients. Gives the weighted losses."""


class NetWithLoss(gluon.HybridBlock):
    """The net and its loss as one graph, so that a step is one call forward and one back."""

    def __init__(self, net: Any, loss: Loss) -> None:
        super().__init__()
        self.net, self.loss = net, loss

    def hybrid_forward(self, F: Any, loss_weights: Any, *batch: Any) -> Any:
        return self.loss(F, self.net, *batch) * loss_weights

    def backward(self, loss_weights: Any, *batch: Any) -> Any:
        with autograd.record():
            losses = self(loss_weights, *batch)
        losses.backward()
        return losses


def split_batch(batch: Batch, parts: int, shard: Shard = WHOLE) -> list[Batch]:
    """Split a batch, or a worker's shard of it, across devices.

    Each of the equal parts is `(loss_weights, *arrays)`. A sample's weight is one over the size of
    the whole batch. Short parts are filled with repeated samples of weight zero, so every device
    takes part in every step and every sample counts once.
    """
    total = len(batch[0])
    own = shard.rows(total)
    size = max(1, -(-len(own) // parts))
    rows = np.arange(size * parts)
    if len(rows) > len(own):
        chosen = own.start + rows % len(own) if own else 0 * rows
        batch = tuple(array[chosen] for array in batch)
    else:
        batch = tuple(array[own.start : own.stop] for array in batch)
    whole = ((rows < len(own)) / total, *batch)
    return [tuple(array[i * size : (i + 1) * size] for array in whole) for i in range(parts)]


class GluonLearner:
    """Every context holds the weights and applies the same summed gradient."""

    def __init__(
        self,
        net: Any,
        weights: Weights,
        loss: Loss | Objective,
        settings: Settings,
        contexts: Sequence[Any],
        static_shape: bool = True,
        overrides: Mapping[str, float] | None = None,
        is_random: bool = False,
    ) -> None:
        """`overrides` are arguments of the optimizer. `is_random`: the net uses Dropout."""
        self._overrides, self._shard, self._is_random = overrides or {}, WHOLE, is_random
        self.net, self.settings, self.contexts = net, settings, replica_contexts(contexts)
        set_weights(net, weights, self.contexts)
        if not static_shape:  # cuDNN would time its algorithms anew for every shape of a batch
            stop_autotuning(net)
        self._objective = loss if isinstance(loss, Objective) else NetWithLoss(net, loss)
        if settings.hybridize:
            self._objective.hybridize(static_alloc=True, static_shape=static_shape)
        trained = {p: name for name, p in parameters(net).items() if p.grad_req != "null"}
        self._names, self._trained = list(trained.values()), list(trained)
        self._keys = list(range(len(self._trained)))
        self._grads = [value.list_grad() for value in self._trained]
        self._store = self._make_store() if len(contexts) > 1 else None
        self._make_updaters(0)
        self._steps = 0

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        parts = zip(split_batch(batch, len(self.contexts), self._shard), self.contexts, strict=True)
        losses = [call_for(where, partial(self._gradient, part, where)) for part, where in parts]
        self._update(lr_scale)
        self._steps += 1
        return lambda: float(sum(loss.asnumpy().sum() for loss in losses))

    def wait(self) -> None:
        nd.waitall()

    def weights(self) -> Weights:
        return get_weights(self.net)

    def state(self) -> Weights:
        slots = {name: array.asnumpy() for name, array in self._slots(self._updaters[0])}
        return {**self.weights(), **slots}

    def restore(self, state: Weights, step: int) -> None:
        set_weights(self.net, state, self.contexts)
        self._steps = step
        self._make_updaters(step if any(name.startswith("optimizer.") for name in state) else 0)
        for updater in self._updaters:
            for name, array in self._slots(updater):
                if name in state:  # an optimizer that ran on servers left none
                    array[:] = state[name]

    def _gradient(self, part: Batch, context: Any) -> Any:
        """Queue the forward and the backward pass of one replica. Gives its losses."""
        if self._is_random:  # so that a resumed run draws what an unbroken one would have drawn
            place = self._shard.rank * len(self.contexts) + self.contexts.index(context)
            seeds = rng_for(self.settings.seed, Stream.NETWORK, self._steps).integers(
                2**31, size=place + 1
            )
            mx.random.seed(int(seeds[-1]), context)
        return self._objective.backward(*(to_device(array, context) for array in part))

    def _update(self, lr_scale: float) -> None:
        if self._store is not None:
            self._store.push(self._keys, self._grads)
            # NCCL takes no sparse arrays, and also refuses to be asked for them.
            self._store.pull(self._keys, self._grads, ignore_sparse=self._store.type == "nccl")
        self._apply(lr_scale)

    def _apply(self, lr_scale: float) -> None:
        for device, updater in enumerate(self._updaters):
            updater.optimizer.lr = self.settings.lr * lr_scale
            grads = [copies[device] for copies in self._grads]
            updater(self._keys, grads, self._arrays[device])

    def _make_store(self) -> Any:
        kind = self.settings.kvstore if sums_on_gpus(self.contexts) else "local"
        if kind == "nccl" and not mx.runtime.Features().is_enabled("NCCL"):
            raise SettingsError("--kvstore nccl needs a build of MXNet with NCCL")
        store = mx.kv.create(kind)
        store.init(self._keys, [copies[0] for copies in self._grads])
        return store

    def _make_updaters(self, step: int) -> None:
        self._arrays = [
            [value.list_data()[device] for value in self._trained]
            for device in range(len(self.contexts))
        ]
        self._updaters = []
        for arrays in self._arrays:
            updater = mx.optimizer.get_updater(
                make_optimizer(self.settings, self._names, step, **self._overrides)
            )
            for key, array in enumerate(arrays):
                updater.states[key] = updater.optimizer.create_state(key, array)
                updater.states_synced[key] = True
            self._updaters.append(updater)

    @staticmethod
    def _slots(updater: Any) -> Iterator[tuple[str, Any]]:
        for key, state in updater.states.items():
            for slot, array in enumerate(state if isinstance(state, tuple) else (state,)):
                if array is not None:
                    yield f"optimizer.{key}.{slot}", array
