"""The `sgd` solver: stochastic gradient descent on a biased factorization, on the CPU.

Threads share the work as in DSGD (Gemulla, Nijkamp, Haas and Sismanis, 2011).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import float32, uint32, uint64

from ocrzoo.backend.numba_kernels import kernel, prefetch
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.problem import Problem
from ocrzoo.ratings.solvers.solver import Solver
from ocrzoo.store.folder import Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.task import Batch, Learner

_LINE = 16  # floats in a cache line
_AHEAD = 4  # ratings between asking for a row and using it
_OUTLIER = np.float32(6)  # an error of this many standard deviations
# A row of a working table ends with its bias, and the penalties on its factors and on its bias.
_BIAS_COLUMN = -3


class SgdSolver(Solver):
    def defaults(self, problem: Problem, hardware: Hardware) -> dict[str, Any]:
        model = {"factor_size": 64, "wd": problem.default_penalty(), "batch_size": 1 << 20}
        return {**model, "lr": 0.03, "epochs": 50 if len(problem.ratings) < 2_000_000 else 30}

    def learner(self, problem: Problem, start: Weights, settings: RatingSettings) -> Learner:
        return SgdLearner(start, problem.penalties(settings.wd), settings.lr, settings.threads)


class SgdLearner:
    """With T threads a batch is cut into T x T blocks, by the remainders of its rows' numbers.

    In each of T rounds the threads take blocks that share no user and no item. So they need no
    locks, never take a row from another core's cache, and repeat bit for bit.
    """

    def __init__(
        self, weights: Weights, penalties: list[np.ndarray], lr: float, threads: int
    ) -> None:
        self._factors, self._lr, self._threads = weights[USER].shape[1] - 1, lr, Threads(threads)
        self._tables = {}
        for name, penalty in zip((USER, ITEM), penalties, strict=True):
            table = self._tables[name] = _aligned_rows(len(weights[name]), self._factors + 3)
            table[:, -2:] = penalty
        self.restore(weights, 0)
        none = np.empty(0, np.int32)
        self.step((none, none, np.empty(0, np.float32)), 0.0)  # compile before any clock runs

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        count, tables = self._threads.count, (self._tables[USER], self._tables[ITEM])
        pieces = [np.array_split(array, count) for array in batch]
        blocked = self._threads.map(lambda i: into_blocks(*(piece[i] for piece in pieces), count))

        def run(turn: int, thread: int) -> float:
            block, errors = thread * count + (thread + turn) % count, 0.0
            for starts, *arrays in blocked:
                part = (array[starts[block] : starts[block + 1]] for array in arrays)
                errors += descend(*tables, self._factors, *part, self._lr * lr_scale)
            return errors

        total = sum(sum(self._threads.map(partial(run, turn))) for turn in range(count))
        return lambda: total / len(batch[0])

    def wait(self) -> None:
        """A step is done when it returns."""

    def weights(self) -> Weights:
        return {
            name: np.concatenate([table[:, : self._factors], table[:, _BIAS_COLUMN, None]], axis=1)
            for name, table in self._tables.items()
        }

    def state(self) -> Weights:
        return self.weights()

    def restore(self, state: Weights, step: int) -> None:
        for name, table in self._tables.items():
            table[:, : self._factors] = state[name][:, :-1]
            table[:, _BIAS_COLUMN] = state[name][:, -1]


def _aligned_rows(rows: int, columns: int) -> np.ndarray:
    """Zeros whose rows start on cache lines, so that no two rows share one."""
    width = -(-columns // _LINE) * _LINE
    memory = np.zeros(rows * width + _LINE, np.float32)
    start = -memory.ctypes.data // 4 % _LINE
    return memory[start : start + rows * width].reshape(rows, width)


@kernel
def into_blocks(
    users: np.ndarray, items: np.ndarray, values: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Where each block starts, and the ratings block by block, in their order within each."""
    side = uint32(count)
    blocks, starts = np.empty(len(users), np.uint32), np.zeros(count * count + 1, np.int64)
    for n in range(len(users)):
        blocks[n] = uint32(uint32(users[n]) % side) * side + uint32(uint32(items[n]) % side)
        starts[blocks[n] + 1] += 1
    starts = np.cumsum(starts)
    places, ordered = starts.copy(), (np.empty_like(users), np.empty_like(items))
    ratings = np.empty_like(values)
    for n in range(len(users)):
        at = uint64(places[blocks[n]])
        places[blocks[n]] += 1
        ordered[0][at], ordered[1][at], ratings[at] = users[n], items[n], values[n]
    return starts, ordered[0], ordered[1], ratings


@kernel
def descend(
    user_table: np.ndarray,
    item_table: np.ndarray,
    factors: int,
    users: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    lr: float,
) -> float:
    """One gradient step for each rating in turn. Gives the sum of the squared errors."""
    p, q = user_table.reshape(-1), item_table.reshape(-1)
    width, step = uint64(user_table.shape[1]), float32(lr)
    bias, factor_penalty, bias_penalty = width - uint64(3), width - uint64(2), width - uint64(1)
    total = 0.0
    for n in range(len(values)):
        later = min(n + _AHEAD, len(values) - 1)
        for line in range(uint64(0), width, uint64(_LINE)):
            prefetch(p.ctypes.data + uint64(4) * (uint64(users[later]) * width + line))
            prefetch(q.ctypes.data + uint64(4) * (uint64(items[later]) * width + line))
        u, i = uint64(users[n]) * width, uint64(items[n]) * width
        product = float32(0)
        for k in range(uint64(factors)):
            product += p[u + k] * q[i + k]
        error = values[n] - product - p[u + bias] - q[i + bias]
        total += error * error
        pull = step * error
        if abs(error) > _OUTLIER:
            # The score moves by the pull times the rows' squared lengths, which are large for
            # rows that fit a rating far from the others. It must not overshoot, or they diverge.
            lengths = float32(2)
            for k in range(uint64(factors)):
                lengths += p[u + k] * p[u + k] + q[i + k] * q[i + k]
            pull = min(step, float32(0.5) / lengths) * min(max(error, -_OUTLIER), _OUTLIER)
        keep_p = float32(1) / (float32(1) + step * p[u + factor_penalty])
        keep_q = float32(1) / (float32(1) + step * q[i + factor_penalty])
        p[u + bias] += pull - step * p[u + bias_penalty] * p[u + bias]
        q[i + bias] += pull - step * q[i + bias_penalty] * q[i + bias]
        for k in range(uint64(factors)):
            a, b = p[u + k], q[i + k]
            p[u + k] = keep_p * a + pull * b
            q[i + k] = keep_q * b + pull * a
    return total
