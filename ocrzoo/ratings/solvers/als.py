"""The `als` solver: alternating least squares for implicit feedback, on the CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.least_squares import ITERATIONS, PairOrder, iterate
from ocrzoo.ratings.solvers.problem import ImplicitProblem, as_weights
from ocrzoo.ratings.solvers.solver import Solver
from ocrzoo.store.folder import Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.task import Batch, Learner

FURTHER_ITERATIONS = 3  # for factors that fit most of the pairs already


class AlsSolver(Solver):
    refused = (*Solver.refused, "lr", "batch_size", "dummy_iter")
    copies = 6

    def defaults(self, problem: Any, hardware: Hardware) -> dict[str, Any]:
        return {"epochs": FURTHER_ITERATIONS if self.request.update else ITERATIONS}

    def learner(self, problem: Any, start: Weights, settings: RatingSettings) -> Learner:
        return AlsLearner(problem, start, settings.threads)


class AlsLearner:
    """A step is one iteration. Its result is the same for any number of threads."""

    def __init__(self, problem: ImplicitProblem, start: Weights, threads: int) -> None:
        self._sides = PairOrder(problem.ratings).rows(problem.weighted)
        self._threads = Threads(threads)
        self.restore(start, 0)

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        loss = iterate(self._tables, self._sides, self._threads) / len(batch[0])
        return lambda: loss

    def wait(self) -> None:
        """A step is done when it returns."""

    def weights(self) -> Weights:
        return as_weights(self._tables)

    def state(self) -> Weights:
        return self.weights()

    def restore(self, state: Weights, step: int) -> None:
        self._tables = [np.array(state[name][:, :-1], order="C") for name in (USER, ITEM)]
