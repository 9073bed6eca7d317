"""Using a trained factorization, in the ids of the file that it was trained on."""

from __future__ import annotations

import functools
import logging
import math
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, id_text
from ocrzoo.ratings.data.items import mark_items, read_titles
from ocrzoo.ratings.serving.factorization import HISTORY, ITEM, USER, Factorization, History
from ocrzoo.ratings.serving.lists import ListMaker, Lists
from ocrzoo.ratings.serving.ranker import RANKING, Ranker
from ocrzoo.ratings.serving.top_k import best_columns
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
    rating: float | None = None  # the predicted rating; None for implicit feedback


class Recommendations(NamedTuple):
    """The list for one user, best item first. `user` is None for a new user.

    Where `known` is False, the list is not personal: it holds the most popular items.
    """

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
        folder: The folder that these came from, with any ranking factors.
    """

    def __init__(
        self,
        description: Mapping[str, Any],
        tables: Weights,
        history: History,
        folder: ModelFolder | None = None,
    ) -> None:
        spec, ranker = folder.spec if folder else RatingSpec.from_json(description), None
        if folder and spec.ranking and spec.feedback == "ratings":
            with np.load(folder.file(RANKING)) as arrays:
                ranker = Ranker(arrays["users"], arrays["items"], *spec.ranking)
        super().__init__(spec, tables, history, ranker)
        self.folder = folder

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

        For implicit feedback it is the pair's score: the higher, the likelier the user's choice.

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
        self,
        users: Iterable[Any],
        top: int = 10,
        popularity: float | None = None,
        **candidates: Any,
    ) -> list[Recommendations]:
        """For each user, list the best items that the user does not have yet.

        Args:
            users: The ids of the users. An unknown one gets the most popular items.
            top: The length of each list.
            popularity: If given, items are ranked by their predicted rating, less a discount of
                this weight for having few ratings. A model without ranking factors uses 0.4.
            **candidates: `only` and `exclude`, each some item ids or the path of a file with them,
                and `include_seen`.

        Raises:
            SettingsError: `top` is below 1, or `popularity` is not a finite number.
            DataError: `only` is empty, or the model knows hardly any of `only` or `exclude`.
        """
        return list(self.recommend_each(users, top=top, popularity=popularity, **candidates))

    def recommend_each(self, users: Iterable[Any], **options: Any) -> Iterator[Recommendations]:
        """As `recommend`, but one list after the other, in bounded memory."""
        users = _id_list(users)
        rows = self.users.rows(users)
        lists = self.list_maker(**options).for_users(rows)
        found = (own for part in lists for own in self._suggestions(part))
        return map(Recommendations, users, (rows != UNKNOWN).tolist(), found)

    def recommend_for(
        self,
        ratings: Mapping[Any, float] | Iterable[Any],
        top: int = 10,
        popularity: float | None = None,
        **candidates: Any,
    ) -> Recommendations:
        """List the best items for a new user. The result's `known` says if any item was known.

        Args:
            ratings: The items that the user chose or, for a model of ratings, a mapping from items
                to the user's ratings.
            top: The length of the list.
            popularity: As in `recommend`.
            **candidates: As in `recommend`.

        Raises:
            DataError: A rating is far outside the scale of the training ratings.
            SettingsError: Ratings are given to a model of implicit feedback.
        """
        maker, is_rated = (
            self.list_maker(top, popularity, **candidates),
            isinstance(ratings, Mapping),
        )
        if is_rated and self.spec.feedback == "implicit":
            raise SettingsError(
                "this model knows no ratings: give the user's items, with --history"
            )
        rated: Any = ratings
        if not is_rated:  # what a user chose, they rather liked
            rated = dict.fromkeys(_id_list(ratings), min(self.high, self.mean + self.scale / 2))
        values = _checked_values(rated := dict(rated), self.low, self.high)
        rows = self.items.rows(rated)
        if unknown := [item for item, row in zip(rated, rows, strict=True) if row == UNKNOWN]:
            log.warning("These items are unknown, and are not used: %s", reprlib.repr(unknown))
        rows, standard = rows[rows != UNKNOWN], (values[rows != UNKNOWN] - self.mean) / self.scale
        taste = None
        if self.ranker and not maker.by_ratings:
            taste = self.ranker.new_user(rows, standard if is_rated else None)[None]
        seen = csr_matrix((np.ones(len(rows), bool), rows, [0, len(rows)]), (1, len(self.items)))
        lists = maker.for_factors(np.array([UNKNOWN]), self._new_row(rows, standard), taste, seen)
        return Recommendations(None, len(rows) > 0, self._suggestions(lists)[0])

    def write_lists(
        self,
        path: str | os.PathLike[str],
        users: Iterable[Any] | None = None,
        names: Any = None,
        **options: Any,
    ) -> int:
        """Write the lists of all users, or of some, in bounded memory. Gives the number of rows.

        Args:
            path: A `.csv` or `.parquet` file, with a row for each item of each list.
            users: The ids of the users; by default all that the model knows.
            names: The items' titles, as a mapping from their ids or as a table or its path.
            **options: The further arguments of `recommend`.

        Raises:
            SettingsError: The suffix is neither of the two, or the file is not one of such lists,
                or it is also given as an input.
            StoreError: Another run is writing the file.
            DataError: All lists are empty, and they would replace earlier ones.
        """
        from ocrzoo.ratings.serving.list_files import write_lists

        users = self.users.names if users is None else _id_list(users)
        titles = None if names is None else read_titles(names, self.items)
        inputs = [one for one in (names, *options.values()) if isinstance(one, str | os.PathLike)]
        return write_lists(Path(path), self.list_maker(**options), users, titles, inputs)

    def list_maker(
        self,
        top: int = 10,
        popularity: float | None = None,
        only: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
    ) -> ListMaker:
        """What makes the lists of `recommend`, in terms of row numbers."""
        barred = None
        if only is not None or exclude is not None:
            barred = mark_items(exclude, self.items, "--exclude")
            if only is not None:
                if not (allowed := mark_items(only, self.items, "--only")).any():
                    raise DataError("--only holds no items")
                barred |= ~allowed
        return ListMaker(self, top, popularity, barred, include_seen)

    def similar_items(
        self, items: Iterable[Any], top: int = 10, only: Any = None, exclude: Any = None
    ) -> list[Neighbours]:
        """For each item, list the `top` items whose factors have the highest cosine similarity.

        Items that few users have are discounted. `only`, `exclude` and the errors are as in
        `recommend`.
        """
        names, found = _id_list(items), []
        barred, half = self.list_maker(only=only, exclude=exclude).barred, _SIMILAR_TRUST
        if self.ranker:
            half = min(half, int(np.median(self.item_counts)))
        trust = (self.item_counts / (self.item_counts + max(1, half))).astype(np.float32)
        for name, row in zip(names, self.items.rows(names), strict=True):
            nearest = []
            if row != UNKNOWN:
                likeness = (self._directions @ self._directions[row] * trust)[None]
                itself = csr_matrix(([True], [row], [0, 1]), likeness.shape)
                best = best_columns(likeness, itself, top, barred)[0]
                nearest = [
                    Suggestion(self.items.names[i], float(likeness[0, i])) for i in best if i >= 0
                ]
            found.append(Neighbours(name, bool(row != UNKNOWN), nearest))
        return found

    def evaluate(self, data: Any = None, **options: Any) -> dict[str, Any]:
        """Score the model beside its baselines.

        Args:
            data: A file or a DataFrame of ratings or events; by default the held-out ones.
            **options: The flags of `ocrzoo evaluate`, as in `top=20` or `liked=4`.

        Returns:
            What `ocrzoo evaluate --json` prints: `rmse`, `ndcg`, `coverage`, `baselines` and more.

        Raises:
            DataError: The table cannot be read, or the model knows hardly any of its ids.
            SettingsError: There is no `data`, and the run's own ratings are gone or have changed.
        """
        from ocrzoo.ratings.serving.evaluation import evaluate

        return evaluate(self, self.folder, data, **options)

    def knows(self, user: Any, item: Any) -> bool:
        """Whether the model has this user or this item."""
        return UNKNOWN not in self.users.rows([user]) or UNKNOWN not in self.items.rows([item])

    def _suggestions(self, lists: Lists) -> list[list[Suggestion]]:
        names, columns = self.items.names, (own.tolist() for own in lists[1:] if own is not None)
        return [
            [Suggestion(names[i], *rest) for i, *rest in zip(*row, strict=True) if i >= 0]
            for row in zip(*columns, strict=True)
        ]

    def _new_row(self, rows: np.ndarray, standard: np.ndarray) -> np.ndarray:
        """A new user's row of the block: its posterior mean, with the trained users as prior."""
        if self.spec.rmse is None:  # implicit feedback has no ratings to predict
            return np.zeros_like(self.user_table[:1])
        centre, spread = self._user_prior
        design = self._item_vectors[rows, :-1].astype(np.float64)
        surprise = standard - self.item_table[rows, -1] - design @ centre
        pull, noise = spread @ design.T, max(0.1, self.spec.rmse / self.scale) ** 2
        shift = np.linalg.solve(pull @ design + noise * np.eye(len(centre)), pull @ surprise)
        return np.asarray((centre + shift)[None], np.float32)

    @functools.cached_property
    def _directions(self) -> np.ndarray:
        if self.ranker:
            factors = self.ranker.items
        else:  # around the mean, or all popular items would look alike
            factors = self.item_table[:, :-1] - np.average(
                self.item_table[:, :-1], 0, self.item_counts
            )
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
