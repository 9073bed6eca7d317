"""What every solver is given: standardised ratings, penalties and starting tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.ratings.data.arrays import Ratings
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.weighting import Weighted
from ocrzoo.store.folder import Weights

BIAS_PENALTY = 3.0  # a bias is pulled towards zero as strongly as by this many ratings
_COUNT_POWER = 0.6  # a row's whole penalty grows with this power of its number of ratings
_START_SPREAD = 0.02


@dataclass(frozen=True)
class Problem:
    """Shuffled training ratings, standardised so that one set of defaults serves any scale."""

    ratings: Ratings
    mean: float
    scale: float

    @classmethod
    def of(cls, ratings: Ratings) -> Problem:
        mean = float(ratings.values.mean(dtype=np.float64))
        centred = ratings.values - np.float32(mean)
        scale = float(np.sqrt(np.mean(np.square(centred), dtype=np.float64))) or 1.0
        centred /= np.float32(scale)
        return cls(replace(ratings, values=centred, times=None), mean, scale)

    def default_penalty(self) -> float:
        """Proportional to the largest singular value that noise alone would give these ratings."""
        rows = [np.count_nonzero(counts) for counts in self.ratings.counts()]
        return round(0.3 * sum(float(np.sqrt(count / len(self.ratings))) for count in rows), 4)

    def penalties(self, strength: float) -> list[np.ndarray]:
        """What a rating adds to the loss for a row's squared factors and squared bias, (rows, 2).

        There is one array for the users, and one for the items. Rows with few ratings get more.
        """
        sides = []
        for counts in self.ratings.counts():
            share = np.maximum(counts, 1) ** (_COUNT_POWER - 1)
            share /= np.average(share, weights=counts)
            bias = BIAS_PENALTY / np.maximum(counts, 1)
            sides.append(np.stack([strength * share, bias], 1).astype(np.float32))
        return sides

    def start(self, factors: int, rng: np.random.Generator) -> Weights:
        """Small random factors, and the biases of the bias-only model."""
        tables = {}
        sides = zip((USER, ITEM), fit_biases(self.ratings), self.ratings.counts(), strict=True)
        for name, biases, counts in sides:
            table = tables[name] = rng.standard_normal((len(biases), factors + 1), np.float32)
            table *= np.where(counts > 0, _START_SPREAD, 0).astype(np.float32)[:, None]
            table[:, -1] = biases
        return tables

    def biases(self) -> list[np.ndarray]:
        """Those of the bias-only baseline, on the scale of the ratings."""
        return [side * np.float32(self.scale) for side in fit_biases(self.ratings)]


def fit_biases(ratings: Ratings) -> tuple[np.ndarray, np.ndarray]:
    """The bias-only model, `b + c`, of standardised ratings, by alternating ridge regression."""
    user_counts, item_counts = ratings.counts()
    users, items = np.zeros(len(user_counts)), np.zeros(len(item_counts))
    for _ in range(5):
        items = _residual_sums(ratings.items, ratings.users, ratings.values, users, len(items))
        items /= item_counts + BIAS_PENALTY
        users = _residual_sums(ratings.users, ratings.items, ratings.values, items, len(users))
        users /= user_counts + BIAS_PENALTY
    return users.astype(np.float32), items.astype(np.float32)


@kernel
def _residual_sums(
    rows: np.ndarray, others: np.ndarray, values: np.ndarray, offsets: np.ndarray, count: int
) -> np.ndarray:
    sums = np.zeros(count)
    for n in range(len(rows)):
        sums[rows[n]] += values[n] - offsets[others[n]]
    return sums


def with_constants(tables: Weights) -> Weights:
    """Every parameter of the block: the tables, and the masks that follow from their shape."""
    is_factor = np.ones((1, tables[USER].shape[1]), np.float32)
    is_factor[0, -1] = 0
    return {**tables, "factor_sum.mask": is_factor, "bias_of.mask": 1 - is_factor}


@dataclass(frozen=True)
class ImplicitProblem(Problem):
    """The pairs that occurred, each once, with their weights. The block's biases stay zero."""

    weighted: Weighted

    def start(self, factors: int, rng: np.random.Generator) -> Weights:
        return as_weights(start_factors(self.ratings, factors, rng))

    def biases(self) -> list[np.ndarray]:
        return [np.zeros(len(counts), np.float32) for counts in self.ratings.counts()]


def start_factors(pairs: Ratings, factors: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Small random factors of the users and of the items."""
    tables = [rng.random((len(side), factors), np.float32) for side in pairs.counts()]
    for table, counts in zip(tables, pairs.counts(), strict=True):
        table -= 0.5
        table *= (0.3 * factors**-0.5 * (counts > 0)).astype(np.float32)[:, None]
    return tables


def as_weights(factors: Sequence[np.ndarray]) -> Weights:
    """The block's tables, from the factors of the users and of the items."""
    return dict(
        zip((USER, ITEM), (np.pad(side, ((0, 0), (0, 1))) for side in factors), strict=True)
    )
