"""Training with OpenMP's threads for as long as each of them has a core.

They wait for each other after every operator, which takes far longer than the operator itself once
another program has one of their cores. A context's number of threads cannot be raised again, so
training moves to a context with one thread, and later back.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.backend.types import Context
from ocrzoo.store.folder import Weights
from ocrzoo.training.settings.resolved import Hardware, Settings
from ocrzoo.training.task import Batch, Learner

Make = Callable[[Weights, Sequence[Context]], Learner]


def yielding_if_wanted(
    make: Make, weights: Weights, settings: Settings, contexts: Sequence[Context]
) -> Learner:
    hardware = Hardware.of(contexts)
    threads = min(hardware.threads, hardware.cores)
    if settings.adapt_threads and hardware.one_cpu and threads > 1:
        return YieldingLearner(make, weights, contexts, threads)
    return make(weights, contexts)


class YieldingLearner:
    def __init__(
        self, make: Make, weights: Weights, contexts: Sequence[Context], threads: int
    ) -> None:
        self._make, self._contexts, self._threads = make, contexts, threads
        self._learner, self._is_crowded, self._steps = make(weights, contexts), False, 0

    def use_cores(self, count: int) -> None:
        if (count < self._threads) != self._is_crowded:
            state, self._is_crowded = self.state(), not self._is_crowded
            del self._learner  # frees its arrays first
            contexts = single_threaded_contexts(1) if self._is_crowded else self._contexts
            self._learner = self._make(state, contexts)
            self._learner.restore(state, self._steps)

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        self._steps += 1
        return self._learner.step(batch, lr_scale)

    def wait(self) -> None:
        self._learner.wait()

    def weights(self) -> Weights:
        return self._learner.weights()

    def state(self) -> Weights:
        return self._learner.state()

    def restore(self, state: Weights, step: int) -> None:
        self._steps = step
        self._learner.restore(state, step)

    @property
    def net(self) -> Any:
        return vars(self._learner)["net"]
