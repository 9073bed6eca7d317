"""A trained factorization in terms of row numbers: rating pairs and ranking items."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, Ratings
from ocrzoo.ratings.serving.ranker import Ranker
from ocrzoo.ratings.serving.top_k import best_columns, in_parts
from ocrzoo.ratings.spec import RatingSpec
from ocrzoo.store.folder import Weights, write_arrays
from ocrzoo.system.machine import default_threads

USER, ITEM = "user.weight", "item.weight"  # the tables: each row holds factors, and then a bias
HISTORY = "history.npz"
POPULARITY = 0.4  # having e times as many ratings is worth this many standard deviations of rating
_CACHED_NUMBERS = 1 << 16  # this many fit into a core's cache


class History(NamedTuple):
    """What a model keeps of its data: who rated what, and the bias-only baseline.

    It lists held-out ratings only so that their items are not recommended again.
    """

    starts: np.ndarray
    items: np.ndarray
    user_bias: np.ndarray
    item_bias: np.ndarray
    trained: np.ndarray  # for each entry of `items`: False if it was held out
    weights: np.ndarray | None = None  # for implicit feedback, the sum of each entry's values
    times: np.ndarray | None = None  # and its last time, if the events had any

    @classmethod
    def read(cls, path: Path) -> History:
        with np.load(path) as arrays:  # version 1 did not mark what was held out
            return cls(**{"trained": np.ones(len(arrays["items"]), bool), **arrays})

    def write(self, path: Path) -> None:
        write_arrays(path, {key: own for key, own in self._asdict().items() if own is not None})


class Factorization:
    """The part of a `Recommender` that training and evaluation also use.

    Attributes:
        users: The ids of the users; `users.names[i]` is that of row i of `user_table`.
        items: The same for the items and `item_table`.
        mean: The mean of the training ratings. `scale` is their standard deviation.
        low: The lowest training rating. `high` is the highest.
        item_counts: The number of training ratings of each item.
        ranker: The factors that lists are made from. Without them, ratings are ranked.
        threads: How many threads make lists.
    """

    def __init__(
        self,
        spec: RatingSpec,
        tables: Weights,
        history: History,
        ranker: Ranker | None = None,
        threads: int | None = None,
    ) -> None:
        self.spec, self.users, self.items = spec, Ids(spec.users), Ids(spec.items)
        self.mean, self.scale = float(spec.arguments["mean"]), float(spec.arguments["scale"])
        self.low, self.high = map(float, spec.arguments.get("bounds", (-math.inf, math.inf)))
        self.user_table, self.item_table, self.history = tables[USER], tables[ITEM], history
        if (len(self.users), len(self.items)) != (len(self.user_table), len(self.item_table)):
            raise ValueError("its ids do not match its tables")
        self.item_counts = np.bincount(history.items[history.trained], minlength=len(self.items))
        if spec.feedback == "implicit" and spec.ranking:
            ranker = Ranker(self.user_table[:, :-1], self.item_table[:, :-1], *spec.ranking)
        if ranker and (len(ranker.users), len(ranker.items)) != (len(self.users), len(self.items)):
            raise ValueError("its ids do not match its ranking factors")
        self.ranker, self.threads = ranker, threads or default_threads()

    def pairs(self) -> Ratings:
        """All that a model of implicit feedback knows: each pair with its weight and its time."""
        history = self.history
        users = np.repeat(np.arange(len(self.users), dtype=np.int32), np.diff(history.starts))
        weights = np.asarray(history.weights, np.float32)
        return Ratings(self.users, self.items, users, history.items, weights, history.times)

    def rate(
        self, user_rows: np.ndarray, item_rows: np.ndarray, user_table: np.ndarray | None = None
    ) -> np.ndarray:
        """Ratings for int32 row numbers, which may be UNKNOWN. `user_table` replaces its own."""
        user_table = self.user_table if user_table is None else user_table
        standard = scores(user_table, self.item_table, user_rows, item_rows)
        return np.clip(self.mean + self.scale * standard.astype(np.float64), self.low, self.high)

    def seen(self, user_rows: np.ndarray) -> csr_matrix:
        """What these users have rated: one row each, empty for an unknown user."""
        return self._seen[user_rows]

    def trained_on(self, ratings: Ratings) -> csr_matrix:
        """Those of these ratings, in the model's rows, that it was trained on."""
        history, shape = self.history, (len(self.users), len(self.items))
        trained = csr_matrix((history.trained, history.items, history.starts), shape)
        known = ratings[(ratings.users != UNKNOWN) & (ratings.items != UNKNOWN)]
        return trained.multiply(known.matrix())

    def user_vectors(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """These rows in parts small enough to score at once, each with vectors for `rank`."""
        for part in in_parts(rows, len(self.items)):
            factors = self.user_table[part] * (part != UNKNOWN)[:, None]
            yield part, np.pad(factors, ((0, 0), (0, 1)), constant_values=1)

    def rank(
        self,
        vectors: np.ndarray,
        seen: csr_matrix,
        top: int,
        popularity: float,
        item_counts: np.ndarray | None = None,
        barred: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best item rows for each vector, padded with -1, and their standardised scores.

        `item_counts` stands in for the model's own numbers of ratings, and `barred` marks the
        items that no list may hold.
        """
        if not math.isfinite(popularity):
            raise SettingsError(f"--popularity must be a number, not {popularity}")
        ranked = vectors @ self._item_vectors.T
        ranked += popularity * (self._rarity if item_counts is None else _rarity(item_counts))
        best = best_columns(ranked, seen, top, barred)
        return best, np.take_along_axis(ranked, best, axis=1)

    @functools.cached_property
    def _seen(self) -> csr_matrix:
        """It has one more row than there are users: an empty one, for UNKNOWN."""
        starts, items = np.append(self.history.starts, self.history.starts[-1]), self.history.items
        shape = len(self.users) + 1, len(self.items)
        return csr_matrix((np.ones(len(items), bool), items, starts), shape)

    @functools.cached_property
    def _item_vectors(self) -> np.ndarray:
        """Rows of factors, 1 and bias, to meet a user's factors, bias and 1."""
        return np.insert(self.item_table, -1, 1, axis=1)

    @functools.cached_property
    def _rarity(self) -> np.ndarray:
        return _rarity(self.item_counts)


def _rarity(counts: np.ndarray) -> np.ndarray:
    """Zero for the most rated item, and below zero for the others."""
    return np.log((1 + counts) / (1 + counts.max())).astype(np.float32)


def scores(
    user_table: np.ndarray, item_table: np.ndarray, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """`p . q + b + c` for each pair. A row that is UNKNOWN counts as zeros."""
    out = np.empty(len(users), np.float32)
    size = max(1, _CACHED_NUMBERS // user_table.shape[1])
    for start in range(0, len(users), size):
        part = slice(start, start + size)
        p, q = user_table[users[part]], item_table[items[part]]
        p[users[part] == UNKNOWN], q[items[part] == UNKNOWN] = 0, 0
        out[part] = np.einsum("nk,nk->n", p[:, :-1], q[:, :-1]) + p[:, -1] + q[:, -1]
    return out
