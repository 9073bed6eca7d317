"""Training a network of dense weights, on either back end, on one machine or on several.

Replicas of the network each compute the gradient of their part of a batch. The learner sums those,
also over the workers of a cluster, and updates its one copy of the weights. It keeps them on the
first device with PyTorch, and on the host with MXNet.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Protocol

import numpy as np

from ocrzoo.backend.types import Network
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.distributed.server import MATRICES, VECTORS
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.learners.layout import FlatLayout
from ocrzoo.training.optimizers import MatrixStack, Numbers, Optimizer
from ocrzoo.training.task import WHOLE, Batch


class Replica(Protocol):
    """A copy of the network on one device."""

    def backward(self, weights: Numbers, part: Batch, seed: int | None) -> tuple[Numbers, Numbers]:
        """The loss and the flat gradient, at these flat weights, of a part from `Shard.split`.

        In the place of the statistics, the gradient holds their new values.
        """


class Memory(Protocol):
    """Where the weights live. PyTorch's `Device` explains the methods."""

    def put(self, array: Numbers) -> Numbers: ...
    def get(self, array: Numbers, /) -> np.ndarray: ...
    def read_later(self, number: Numbers) -> Callable[[], float]: ...
    def wait(self) -> None: ...
    def computing(self) -> AbstractContextManager[None]: ...


class HostMemory:
    """NumPy's, in which everything is done when its call returns."""

    def put(self, array: Numbers) -> Numbers:
        return array

    def get(self, array: Numbers) -> np.ndarray:
        return np.array(array)

    def read_later(self, number: Numbers) -> Callable[[], float]:
        return partial(float, number)

    def wait(self) -> None:
        pass

    def computing(self) -> AbstractContextManager[None]:
        return nullcontext()


class NetworkLearner:
    """Replica n works on thread n of `threads`. `trained` names the parameters in Gluon's order.

    `seed` is for a network that draws random numbers.
    """

    def __init__(
        self,
        net: Network,
        start: Weights,
        trained: Sequence[str],
        layout: FlatLayout,
        replicas: Sequence[Replica],
        threads: Threads,
        memory: Memory,
        optimizer: Optimizer,
        seed: int | None = None,
        group: WorkerGroup | None = None,
    ) -> None:
        self.net, self._trained, self._layout, self._memory = net, trained, layout, memory
        self._replicas, self._threads, self._group = replicas, threads, group
        self._optimizer, self._seed = optimizer, seed
        self._stacks = [(part, MatrixStack(*map(memory.put, one))) for part, one in layout.stacks]
        # A device's kernels are queued in order, but the cores can share the update.
        self._updating = threads if isinstance(memory, HostMemory) else Threads(1)
        self._steps = self._updates = 0  # the second restarts if a checkpoint has no optimizer
        self.restore(start, 0)

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        group, memory, statistics = self._group, self._memory, self._layout.statistics
        with memory.computing():
            loss, gradient = self._gradient(batch)
            if group and group.sync:
                gradient = memory.put(group.sum(memory.get(gradient)))
            running = self._weights[statistics]
            running += gradient[statistics]
            self._steps, self._updates = self._steps + 1, self._updates + 1
            if group and not group.sync:
                group.push(self._served(memory.get(gradient)))
                self._pull_weights()
            else:
                # Rank 0 sends the rate as float32, and all workers must take the very same step.
                self._update(gradient, self._optimizer.lr * float(np.float32(lr_scale)))
        return memory.read_later(loss)

    def wait(self) -> None:
        self._memory.wait()

    def weights(self) -> Weights:
        self._pull_weights()
        return self._layout.views(self._memory.get(self._weights))

    def state(self) -> Weights:
        state = self.weights()
        if not self._group or self._group.sync:  # servers do not give their optimizer's back
            slots = [self._layout.views(self._memory.get(flat)) for flat in self._state]
            state |= {key: slots[slot][name] for key, name, slot in self._slots()}
        return state

    def restore(self, state: Weights, step: int) -> None:
        slots: list[Weights] = [{} for _ in self._optimizer.state_shapes(())]
        for key, name, slot in self._slots():
            slots[slot] |= {name: state[key]} if key in state else {}
        self._weights, *self._state = (
            self._memory.put(self._layout.flatten(arrays)) for arrays in (state, *slots)
        )
        self._steps, self._updates = step, step if any(slots) else 0

    def connect(self) -> str:
        """Synchronous servers only sum the gradients, so every worker takes the same step, with
        any optimizer. The others hold the weights and the optimizer themselves."""
        group, weights = self._group, self._memory.get(self._weights)
        assert group
        if group.sync:
            group.connect({MATRICES: weights})
        else:
            group.connect(self._served(weights), self._optimizer)
        return hashlib.sha256(weights.tobytes()).hexdigest()

    def _gradient(self, batch: Batch) -> tuple[Numbers, Numbers]:
        """Of all replicas together. The statistics' place holds their change."""
        shard, count = self._group.shard if self._group else WHOLE, len(self._replicas)
        seeds: list[int | None] = [None] * count
        if self._seed is not None:  # so that a resumed run draws what an unbroken one would have
            rng = rng_for(self._seed, Stream.NETWORK, self._steps)
            seeds = rng.integers(2**31, size=shard.workers * count)[shard.rank * count :].tolist()
        parts, statistics = shard.split(batch, count), self._layout.statistics
        results = self._threads.map(
            lambda n: self._replicas[n].backward(self._weights, parts[n], seeds[n])
        )
        (loss, gradient), *others = sums = [tuple(map(self._memory.put, one)) for one in results]
        for (_, own), (loss_weights, *_) in zip(sums, parts, strict=True):
            change = own[statistics]
            change -= self._weights[statistics]
            if shard.workers * count > 1:
                change *= float(loss_weights.sum())
        for other_loss, other_gradient in others:
            loss = loss + other_loss
            gradient += other_gradient
        return loss, gradient

    def _update(self, gradient: Numbers, lr: float) -> None:
        optimizer, weights = self._optimizer, self._weights
        optimizer.decay(weights[self._layout.matrices], lr)

        def update(task: tuple[slice, MatrixStack | None]) -> None:
            part, stack = task
            state = [flat[part] for flat in self._state]
            if stack:
                optimizer.update_matrices(weights[part], gradient[part], state[0], lr, stack)
            else:
                optimizer.update(weights[part], gradient[part], state, lr, self._updates)

        self._updating.each(update, [*self._stacks, (self._layout.others, None)])

    def _served(self, flat: Numbers) -> dict[int, Numbers]:
        """The parts of a flat array that asynchronous servers hold, by their keys."""
        parts = {MATRICES: self._layout.matrices, VECTORS: self._layout.vectors}
        return {key: flat[part] for key, part in parts.items() if part.stop > part.start}

    def _pull_weights(self) -> None:
        if self._group and not self._group.sync:
            for key, own in self._served(self._weights).items():
                own[:] = self._memory.put(self._group.pull(key, len(own)))

    def _slots(self) -> Iterator[tuple[str, str, int]]:
        """Each array of the optimizer's state: its name in a checkpoint, its parameter and slot."""
        for number, name in enumerate(self._trained):
            slots = 1 if name in self._layout.hidden else len(self._optimizer.state_shapes(()))
            yield from ((f"optimizer.{number}.{slot}", name, slot) for slot in range(slots))
