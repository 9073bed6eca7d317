"""A trained factorization in terms of row numbers: predicting for pairs, and recommending."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import SettingsError
from ocrzoo.inference.networks import exported_arrays
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, Ratings
from ocrzoo.ratings.serving.history import HISTORY, History
from ocrzoo.ratings.serving.top_k import best_columns, in_parts
from ocrzoo.ratings.spec import RatingSpec
from ocrzoo.ratings.weighting import RankingFactors, of_ratings
from ocrzoo.store.folder import DESCRIPTION, ModelFolder, Weights, as_damage
from ocrzoo.system.machine import default_threads
from ocrzoo.system.parallel import ordered_map

USER, ITEM = "user.weight", "item.weight"  # the tables: each row holds factors, and then a bias
RANKING = "ranking.npz"
_POPULARITY = 0.4  # having e times as many ratings is worth this many standard deviations of rating
_NEGLIGIBLE = 1e-4  # ranking factors that are all smaller say nothing about a user
_CACHED_NUMBERS = 1 << 16  # this many fit into a core's cache


class Selection(NamedTuple):
    """How the items to recommend are selected: the options of `Recommender.recommend`."""

    top: int = 10
    popularity: float | None = None
    barred: np.ndarray | None = None  # marks the items that are never recommended
    include_seen: bool = False
    bars_unknown: bool = False  # whether items that the model does not know are barred as well
    item_counts: np.ndarray | None = None  # in place of the model's own


# The items, padded with -1, then their scores and any predicted ratings. Each array has a row for
# each user, with the best item first.
TopK = tuple[np.ndarray, ...]


class Factorization:
    """A model of ratings, or of implicit feedback.

    The tables of the latter are its ranking factors, and its biases are zero. A model of ratings
    without ranking factors recommends by the predicted rating.

    Attributes:
        users: The ids of the users; `users.names[i]` is that of row i of `user_table`.
        items: The same for the items and `item_table`.
        mean: The mean of the training ratings. `scale` is their standard deviation.
        low: The lowest training rating. `high` is the highest.
        item_counts: The number of training ratings of each item.
        ranking: The ranking factors, if there are any.
        threads: How many threads compute recommendations.
    """

    def __init__(
        self,
        spec: RatingSpec,
        tables: Weights,
        history: History,
        ranking: RankingFactors | None = None,
        threads: int | None = None,
    ) -> None:
        self.spec, self.users, self.items = spec, Ids(spec.users), Ids(spec.items)
        self.is_rated = spec.data.feedback == "ratings"
        self.mean, self.scale = float(spec.arguments["mean"]), float(spec.arguments["scale"])
        self.low, self.high = map(float, spec.arguments.get("bounds", (-math.inf, math.inf)))
        self.user_table, self.item_table, self.history = tables[USER], tables[ITEM], history
        self._shape = len(self.users), len(self.items)
        if self._shape != (len(self.user_table), len(self.item_table)):
            raise ValueError("its ids do not match its tables")
        self.item_counts = np.bincount(history.items[history.trained], minlength=len(self.items))
        if spec.ranking and not self.is_rated:
            ranking = RankingFactors(tables[USER][:, :-1], tables[ITEM][:, :-1], *spec.ranking)
        if ranking and (len(ranking.users), len(ranking.items)) != self._shape:
            raise ValueError("its ids do not match its ranking factors")
        if ranking and spec.item_features:
            ranking = replace(ranking, fitted=spec.item_features.with_events)
        self.ranking, self.threads = ranking, threads or default_threads()

    @classmethod
    def load(cls, folder: ModelFolder, threads: int | None = None) -> Factorization:
        """The model in a folder or an export."""
        spec, ranking = folder.spec, None
        with as_damage(folder.path / DESCRIPTION):
            tables = exported_arrays(folder, (USER, ITEM)) if folder.export else folder.weights()
            if spec.ranking and spec.data.feedback == "ratings":
                with np.load(folder.file(RANKING)) as arrays:
                    ranking = RankingFactors(arrays["users"], arrays["items"], *spec.ranking)
            return cls(spec, tables, History.read(folder.file(HISTORY)), ranking, threads)

    def predict(
        self, user_rows: np.ndarray, item_rows: np.ndarray, user_table: np.ndarray | None = None
    ) -> np.ndarray:
        """Ratings for int32 row numbers, which may be UNKNOWN. `user_table` replaces its own."""
        user_table = self.user_table if user_table is None else user_table
        standard = scores(user_table, self.item_table, user_rows, item_rows)
        return np.clip(self.mean + self.scale * standard.astype(np.float64), self.low, self.high)

    @functools.cached_property
    def is_new(self) -> np.ndarray:
        """Marks the items that are known by their features alone."""
        return (self.item_counts == 0) & bool(self.spec.item_features)

    def trained_on(self, ratings: Ratings) -> csr_matrix:
        """Those of these ratings, in the model's rows, that it was trained on."""
        history = self.history
        trained = csr_matrix((history.trained, history.items, history.starts), self._shape)
        return trained.multiply(ratings.known().matrix())

    @functools.cached_property
    def seen(self) -> csr_matrix:
        """The items that each user has. An empty row at the end is that of UNKNOWN."""
        starts, items = np.append(self.history.starts, self.history.starts[-1]), self.history.items
        shape = len(self.users) + 1, len(self.items)
        return csr_matrix((np.ones(len(items), bool), items, starts), shape)

    def pairs(self) -> Ratings:
        """Each pair that the model knows, with its rating or summed value, and its last time."""
        history = self.history
        users = np.repeat(np.arange(len(self.users), dtype=np.int32), np.diff(history.starts))
        weights = np.asarray(history.weights, np.float32)
        return Ratings(self.users, self.items, users, history.items, weights, history.times)

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of the users and of the items whose products are the recommendations' scores."""
        if self.ranking:
            return self.ranking.users, self.ranking.items
        items = self.scale * self._item_vectors
        items[:, -1] += self.mean + self.scale * _POPULARITY * _rarity(self.item_counts)
        return _with_ones(self.user_table), items

    def top_k_in_parts(self, rows: np.ndarray, selection: Selection) -> Iterator[TopK]:
        """For any number of users, in bounded memory. The rows may be UNKNOWN."""
        parts = in_parts(rows, len(self.items))
        threads = min(self.threads, len(parts))
        return ordered_map(lambda own: self.top_k(own, self.seen[own], selection), parts, threads)

    def top_k(self, rows: np.ndarray, seen: csr_matrix, selection: Selection) -> TopK:
        """For these users, who have the items that their rows of `seen` mark."""
        known = (rows != UNKNOWN)[:, None]
        factors = self.ranking.users[rows] * known if self.ranking else None
        return self._top_k(self.user_table[rows] * known, factors, seen, selection)

    def top_k_with_basket(
        self, user: int, item_rows: np.ndarray, values: np.ndarray | None, selection: Selection
    ) -> TopK:
        """For a user, who may be UNKNOWN, and has just chosen these items.

        `values` are their ratings or, for implicit feedback, their quantities.
        """
        had, factors = self.seen[user].indices, None
        if self.ranking:
            weighed = self._weigh(self.ranking, user, len(item_rows), values)
            factors = self.ranking.fold_in(user, had, item_rows, *weighed)[None]
        table = self._fold_in(user, item_rows, values) if self.is_rated else np.zeros(0)
        owned = np.union1d(item_rows, had)
        seen = csr_matrix((np.ones(len(owned), bool), owned, [0, len(owned)]), (1, len(self.items)))
        return self._top_k(table, factors, seen, selection)

    def _top_k(
        self, table: np.ndarray, factors: np.ndarray | None, seen: csr_matrix, selection: Selection
    ) -> TopK:
        """`table` has the users' rows of `user_table`, and `factors` their ranking factors."""
        counts = self.item_counts if selection.item_counts is None else selection.item_counts
        weight = _POPULARITY if selection.popularity is None else selection.popularity
        if by_factors := factors is not None and selection.popularity is None:
            item_scores = factors @ self.factors()[1].T
            # A user whose factors say nothing gets the most popular items.
            item_scores[np.abs(factors).max(axis=1) < _NEGLIGIBLE] = counts / len(self.users)
        elif not self.is_rated:
            raise SettingsError("`popularity` applies only to a model of ratings")
        elif not math.isfinite(weight):
            raise SettingsError(f"`popularity` must be a number, not {weight}")
        else:  # the predicted rating, less a discount for an item with few ratings
            item_scores = _with_ones(table) @ self._item_vectors.T
            item_scores += weight * _rarity(counts)
        excluded = csr_matrix(seen.shape) if selection.include_seen else seen
        items = best_columns(item_scores, excluded, selection.top, selection.barred)
        best = np.take_along_axis(item_scores, items, axis=1).astype(np.float64)
        if not self.is_rated:
            return items, best
        users = np.repeat(np.arange(len(items)), items.shape[1])
        ratings = self.predict(users, items.ravel(), table).reshape(items.shape)
        return items, best if by_factors else self.mean + self.scale * best, ratings

    def _weigh(
        self, ranking: RankingFactors, user: int, count: int, values: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the targets of the items in a basket. Both are 1 for a typical event."""
        if self.is_rated:
            standard = np.zeros(count) if values is None else (values - self.mean) / self.scale
            return of_ratings(standard)
        weighting, weights = ranking.weighting, np.ones(count)
        if values is not None:
            weights = np.log2(1 + values / self._typical_value) ** weighting.count_power
        fades = user != UNKNOWN and self.history.times is not None and weighting.recency
        # Training let the newest pair count so many times as much as the mean one.
        newest = weighting.recency / -math.expm1(-weighting.recency) if fades else 1.0
        return weights * newest, np.full(count, newest)

    def _fold_in(self, user: int, item_rows: np.ndarray, values: np.ndarray | None) -> np.ndarray:
        """The posterior mean of the user's row, with the trained users as the prior."""
        if values is None:  # a user rather liked what they chose
            values = np.full(len(item_rows), min(self.high, self.mean + self.scale / 2))
        mean, covariance = self._user_prior
        noise = max(0.1, (self.spec.rmse or 0) / self.scale) ** 2

        def posterior(rows: np.ndarray, target: np.ndarray) -> np.ndarray:
            design = self._item_vectors[rows, :-1].astype(np.float64)
            matrix = covariance @ design.T @ design + noise * np.eye(len(mean))
            return np.asarray(np.linalg.solve(matrix, target))

        if user != UNKNOWN:  # the row and the earlier ratings make a narrower prior
            mean = self.user_table[user]
            covariance = posterior(self.seen[user].indices, noise * covariance)
        vectors = self._item_vectors[item_rows].astype(np.float64)
        residuals = (values - self.mean) / self.scale - vectors[:, -1] - vectors[:, :-1] @ mean
        shift = posterior(item_rows, covariance @ vectors[:, :-1].T @ residuals)
        return np.asarray((mean + shift)[None], np.float32)

    @functools.cached_property
    def _typical_value(self) -> float:
        return float(np.median(np.asarray(self.history.weights)))

    @functools.cached_property
    def _item_vectors(self) -> np.ndarray:
        """Rows of factors, 1 and bias, to multiply with a user's factors, bias and 1."""
        return np.insert(self.item_table, -1, 1, axis=1)

    @functools.cached_property
    def _user_prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of the users' rows, trusting those with many ratings more."""
        counts = np.diff(np.append(0, np.cumsum(self.history.trained))[self.history.starts])
        covariance = np.cov(self.user_table, rowvar=False, aweights=counts, bias=True)
        return self.user_table.mean(axis=0, dtype=np.float64), covariance


def _with_ones(user_table: np.ndarray) -> np.ndarray:
    return np.pad(user_table, ((0, 0), (0, 1)), constant_values=1)


def _rarity(counts: np.ndarray) -> np.ndarray:
    """It is 0 for the item with the most ratings, and below that for the others."""
    return np.asarray(np.log((1 + counts) / (1 + counts.max())), np.float32)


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
