"""The `bayes` solver: Gibbs sampling, with the priors and the noise learned from the ratings.

The method is Bayesian probabilistic matrix factorization (Salakhutdinov and Mnih, 2008).
The model is the mean of the sampled rating matrices. That mean is kept as one factorization of
twice as many factors as are sampled, so it fills the same block as the other solvers.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import wishart

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_BAYES_RANK
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.problem import Problem
from ocrzoo.ratings.solvers.solver import Solver
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.task import Batch, Learner

_BURN_IN = 10  # iterations that the mean leaves out
_PARTS_PER_THREAD = 8  # a thread that shares its core takes fewer of them


class BayesSolver(Solver):
    refused = (*Solver.refused, "lr", "wd", "batch_size", "init", "dummy_iter")
    copies, most_tuned_factors = 16, 64

    def unused(self) -> Iterator[tuple[str, str]]:
        yield from super().unused()
        if self.request.wd == 0:  # any other value is refused
            yield "wd", '`solver="bayes"` learns its own penalty'

    def check(self) -> None:
        super().check()
        if (self.request.factor_size or 0) > MAX_BAYES_RANK:
            raise SettingsError(f'`solver="bayes"` takes a `factor_size` up to {MAX_BAYES_RANK}')

    def defaults(self, problem: Problem, hardware: Hardware) -> dict[str, Any]:
        # More ratings pin each sample more tightly to the last, so the chain needs more iterations.
        count = len(problem.ratings)
        iterations = int(np.clip(320 * (count / 1e6) ** 0.25, 250, 400))
        return {"factor_size": 16 if count < 500_000 else 32, "epochs": iterations}

    def learner(self, problem: Problem, start: Weights, settings: RatingSettings) -> Learner:
        return BayesLearner(problem, start, settings.seed, settings.threads)


class CompressedRows(NamedTuple):
    """The ratings of each user, or of each item, as compressed rows."""

    starts: np.ndarray
    others: np.ndarray
    values: np.ndarray


class BayesLearner:
    """A step is one iteration. Its random numbers come from the seed and the step alone."""

    def __init__(self, problem: Problem, start: Weights, seed: int, threads: int) -> None:
        by_user = problem.ratings.matrix(problem.ratings.values)
        self._rated = {
            name: CompressedRows(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)
            for name, matrix in ((USER, by_user), (ITEM, by_user.tocsc()))
        }
        self._counts = {name: np.diff(rated.starts) for name, rated in self._rated.items()}
        self._seed, self._threads = seed, Threads(threads)
        self._iterations, self._precision = 0, 1.5
        self._sample = dict(start)
        factors = start[USER].shape[1] - 1
        self._mean = {name: np.pad(table, ((0, 0), (factors, 0))) for name, table in start.items()}

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        rng, count = rng_for(self._seed, Stream.SOLVER, self._iterations), len(batch[0])
        self._draw(USER, ITEM, rng)
        # Averaging the items' conditional means gives the same limit as their draws, sooner.
        expected, squares = self._draw(ITEM, USER, rng)
        self._precision = float(rng.gamma(1 + count / 2, 1 / (1 + squares / 2)))
        self._iterations += 1
        # Later iterations weigh a little more, since the chain is still settling.
        share = 1.5 / (max(1, self._iterations - _BURN_IN) + 0.5)
        self._mean = blend(
            self._mean, {USER: self._sample[USER], ITEM: expected}, share, self._counts
        )
        return lambda: squares / count

    def wait(self) -> None:
        """A step is done when it returns."""

    def weights(self) -> Weights:
        return dict(self._mean)  # an iteration makes new arrays, so these stay as they are

    def state(self) -> Weights:
        sample = {f"sample.{name}": table for name, table in self._sample.items()}
        return {**self._mean, **sample, "precision": np.array(self._precision)}

    def restore(self, state: Weights, step: int) -> None:
        self._mean = {name: state[name] for name in self._mean}
        self._sample = {name: state[f"sample.{name}"] for name in self._sample}
        self._precision, self._iterations = float(state["precision"]), step

    def _draw(self, name: str, other: str, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """Sample one table given the other. Gives its conditional mean and the squared error."""
        centres, prior = draw_prior(self._sample[name], self._counts[name], rng)
        drawn = rng.standard_normal(centres.shape, np.float32)
        squares = np.zeros(len(centres))

        def part(rows: np.ndarray) -> None:
            rated, fixed = self._rated[name], self._sample[other]
            draw_rows(rows, rated, fixed, prior, self._precision, centres, drawn, squares)

        parts = np.array_split(np.arange(len(centres)), _PARTS_PER_THREAD * self._threads.count)
        self._threads.each(part, parts)
        self._sample[name] = drawn
        return centres, float(squares.sum())


def draw_prior(
    table: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's prior mean, and their common precision matrix, from a normal-Wishart posterior.

    The mean is a line in the logarithm of the row's count: rarely rated items are not a random
    sample of all items.
    """
    rows, size = table.shape
    popularity = np.log1p(counts)
    design = np.stack([np.ones(rows), popularity - popularity.mean()], axis=1)
    gram = design.T @ design + 2 * np.eye(2)
    line = np.linalg.solve(gram, design.T @ table)
    residuals = table - (design @ line).astype(np.float32)
    scatter = (residuals.T @ residuals).astype(np.float64) + 2 * line.T @ line + np.eye(size)
    precision = wishart.rvs(size + rows, np.linalg.inv(scatter), random_state=rng)
    noise = rng.standard_normal((2, size)) @ np.linalg.inv(np.linalg.cholesky(precision))
    line += np.linalg.solve(np.linalg.cholesky(gram).T, noise)
    return (design @ line).astype(np.float32), precision


def blend(mean: Weights, new: Weights, share: float, counts: dict[str, np.ndarray]) -> Weights:
    """`(1 - share) * mean + share * new` as rating matrices, cut back to the factors of `mean`.

    The cut is an SVD that weighs each row by its ratings. It works on the two small Gram
    matrices, and never forms the rating matrix.
    """
    factors = mean[USER].shape[1] - 1
    joined, roots, inverses = {}, {}, {}
    for name in (USER, ITEM):
        parts = [(1 - share) ** 0.5 * mean[name][:, :-1], share**0.5 * new[name][:, :-1]]
        joined[name] = np.concatenate(parts, axis=1)
        weighted = (
            joined[name] * np.sqrt(counts[name] / counts[name].mean(), dtype=np.float32)[:, None]
        )
        values, vectors = np.linalg.eigh((weighted.T @ weighted).astype(np.float64))
        lengths = np.sqrt(np.maximum(values, 1e-6 * values[-1] + 1e-30))
        roots[name], inverses[name] = vectors * lengths, vectors / lengths
    left, singular, right = np.linalg.svd(roots[USER].T @ roots[ITEM])
    balance = (len(mean[USER]) / len(mean[ITEM])) ** 0.25  # so that all rows are alike in size
    rotations = {USER: left[:, :factors] * balance, ITEM: right[:factors].T / balance}
    blended = {}
    for name, rotation in rotations.items():
        rotated = joined[name] @ (inverses[name] @ rotation * np.sqrt(singular[:factors])).astype(
            np.float32
        )
        biases = (1 - share) * mean[name][:, -1:] + share * new[name][:, -1:]
        blended[name] = np.concatenate([rotated, biases], axis=1)
    return blended


@kernel
def draw_rows(
    rows: np.ndarray,
    rated: CompressedRows,
    fixed: np.ndarray,
    prior: np.ndarray,
    precision: float,
    centres: np.ndarray,
    drawn: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Bayesian linear regression of each row's ratings on the rows of `fixed`.

    `centres` goes from prior to posterior means, and `drawn` from standard normal numbers to
    samples. `squares` gets each sample's squared error.
    """
    size = fixed.shape[1]
    last = size - 1
    matrix, target, noise = np.empty((size, size)), np.empty(size), np.empty(size)
    gram, block = np.empty((size, size), np.float32), np.empty((4, size), np.float32)
    for row in rows:
        begin, end = rated.starts[row], rated.starts[row + 1]
        for a in range(size):
            target[a] = _dot(prior[a], centres[row], size)
        gram[:] = 0
        for first in range(begin, end, 4):  # four ratings a pass save most loads and stores
            for j in range(4):
                if first + j < end:
                    other_row = fixed[rated.others[first + j]]
                    value = precision * (rated.values[first + j] - other_row[last])
                    for a in range(size):
                        block[j, a] = other_row[a] if a < last else 1
                        target[a] += value * block[j, a]
                else:
                    block[j] = 0
            for a in range(size):
                w, x, y, z = block[0, a], block[1, a], block[2, a], block[3, a]
                for b in range(size):
                    gram[a, b] += (
                        w * block[0, b] + x * block[1, b] + y * block[2, b] + z * block[3, b]
                    )
        for a in range(size):  # Cholesky factor in the lower triangle, and the forward solve
            for b in range(a + 1):
                rest = prior[a, b] + precision * gram[a, b] - _dot(matrix[a], matrix[b], b)
                matrix[a, b] = np.sqrt(max(rest, 1e-9)) if a == b else rest / matrix[b, b]
            target[a] = (target[a] - _dot(matrix[a], target, a)) / matrix[a, a]
            noise[a] = drawn[row, a]
        for a in range(last, -1, -1):
            mean, offset = target[a] / matrix[a, a], noise[a] / matrix[a, a]
            centres[row, a], drawn[row, a] = mean, mean + offset
            for b in range(a):
                target[b] -= matrix[a, b] * mean
                noise[b] -= matrix[a, b] * offset
        for n in range(begin, end):
            other_row = fixed[rated.others[n]]
            guess = _dot(other_row, drawn[row], last)
            error = rated.values[n] - guess - other_row[last] - drawn[row, last]
            squares[row] += error * error


@kernel
def _dot(a: np.ndarray, b: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += a[k] * b[k]
    return total
