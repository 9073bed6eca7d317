"""Using a trained factorization, in the ids of the file that it was trained on."""

from __future__ import annotations

import functools
import logging
import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.problem import ITEM, USER, fit_biases, scores
from ocrzoo.ratings.ranking import best_columns
from ocrzoo.ratings.table import UNKNOWN, Ids, Ratings, id_text
from ocrzoo.store.exported import exported_arrays
from ocrzoo.store.folder import ModelFolder, Weights, write_arrays

log = logging.getLogger(__name__)

HISTORY = "history.npz"
POPULARITY = 0.4  # standard deviations of rating that e times as many ratings are worth
_SIMILAR_TRUST = 20  # ratings at which an item's direction counts half
_CHUNK_SCORES = 1 << 22


class Prediction(NamedTuple):
    user: str
    item: str
    rating: float
    known: bool  # False: the user or the item is new, and the rating comes from the biases


class Suggestion(NamedTuple):
    item: str
    score: float  # what the list is sorted by
    rating: float | None = None  # the predicted rating


class Recommendations(NamedTuple):
    user: str | None
    known: bool
    items: list[Suggestion]


class Neighbours(NamedTuple):
    item: str
    known: bool
    items: list[Suggestion]


class History(NamedTuple):
    """What a model keeps of its data: who rated what, and the bias-only baseline.

    Held-out ratings are in it so that their items are not recommended again. They count nowhere.
    """

    starts: np.ndarray
    items: np.ndarray
    user_bias: np.ndarray
    item_bias: np.ndarray
    trained: np.ndarray  # for each entry of `items`: False if it was held out

    @classmethod
    def of(cls, seen: Ratings, trained: Ratings, scale: float) -> History:
        """`trained` holds the first of the ratings of `seen`, with standardised values."""
        matrix = seen.matrix(np.arange(len(seen)) < len(trained))
        biases = (bias * np.float32(scale) for bias in fit_biases(trained, 0.0))
        return cls(matrix.indptr, matrix.indices, next(biases), next(biases), matrix.data)

    @classmethod
    def read(cls, path: Path) -> History:
        with np.load(path) as arrays:  # version 1 did not mark what was held out
            return cls(**{"trained": np.ones(len(arrays["items"]), bool), **arrays})

    def write(self, path: Path) -> None:
        write_arrays(path, self._asdict())


class Recommender:
    """Get one from `ocrzoo.load`. Ids may be text or numbers. Several threads may share it."""

    def __init__(
        self,
        description: Mapping[str, Any],
        tables: Weights,
        history: History,
        folder: ModelFolder | None = None,
    ) -> None:
        arguments = description["arguments"]
        self.users, self.items = Ids(list(description["users"])), Ids(list(description["items"]))
        self.mean, self.scale = float(arguments["mean"]), float(arguments["scale"])
        self.low, self.high = map(float, arguments["bounds"])
        self._noise = max(0.1, float(description["rmse"]) / self.scale) ** 2
        self.user_table, self.item_table = tables[USER], tables[ITEM]
        self.history, self.folder = history, folder
        if (len(self.users), len(self.items)) != (len(self.user_table), len(self.item_table)):
            raise ValueError("its ids do not match its tables")
        self.item_counts = np.bincount(history.items[history.trained], minlength=len(self.items))

    @classmethod
    def load(cls, folder: ModelFolder, ctx: Any = None) -> Recommender:
        if ctx is not None:
            log.warning("The device %s is not used: an mf model answers on the CPU", ctx)
        with folder.reading() as description:
            tables = exported_arrays(folder) if folder.export else folder.weights()
            return cls(description, tables, History.read(folder.file(HISTORY)), folder)

    def __repr__(self) -> str:
        return f"Recommender({len(self.users):,} users, {len(self.items):,} items)"

    def predict(self, users: Iterable[Any], items: Iterable[Any]) -> list[Prediction]:
        """The rating of each pair. One user, or one item, is paired with all of the others."""
        users, items = _id_list(users), _id_list(items)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise DataError(f"{len(users)} users cannot be paired with {len(items)} items")
        users, items = (
            users * (len(items) if len(users) == 1 else 1),
            items * (len(users) if len(items) == 1 else 1),
        )
        user_rows, item_rows = self.users.rows(users), self.items.rows(items)
        known = (user_rows != UNKNOWN) & (item_rows != UNKNOWN)
        ratings = self.rate(user_rows, item_rows)
        return list(map(Prediction, users, items, ratings.tolist(), known.tolist()))

    def recommend(
        self, users: Iterable[Any], top: int = 10, popularity: float = POPULARITY
    ) -> list[Recommendations]:
        """Each user's best unseen items. An unknown user gets the best by the items' biases.

        Items are ranked by their predicted rating, less a discount for having few ratings.
        With `popularity=0` there is no discount, and obscure items lead.
        """
        users = _id_list(users)
        rows = self.users.rows(users)
        found: list[list[Suggestion]] = []
        for part, vectors in self.user_vectors(rows):
            found += self._suggest(vectors, self.seen(part), top, popularity)
        return list(map(Recommendations, users, (rows != UNKNOWN).tolist(), found))

    def recommend_for(
        self, ratings: Mapping[Any, float], top: int = 10, popularity: float = POPULARITY
    ) -> Recommendations:
        """The best items for a new user who gave these ratings. `known`: any item was known."""
        rows, values = self.items.rows(ratings), _checked_values(ratings, self.low, self.high)
        if unknown := [item for item, row in zip(ratings, rows, strict=True) if row == UNKNOWN]:
            log.warning("The ratings of unknown items are not used: %s", reprlib.repr(unknown))
        rows, values = rows[rows != UNKNOWN], values[rows != UNKNOWN]
        centre, spread = self._user_prior
        design = self._item_vectors[rows, :-1].astype(np.float64)
        surprise = (values - self.mean) / self.scale - self.item_table[rows, -1] - design @ centre
        # The posterior mean, with the trained users as the prior.
        pull = spread @ design.T
        vector = centre + np.linalg.solve(
            pull @ design + self._noise * np.eye(len(centre)), pull @ surprise
        )
        seen = csr_matrix((np.ones(len(rows), bool), rows, [0, len(rows)]), (1, len(self.items)))
        vectors = np.append(vector, 1).astype(np.float32)[None]
        return Recommendations(
            None, len(rows) > 0, self._suggest(vectors, seen, top, popularity)[0]
        )

    def similar_items(self, items: Iterable[Any], top: int = 10) -> list[Neighbours]:
        """The items whose factors point the same way; those with few ratings count for less."""
        names, found = _id_list(items), []
        trust = (self.item_counts / (self.item_counts + _SIMILAR_TRUST)).astype(np.float32)
        for name, row in zip(names, self.items.rows(names), strict=True):
            nearest = []
            if row != UNKNOWN:
                likeness = (self._directions @ self._directions[row] * trust)[None]
                itself = csr_matrix(([True], [row], [0, 1]), likeness.shape)
                best = best_columns(likeness, itself, _checked_top(top))[0]
                nearest = [
                    Suggestion(self.items.names[i], float(likeness[0, i])) for i in best if i >= 0
                ]
            found.append(Neighbours(name, bool(row != UNKNOWN), nearest))
        return found

    def evaluate(self, data: Any = None, **options: Any) -> dict[str, Any]:
        """Metrics on a file or DataFrame. `options` are the flags of `ocrzoo evaluate`."""
        from ocrzoo.ratings.evaluation import evaluate

        return evaluate(self, data, **options)

    def knows(self, user: Any, item: Any) -> bool:
        """Whether the model has this user or this item."""
        return UNKNOWN not in self.users.rows([user]) or UNKNOWN not in self.items.rows([item])

    def rate(self, user_rows: np.ndarray, item_rows: np.ndarray) -> np.ndarray:
        """Ratings for int32 row numbers, which may be UNKNOWN."""
        standard = scores(self.user_table, self.item_table, user_rows, item_rows)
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
        size = max(1, _CHUNK_SCORES // len(self.items))
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            factors = self.user_table[part] * (part != UNKNOWN)[:, None]
            yield part, np.pad(factors, ((0, 0), (0, 1)), constant_values=1)

    def rank(
        self,
        vectors: np.ndarray,
        seen: csr_matrix,
        top: int,
        popularity: float,
        item_counts: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best item rows for each vector, padded with -1, and their standardised scores.

        `item_counts` stands in for the model's own numbers of ratings.
        """
        if not math.isfinite(popularity):
            raise SettingsError(f"--popularity must be a number, not {popularity}")
        ranked = vectors @ self._item_vectors.T
        ranked += popularity * (self._rarity if item_counts is None else _rarity(item_counts))
        best = best_columns(ranked, seen, _checked_top(top))
        return best, np.take_along_axis(ranked, best, axis=1)

    def _suggest(
        self, vectors: np.ndarray, seen: csr_matrix, top: int, popularity: float
    ) -> list[list[Suggestion]]:
        best, standard = self.rank(vectors, seen, top, popularity)
        ranks = self.mean + self.scale * standard.astype(np.float64)
        ratings = np.clip(ranks - self.scale * popularity * self._rarity[best], self.low, self.high)
        return [
            [
                Suggestion(self.items.names[i], *rest)
                for i, *rest in zip(*row, strict=True)
                if i >= 0
            ]
            for row in zip(best.tolist(), ranks.tolist(), ratings.tolist(), strict=True)
        ]

    @functools.cached_property
    def _seen(self) -> csr_matrix:
        starts = np.append(
            self.history.starts, self.history.starts[-1]
        )  # the last row is UNKNOWN's
        entries = np.ones(len(self.history.items), bool)
        return csr_matrix(
            (entries, self.history.items, starts), (len(self.users) + 1, len(self.items))
        )

    @functools.cached_property
    def _item_vectors(self) -> np.ndarray:
        """Rows of factors, 1 and bias, to meet a user's factors, bias and 1."""
        return np.insert(self.item_table, -1, 1, axis=1)

    @functools.cached_property
    def _rarity(self) -> np.ndarray:
        return _rarity(self.item_counts)

    @functools.cached_property
    def _directions(self) -> np.ndarray:
        # Around the mean, or all popular items would look alike.
        factors = self.item_table[:, :-1] - np.average(self.item_table[:, :-1], 0, self.item_counts)
        lengths = np.linalg.norm(factors, axis=1, keepdims=True)
        return (factors / np.maximum(lengths, 1e-12)).astype(np.float32)

    @functools.cached_property
    def _user_prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of the users' rows, trusting those with many ratings more."""
        counts = np.diff(np.append(0, np.cumsum(self.history.trained))[self.history.starts])
        spread = np.cov(self.user_table, rowvar=False, aweights=counts, bias=True)
        return self.user_table.mean(axis=0, dtype=np.float64), spread


def _rarity(counts: np.ndarray) -> np.ndarray:
    """Zero for the most rated item, and below zero for the others."""
    return np.log((1 + counts) / (1 + counts.max())).astype(np.float32)


def _id_list(ids: Any) -> list[str]:
    return [id_text(one) for one in ([ids] if np.isscalar(ids) else ids)]


def _checked_top(top: int) -> int:
    if not isinstance(top, int | np.integer) or top < 1:
        raise SettingsError(f"--top must be a whole number from 1 up, not {top!r}")
    return int(top)


def _checked_values(ratings: Mapping[Any, float], low: float, high: float) -> np.ndarray:
    values = []
    for item, rating in ratings.items():
        try:
            values.append(float(rating))
        except (TypeError, ValueError):
            values.append(math.nan)
        if not low - (high - low) / 2 <= values[-1] <= high + (high - low) / 2:
            raise DataError(
                f"the rating {rating!r} of {item} is not on the scale of {low:g} to {high:g}"
            )
    return np.array(values)
