"""Using a trained factorization, in the ids of the file that it was trained on."""

from __future__ import annotations

import functools
import logging
import math
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import UNKNOWN, id_text
from ocrzoo.ratings.factorization import HISTORY, ITEM, POPULARITY, USER, Factorization, History
from ocrzoo.ratings.ranking import best_columns
from ocrzoo.ratings.spec import RatingSpec
from ocrzoo.store.exported import exported_arrays
from ocrzoo.store.folder import DESCRIPTION, ModelFolder, Weights, as_damage

log = logging.getLogger(__name__)

_SIMILAR_TRUST = 20  # the similarity of an item with this many ratings counts half


class Prediction(NamedTuple):
    """The predicted rating of one pair."""

    user: str
    item: str
    rating: float
    known: bool  # False: the user or the item is new, and the rating comes from the biases


class Suggestion(NamedTuple):
    """One item of a list."""

    item: str
    score: float  # what the list is sorted by
    rating: float | None = None  # the predicted rating


class Recommendations(NamedTuple):
    """The list for one user, best item first. `user` is None for a new user's ratings."""

    user: str | None
    known: bool
    items: list[Suggestion]


class Neighbours(NamedTuple):
    """The items that are most similar to one item. The list is empty if that is unknown."""

    item: str
    known: bool
    items: list[Suggestion]


class Recommender(Factorization):
    """Predicts ratings and recommends items, by the ids of the file that it was trained on.

    Get one from `ocrzoo.load`. Ids may be given as text or as numbers, and come back as text.
    Several threads may share it.

    Args:
        description: The content of `model.json`.
        tables: The weights of the `mf` block.
        history: Who rated what.
        folder: The folder that these came from.
    """

    def __init__(
        self,
        description: Mapping[str, Any],
        tables: Weights,
        history: History,
        folder: ModelFolder | None = None,
    ) -> None:
        super().__init__(
            folder.spec if folder else RatingSpec.from_json(description), tables, history
        )
        self.folder, self._noise = folder, max(0.1, self.spec.rmse / self.scale) ** 2

    @classmethod
    def load(cls, folder: ModelFolder, ctx: Any = None) -> Recommender:
        """The recommender of an open model folder or export. It always runs on the CPU."""
        if ctx is not None:
            log.warning("The device %s is not used: an mf model answers on the CPU", ctx)
        with as_damage(folder.path / DESCRIPTION):
            tables = exported_arrays(folder, (USER, ITEM)) if folder.export else folder.weights()
            return cls(folder.description, tables, History.read(folder.file(HISTORY)), folder)

    def __repr__(self) -> str:
        return f"Recommender({len(self.users):,} users, {len(self.items):,} items)"

    def predict(self, users: Iterable[Any], items: Iterable[Any]) -> list[Prediction]:
        """Predict the rating of each pair of a user and an item.

        Args:
            users: The ids of the users. A single one is paired with every item.
            items: The ids of the items. A single one is paired with every user.

        Raises:
            DataError: The two lists have different lengths.
        """
        users, items = _id_list(users), _id_list(items)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise DataError(f"{len(users)} users cannot be paired with {len(items)} items")
        users = users * len(items) if len(users) == 1 else users
        items = items * len(users) if len(items) == 1 else items
        user_rows, item_rows = self.users.rows(users), self.items.rows(items)
        known = (user_rows != UNKNOWN) & (item_rows != UNKNOWN)
        ratings = self.rate(user_rows, item_rows)
        return list(map(Prediction, users, items, ratings.tolist(), known.tolist()))

    def recommend(
        self, users: Iterable[Any], top: int = 10, popularity: float = POPULARITY
    ) -> list[Recommendations]:
        """For each user, list the best items that the user has not rated.

        Args:
            users: The ids of the users. An unknown one gets the items with the highest biases.
            top: The length of each list.
            popularity: Items are ranked by their predicted rating, less a discount of this weight
                for having few ratings. At 0, obscure items come first.

        Raises:
            SettingsError: `top` is below 1, or `popularity` is not a finite number.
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
        """List the best items for a new user. The result's `known` says if any item was known.

        Args:
            ratings: The user's rating of each of some items.
            top: The length of the list.
            popularity: As in `recommend`.

        Raises:
            DataError: A rating is far outside the scale of the training ratings.
        """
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
        """For each item, list the `top` items whose factors have the highest cosine similarity.

        Items with few ratings are discounted. Raises SettingsError if `top` is below 1.
        """
        names, found = _id_list(items), []
        trust = (self.item_counts / (self.item_counts + _SIMILAR_TRUST)).astype(np.float32)
        for name, row in zip(names, self.items.rows(names), strict=True):
            nearest = []
            if row != UNKNOWN:
                likeness = (self._directions @ self._directions[row] * trust)[None]
                itself = csr_matrix(([True], [row], [0, 1]), likeness.shape)
                best = best_columns(likeness, itself, top)[0]
                nearest = [
                    Suggestion(self.items.names[i], float(likeness[0, i])) for i in best if i >= 0
                ]
            found.append(Neighbours(name, bool(row != UNKNOWN), nearest))
        return found

    def evaluate(self, data: Any = None, **options: Any) -> dict[str, Any]:
        """Score the model beside its baselines.

        Args:
            data: A file or a DataFrame of ratings; by default those that the run held out.
            **options: The flags of `ocrzoo evaluate`, as in `top=20` or `liked=4`.

        Returns:
            What `ocrzoo evaluate --json` prints: `rmse`, `mae`, `ndcg`, `baselines` and more.

        Raises:
            DataError: The table cannot be read.
            SettingsError: There is no `data`, and the run's own ratings are gone or have changed.
        """
        from ocrzoo.ratings.evaluation import evaluate

        return evaluate(self, self.folder, data, **options)

    def knows(self, user: Any, item: Any) -> bool:
        """Whether the model has this user or this item."""
        return UNKNOWN not in self.users.rows([user]) or UNKNOWN not in self.items.rows([item])

    def _suggest(
        self, vectors: np.ndarray, seen: csr_matrix, top: int, popularity: float
    ) -> list[list[Suggestion]]:
        best, standard = self.rank(vectors, seen, top, popularity)
        ranks = self.mean + self.scale * standard.astype(np.float64)
        ratings = np.clip(ranks - self.scale * popularity * self._rarity[best], self.low, self.high)
        names = self.items.names
        return [
            [Suggestion(names[i], *rest) for i, *rest in zip(*row, strict=True) if i >= 0]
            for row in zip(best.tolist(), ranks.tolist(), ratings.tolist(), strict=True)
        ]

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


def _id_list(ids: Any) -> list[str]:
    return [id_text(one) for one in ([ids] if np.isscalar(ids) else ids)]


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
