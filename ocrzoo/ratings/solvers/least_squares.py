"""Alternating least squares for the loss of `weighting`, by conjugate gradients.

The method is that of Takács, Pilászy and Tikk (2011), with a preconditioner of its own.
Every row's equations hold the same Gram matrix of the other table. So both tables are first
rotated until that matrix is diagonal, which changes no score. A step of conjugate gradients then
costs only the row's own pairs, and the diagonal is so good a preconditioner that two steps suffice.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import float32, uint32

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.ratings.data.arrays import Ratings
from ocrzoo.ratings.weighting import Weighted
from ocrzoo.system.parallel import Threads

ITERATIONS = 8  # of a whole fit
_STEPS = 2
_PART = 512  # rows; the parts do not depend on the number of threads, and so no result does


class Rows(NamedTuple):
    """The pairs of each user, or of each item, as compressed rows."""

    starts: np.ndarray
    others: np.ndarray
    confidence: np.ndarray
    targets: np.ndarray
    penalties: np.ndarray


class PairOrder:
    """The pairs by user and by item. Several weightings can share it."""

    def __init__(self, pairs: Ratings) -> None:
        by_user = pairs.matrix(np.arange(len(pairs), dtype=np.int32))
        self._sides = by_user, by_user.tocsc()

    def rows(self, weighted: Weighted) -> list[Rows]:
        confidence, targets = weighted.confidence, weighted.targets
        return [
            Rows(side.indptr, side.indices, confidence[side.data], targets[side.data], penalties)
            for side, penalties in zip(self._sides, weighted.penalties, strict=True)
        ]


def iteration_cost(pairs: Ratings, factors: int) -> float:
    """About the seconds that an iteration takes on one core. Unlike a clock, it is repeatable."""
    rows = len(pairs.user_ids) + len(pairs.item_ids)
    return 1e-10 * (rows + 20 * factors) * factors**2 + len(pairs) * (1.8e-9 * factors + 8e-8)


def iterate(tables: list[np.ndarray], sides: list[Rows], threads: Threads) -> float:
    """Improve the users' table and then the items', in place. Gives the loss."""
    users, items = tables
    _improve(users, items, sides[0], threads)
    loss = _improve(items, users, sides[1], threads)
    return loss + float(np.einsum("nk,nk->n", users, users) @ sides[0].penalties)


def _improve(table: np.ndarray, fixed: np.ndarray, rows: Rows, threads: Threads) -> float:
    def in_parts(count: int, size: int, work: Callable[[slice], object]) -> list[Any]:
        return threads.each(
            work, [slice(at, min(at + size, count)) for at in range(0, count, size)]
        )

    def rotate(array: np.ndarray, part: slice) -> None:
        array[part] = array[part] @ rotation

    def solve(part: slice) -> float:
        rotate(table, part)
        return float(solve_rows(part.start, part.stop, rows, diagonal, fixed, table, _STEPS))

    size = max(4 * _PART, -(-len(fixed) // 16))
    grams = in_parts(len(fixed), size, lambda part: fixed[part].T @ fixed[part])
    diagonal, rotation = np.linalg.eigh(np.sum(grams, axis=0))
    diagonal = np.maximum(diagonal, 0)
    in_parts(len(fixed), _PART, partial(rotate, fixed))
    return float(np.sum(in_parts(len(table), _PART, solve)))


@kernel
def solve_rows(
    first: int,
    stop: int,
    rows: Rows,
    gram: np.ndarray,
    fixed: np.ndarray,
    table: np.ndarray,
    steps: int,
) -> float:
    """Move these rows of `table` towards their optimum, and give their part of the loss.

    `gram` is the diagonal of the Gram matrix of `fixed`, which has nothing else.
    """
    size, loss = fixed.shape[1], 0.0
    work = np.empty((5, size), np.float32)
    diagonal, inverse, residual, direction, product = work[0], work[1], work[2], work[3], work[4]
    for row in range(first, stop):
        factors, begin, end = table[row], rows.starts[row], rows.starts[row + 1]
        mean_weight = float32(1) + rows.confidence[begin:end].sum() / float32(len(fixed))
        penalty, length, cost = rows.penalties[row], float32(0), float32(0)
        for k in range(size):
            diagonal[k] = penalty + gram[k]
            inverse[k] = float32(1) / (penalty + mean_weight * gram[k])
            residual[k] = diagonal[k] * factors[k]
            cost += residual[k] * factors[k]
        loss += cost + _add_pairs(residual, factors, rows, begin, end, fixed, float32(1))
        for k in range(size):
            direction[k] = inverse[k] * residual[k]
            length += direction[k] * residual[k]
        for _ in range(steps):
            if length < 1e-20:
                break
            for k in range(size):
                product[k] = diagonal[k] * direction[k]
            _add_pairs(product, direction, rows, begin, end, fixed, float32(0))
            curvature, before, length = float32(0), length, float32(0)
            for k in range(size):
                curvature += product[k] * direction[k]
            step = before / curvature
            loss -= step * before
            for k in range(size):
                factors[k] -= step * direction[k]
                residual[k] -= step * product[k]
                length += inverse[k] * residual[k] * residual[k]
            kept = length / before
            for k in range(size):
                direction[k] = inverse[k] * residual[k] + kept * direction[k]
        for k in range(size):  # unused factors decay, and would become slow subnormal numbers
            factors[k] = factors[k] if abs(factors[k]) > float32(1e-12) else float32(0)
    return loss


@kernel
def _add_pairs(
    total: np.ndarray,
    vector: np.ndarray,
    rows: Rows,
    begin: int,
    end: int,
    fixed: np.ndarray,
    aim: float,
) -> float:
    """Add half the gradient at `vector` of what these pairs add to the loss, and give that loss.

    `aim` multiplies the targets. At 0, the gradient is the product with the equations' matrix.
    """
    size, loss, last = fixed.shape[1], float32(0), end - 1
    for n in range(begin, end, 4):  # four pairs a pass save most loads and stores
        ns = n, min(n + 1, last), min(n + 2, last), min(n + 3, last)
        i, j = uint32(rows.others[ns[0]]), uint32(rows.others[ns[1]])
        u, v = uint32(rows.others[ns[2]]), uint32(rows.others[ns[3]])
        a = b = c = d = float32(0)
        for k in range(size):
            a += fixed[i, k] * vector[k]
            b += fixed[j, k] * vector[k]
            c += fixed[u, k] * vector[k]
            d += fixed[v, k] * vector[k]
        a, loss = _slope(a, rows.confidence[ns[0]], aim * rows.targets[ns[0]], loss, True)
        b, loss = _slope(b, rows.confidence[ns[1]], aim * rows.targets[ns[1]], loss, n + 1 < end)
        c, loss = _slope(c, rows.confidence[ns[2]], aim * rows.targets[ns[2]], loss, n + 2 < end)
        d, loss = _slope(d, rows.confidence[ns[3]], aim * rows.targets[ns[3]], loss, n + 3 < end)
        for k in range(size):
            total[k] += a * fixed[i, k] + b * fixed[j, k] + c * fixed[u, k] + d * fixed[v, k]
    return float(loss)


@kernel
def _slope(
    score: float, confidence: float, target: float, loss: float, counts: bool
) -> tuple[float, float]:
    """Half the slope of one pair's loss by its score, and `loss` with that pair's added."""
    if not counts:
        return float32(0), loss
    error = score - target
    return confidence * error - target, loss + (confidence * error + error) * error - score * score
