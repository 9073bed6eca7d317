"""Making lists of items, by the ranking factors or by the predicted ratings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN
from ocrzoo.ratings.serving.factorization import POPULARITY, Factorization
from ocrzoo.ratings.serving.top_k import best_columns, in_parts
from ocrzoo.system.parallel import ordered_map

_NO_TASTE = 1e-4  # factors that are all smaller say nothing about a user


class Lists(NamedTuple):
    """The lists of some users. The arrays after `users` have a row for each, best item first."""

    users: np.ndarray
    items: np.ndarray  # padded with -1
    scores: np.ndarray
    ratings: np.ndarray | None  # None for implicit feedback


@dataclass(frozen=True)
class ListMaker:
    """The options of `Recommender.recommend`. `barred` marks the items that are never listed."""

    model: Factorization
    top: int = 10
    popularity: float | None = None
    barred: np.ndarray | None = None
    include_seen: bool = False
    item_counts: np.ndarray | None = None  # in place of the model's own

    def __post_init__(self) -> None:
        if self.popularity is not None and self.model.spec.feedback == "implicit":
            raise SettingsError("--popularity applies only to a model of ratings")

    @property
    def by_ratings(self) -> bool:
        return self.model.ranker is None or self.popularity is not None

    def for_users(self, rows: np.ndarray) -> Iterator[Lists]:
        """In parts of a bounded size. The rows may be UNKNOWN."""
        parts = in_parts(rows, len(self.model.items))
        return ordered_map(self.for_part, parts, min(self.model.threads, len(parts)))

    def for_part(self, rows: np.ndarray, seen: csr_matrix | None = None) -> Lists:
        model, known = self.model, (rows != UNKNOWN)[:, None]
        taste = None if self.by_ratings or not model.ranker else model.ranker.users[rows] * known
        seen = model.seen(rows) if seen is None else seen
        return self.for_factors(rows, model.user_table[rows] * known, taste, seen)

    def for_factors(
        self, rows: np.ndarray, table: np.ndarray, taste: np.ndarray | None, seen: csr_matrix
    ) -> Lists:
        """`table` has the users' rows of the block, and `taste` their ranking factors."""
        model, seen = self.model, csr_matrix(seen.shape) if self.include_seen else seen
        if taste is None or model.ranker is None:
            vectors = np.pad(table, ((0, 0), (0, 1)), constant_values=1)
            weight = POPULARITY if self.popularity is None else self.popularity
            best, standard = model.rank(
                vectors, seen, self.top, weight, self.item_counts, self.barred
            )
            scores = model.mean + model.scale * standard.astype(np.float64)
        else:
            scores = taste @ model.ranker.items.T
            counts = model.item_counts if self.item_counts is None else self.item_counts
            scores[np.abs(taste).max(axis=1) < _NO_TASTE] = counts / len(model.users)
            best = best_columns(scores, seen, self.top, self.barred)
            scores = np.take_along_axis(scores, best, axis=1)
        if model.spec.feedback == "implicit":
            return Lists(rows, best, scores, None)
        users = np.repeat(np.arange(len(rows)), best.shape[1])
        ratings = model.rate(users, best.ravel(), table).reshape(best.shape)
        return Lists(rows, best, scores, ratings)
