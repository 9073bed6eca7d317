"""What every solver is given, and the tables that it fills."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from ocrzoo.kernels import kernel
from ocrzoo.ratings.table import Ratings
from ocrzoo.store.folder import Weights

USER, ITEM = "user.weight", "item.weight"  # rows of factors, each with its bias last
BIAS_PENALTY = 3.0  # a bias counts as this many ratings of zero
_COUNT_POWER = 0.6  # a row's whole penalty grows with this power of its number of ratings
_START_SPREAD = 0.02

T = TypeVar("T")


class Penalties(NamedTuple):
    """What one rating adds to the loss for each row's squared factors, and squared bias."""

    factors: np.ndarray
    bias: np.ndarray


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
        standard = Ratings(
            ratings.user_ids, ratings.item_ids, ratings.users, ratings.items, centred
        )
        return cls(standard, mean, scale)

    def default_penalty(self) -> float:
        """In step with the largest singular value that noise alone would give these ratings."""
        rows = [np.count_nonzero(counts) for counts in self.ratings.counts()]
        return round(0.3 * sum(float(np.sqrt(count / len(self.ratings))) for count in rows), 4)

    def penalties(self, strength: float) -> tuple[Penalties, Penalties]:
        """For users and for items. A rating weighs more on a row that has few."""
        sides = []
        for counts in self.ratings.counts():
            share = np.maximum(counts, 1) ** (_COUNT_POWER - 1)
            share /= np.average(share, weights=counts)
            bias = BIAS_PENALTY / np.maximum(counts, 1)
            sides.append(Penalties((strength * share).astype(np.float32), bias.astype(np.float32)))
        return sides[0], sides[1]

    def start(self, rank: int, rng: np.random.Generator) -> Weights:
        """Small random factors, and the biases of the bias-only model."""
        tables = {}
        sides = zip((USER, ITEM), fit_biases(self.ratings, 0.0), self.ratings.counts(), strict=True)
        for name, biases, counts in sides:
            table = tables[name] = rng.standard_normal((len(biases), rank + 1), np.float32)
            table *= np.where(counts > 0, _START_SPREAD, 0).astype(np.float32)[:, None]
            table[:, -1] = biases
        return tables


def fit_biases(ratings: Ratings, mean: float) -> tuple[np.ndarray, np.ndarray]:
    """The bias-only model, `mean + b + c`, by alternating ridge regression."""
    user_counts, item_counts = ratings.counts()
    users, items = np.zeros(len(user_counts)), np.zeros(len(item_counts))
    for _ in range(5):
        items = _residual_sums(
            ratings.items, ratings.users, ratings.values, users + mean, len(items)
        )
        items /= item_counts + BIAS_PENALTY
        users = _residual_sums(
            ratings.users, ratings.items, ratings.values, items + mean, len(users)
        )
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


@kernel
def scores(
    user_table: np.ndarray, item_table: np.ndarray, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """`p . q + b + c` for each pair. An unknown row, below zero, adds nothing."""
    out = np.zeros(len(users), np.float32)
    rank = user_table.shape[1] - 1
    for n in range(len(users)):
        total = np.float32(0)
        if users[n] >= 0 and items[n] >= 0:
            p, q = user_table[users[n]], item_table[items[n]]
            for k in range(rank):
                total += p[k] * q[k]
        if users[n] >= 0:
            total += user_table[users[n], rank]
        if items[n] >= 0:
            total += item_table[items[n], rank]
        out[n] = total
    return out


class Threads:
    """Runs the parts of a kernel side by side; the kernels release the GIL."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(1, count - 1), thread_name_prefix="ocrzoo-solver")

    def map(self, part: Callable[[int], T]) -> list[T]:
        others = [self._pool.submit(part, number) for number in range(1, self.count)]
        return [part(0), *(other.result() for other in others)]

    def sum(self, part: Callable[[int], float]) -> float:
        return sum(self.map(part))
