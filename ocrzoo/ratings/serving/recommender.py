"""Using a trained factorization, in the ids of the file that it was trained on."""

from __future__ import annotations

import functools
import itertools
import logging
import math
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.backend.types import Context
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.formats.tables.table import plain_name
from ocrzoo.inference.pickling import PickledModel, unpickle_model
from ocrzoo.io.frames import ResultList
from ocrzoo.ratings.data.arrays import UNKNOWN, id_list
from ocrzoo.ratings.data.columns import QUANTITIES, role_of
from ocrzoo.ratings.data.items import mark_items, read_titles
from ocrzoo.ratings.data.reading import TableReader
from ocrzoo.ratings.serving.evaluation import data_of_the_run, evaluate_table, measure
from ocrzoo.ratings.serving.factorization import Factorization, Selection, TopK
from ocrzoo.ratings.serving.results import (
    Neighbours,
    NewSuggestion,
    Prediction,
    Recommendations,
    Suggestion,
    list_columns,
    ranked_rows,
)
from ocrzoo.ratings.serving.top_k import best_columns
from ocrzoo.store.folder import ModelFolder

log = logging.getLogger(__name__)

_SELECTING = {"top", "popularity", "only", "exclude", "include_seen"}
_SHRINKAGE = 20  # the similarity of an item with this many ratings counts half


class Recommender:
    """Predicts ratings and recommends items, by the ids of the file that it was trained on.

    Get one from `ocrzoo.load`. Ids may be given as text or as numbers, and come back as text.
    Several threads may share it, and it can be pickled. Its lists of results have `to_frame()`.

    Attributes:
        users: The ids of the users that it knows, as a sequence. `users.rows(ids)` gives their
            places in it, and -1 for an unknown one.
        items: The same for the items, with any new ones of a catalogue.
    """

    def __init__(self, folder: ModelFolder, ctx: Context = None) -> None:
        if ctx is not None:
            log.warning("The device %s is not used: an mf model answers on the CPU", ctx)
        self.folder, self.factorization = folder, Factorization.load(folder)
        self.spec = self.factorization.spec
        self.users, self.items = self.factorization.users, self.factorization.items
        self._marks_new = bool(self.spec.item_features)
        self._columns = list_columns(self.factorization.is_rated, self._marks_new)
        self._rows = functools.partial(ranked_rows, marks_new=self._marks_new)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle_model, (PickledModel.of(self.folder),)

    @functools.cached_property
    def user_factors(self) -> np.ndarray:
        """A float32 row for each of `users`. `user_factors @ item_factors.T` are the scores."""
        return self.factorization.factors()[0].copy()

    @functools.cached_property
    def item_factors(self) -> np.ndarray:
        """A float32 row for each of `items`. Changing it does not change the model."""
        return self.factorization.factors()[1].copy()

    def __repr__(self) -> str:
        return f"Recommender({len(self.users):,} users, {len(self.items):,} items)"

    def predict(self, users: Iterable[Any], items: Iterable[Any]) -> ResultList[Prediction]:
        """Predict the rating of each pair of a user and an item.

        For implicit feedback it is the pair's score: the higher, the likelier the user's choice.

        Args:
            users: The ids of the users. A single one is paired with every item.
            items: The ids of the items. A single one is paired with every user.

        Raises:
            DataError: The two lists have different lengths.
        """
        users, items = id_list(users), id_list(items)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise DataError(f"{len(users)} users cannot be paired with {len(items)} items")
        users = users * len(items) if len(users) == 1 else users
        items = items * len(users) if len(items) == 1 else items
        user_rows, item_rows = self.users.rows(users), self.items.rows(items)
        known = (user_rows != UNKNOWN) & (item_rows != UNKNOWN)
        ratings = self.factorization.predict(user_rows, item_rows)
        pairs = map(Prediction, users, items, ratings.tolist(), known.tolist())
        return ResultList(pairs, Prediction._fields)

    def recommend(
        self,
        users: Iterable[Any],
        top: int = 10,
        popularity: float | None = None,
        history: Mapping[Any, float] | Iterable[Any] | None = None,
        **candidates: Any,
    ) -> ResultList[Recommendations]:
        """For each user, give the best items that the user does not have yet.

        Args:
            users: The ids of the users. An unknown one gets the most popular items.
            top: The number of items for each user.
            popularity: If given, items are ranked by their predicted rating, less a discount of
                this weight for having few ratings. A model that was trained with
                `ranking=False` always ranks so, by default with 0.4.
            history: For a single user, what they have chosen since the model was trained, such as
                their basket. It is given as for `recommend_for`.
            **candidates: `only` and `exclude`, each some item ids or the path of a file with them,
                and `include_seen`.

        Raises:
            SettingsError: `top` is below 1, `popularity` is not a finite number, or `history` is
                given with several users.
            DataError: `only` is empty, or the model knows hardly any of `only` or `exclude`.
        """
        if history is None:
            results = self.recommend_each(users, top=top, popularity=popularity, **candidates)
        elif len(names := id_list(users)) == 1:
            selection = self._selection(top, popularity, **candidates)
            results = iter([self._with_basket(names[0], history, selection)])
        else:
            raise SettingsError(f"`history` belongs to one user, and {len(names)} are given")
        return ResultList(results, self._columns, self._rows)

    def recommend_each(self, users: Iterable[Any], **options: Any) -> Iterator[Recommendations]:
        """As `recommend`, but for one user after the other, in bounded memory."""
        users = id_list(users)
        rows = self.users.rows(users)
        parts = self.factorization.top_k_in_parts(rows, self._selection(**options))
        suggestions = itertools.chain.from_iterable(map(self._suggestions, parts))
        return map(Recommendations, users, (rows != UNKNOWN).tolist(), suggestions)

    def recommend_for(
        self,
        ratings: Mapping[Any, float] | Iterable[Any],
        top: int = 10,
        popularity: float | None = None,
        **candidates: Any,
    ) -> Recommendations:
        """Give the best items for a new user. The result's `known` says if any item was known.

        Args:
            ratings: The items that the user chose, or a mapping from items to the user's ratings.
                For implicit feedback, it maps them to their quantities.
            top: The number of items.
            popularity: As in `recommend`.
            **candidates: As in `recommend`.

        Raises:
            DataError: A rating is far outside the scale of the training ratings, or a quantity is
                not above 0.
        """
        return self._with_basket(None, ratings, self._selection(top, popularity, **candidates))

    def write_lists(
        self,
        path: str | os.PathLike[str],
        users: Iterable[Any] | None = None,
        names: Any = None,
        **options: Any,
    ) -> int:
        """Write the recommendations for many users in bounded memory. Gives the number of rows.

        Args:
            path: A `.csv` or `.parquet` file, with a row for each recommended item.
            users: The ids of the users; by default all that the model knows.
            names: The items' titles, as a mapping from their ids or as a table or its path.
            **options: The further arguments of `recommend`, but for `history`.

        Raises:
            SettingsError: The suffix is neither of the two, or the file holds something else,
                or it is also given as an input.
            StoreError: Another run is writing the file.
            DataError: There is nothing to recommend, and an earlier file would be replaced.
        """
        from ocrzoo.ratings.serving.top_k_files import write_top_k

        titles = None
        if names is not None:
            titles = dict(zip(self.items, read_titles(names, self.items), strict=True))
        inputs = [arg for arg in (names, *options.values()) if isinstance(arg, str | os.PathLike)]
        results = self.recommend_each(self.users if users is None else users, **options)
        return write_top_k(Path(path), results, self._columns, titles, inputs)

    def similar_items(
        self, items: Iterable[Any], top: int = 10, only: Any = None, exclude: Any = None
    ) -> ResultList[Neighbours]:
        """For each item, give the `top` items whose factors have the highest cosine similarity.

        Items that few users have are discounted, and new ones by half. `only`, `exclude` and the
        errors are as in `recommend`.
        """
        names, results = id_list(items), []
        barred, model = self._selection(only=only, exclude=exclude).barred, self.factorization
        counts = model.item_counts
        usual = int(np.median(counts[~model.is_new]))
        shrinkage = min(_SHRINKAGE, usual) if model.ranking else _SHRINKAGE
        counts = np.where(model.is_new, max(1, shrinkage), counts)
        trust = (counts / (counts + max(1, shrinkage))).astype(np.float32)
        for name, row in zip(names, self.items.rows(names), strict=True):
            nearest = []
            if row != UNKNOWN:
                similarity = (self._unit_factors @ self._unit_factors[row] * trust)[None]
                itself = csr_matrix(([True], [row], [0, 1]), similarity.shape)
                best = best_columns(similarity, itself, top, barred)
                nearest = self._suggestions((best, similarity[0, best]))[0]
            results.append(Neighbours(name, bool(row != UNKNOWN), nearest))
        return ResultList(results, list_columns(False, self._marks_new, "similar_to"), self._rows)

    def evaluate(
        self, data: Any = None, *, liked: float | None = None, **options: Any
    ) -> dict[str, Any]:
        """Score the model beside its baselines.

        Args:
            data: Ratings or events, as `train` takes them; by default the held-out ones.
            liked: The lowest rating that is a hit; by default the mean.
            **options: The other flags of `ocrzoo evaluate`, as in `top=20`. With `include_seen`,
                repeat purchases count. `only` and `exclude` are as in `recommend`.

        Returns:
            What `ocrzoo evaluate --json` prints: `rmse`, `ndcg`, `coverage`, `baselines` and more.

        Raises:
            DataError: The table cannot be read, or the model knows hardly any of its ids.
            SettingsError: There is no `data`, and the run's own ratings are gone or have changed.
        """
        selecting = {key: options.pop(key) for key in options.keys() & _SELECTING}
        model, selection = self.factorization, self._selection(**selecting)
        reader = TableReader(data, **options)
        if liked is not None and not model.is_rated:
            raise SettingsError("`liked` applies only to a model of ratings")
        if data is not None:
            return evaluate_table(model, reader, selection, liked)
        if any(options.values()):
            log.warning("`columns`, `sep` and the like are not used without `data`")
        if selection.include_seen and not model.is_rated:
            raise SettingsError("`include_seen=True` needs `data`: the run held out no repeats")
        split = data_of_the_run(model, self.folder.training_settings())
        return measure(model, split.held_among(model.items), split.title, selection, liked)

    def _with_basket(self, user: str | None, basket: Any, selection: Selection) -> Recommendations:
        model, row = self.factorization, UNKNOWN if user is None else self.users.rows([user])[0]
        is_mapping = _has_values(basket)
        pairs = list(basket.items()) if is_mapping else []
        items = id_list([item for item, _ in pairs]) if is_mapping else id_list(basket)
        items = items if is_mapping else list(dict.fromkeys(items))
        rows = self.items.rows(items)
        is_known = rows != UNKNOWN
        values = _checked_values(pairs, model)[is_known] if is_mapping else None
        if unknown := list(itertools.compress(items, ~is_known)):
            log.warning("These items have no history, and are not used: %s", reprlib.repr(unknown))
        top_k = model.top_k_with_basket(row, rows[is_known], values, selection)
        is_personal = bool(row != UNKNOWN or is_known.any())
        return Recommendations(user, is_personal, self._suggestions(top_k)[0])

    def _selection(
        self,
        top: int = 10,
        popularity: float | None = None,
        only: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
    ) -> Selection:
        barred = None if exclude is None else mark_items(exclude, self.items, "exclude")
        if only is not None:
            allowed = mark_items(only, self.items, "only")
            if not allowed.any():
                raise DataError("`only` holds no items")
            barred = ~allowed if barred is None else barred | ~allowed
        return Selection(top, popularity, barred, include_seen, only is not None)

    def _suggestions(self, top_k: TopK) -> list[list[Suggestion]]:
        names, is_new = self.items.names, self.factorization.is_new
        return [
            [
                (NewSuggestion if is_new[i] else Suggestion)(names[i], *figures)
                for i, *figures in zip(*user, strict=True)
                if i >= 0
            ]
            for user in zip(*(array.tolist() for array in top_k), strict=True)
        ]

    @functools.cached_property
    def _unit_factors(self) -> np.ndarray:
        """Each item's factors, scaled to a length of 1."""
        if self.factorization.ranking:
            factors = self.factorization.ranking.items
        else:  # around the mean, or all popular items would look alike
            factors = self.factorization.item_table[:, :-1]
            factors = factors - np.average(factors, 0, self.factorization.item_counts)
        lengths = np.linalg.norm(factors, axis=1, keepdims=True)
        return (factors / np.maximum(lengths, 1e-12)).astype(np.float32)


def _has_values(basket: Any) -> bool:
    """Whether a basket maps items to numbers. A pandas Series of numbers may, or may list ids."""
    if not hasattr(basket, "iloc") or basket.ndim > 1 or basket.dtype.kind not in "iuf":
        return isinstance(basket, Mapping)
    name, index = str(basket.name or ""), basket.index
    if role_of(name) == "rating" or QUANTITIES.fullmatch(plain_name(name)):
        return True
    if role_of(name) == "item" or (index.name is None and index.dtype.kind == "i" and name):
        return False
    if role_of(str(index.name or "")) == "item" or index.dtype.kind not in "iuf":
        return True
    raise DataError(
        "this Series could hold items, or their quantities: give its .tolist() or its .to_dict()"
    )


def _checked_values(pairs: list[tuple[Any, Any]], model: Factorization) -> np.ndarray:
    values, margin = [], (model.high - model.low) / 2
    for item, given in pairs:
        try:
            values.append(float(given))
        except (TypeError, ValueError):
            values.append(math.nan)
        if not model.is_rated:
            if not 0 < values[-1] < math.inf:
                raise DataError(f"the quantity {given!r} of {item} is not a number above 0")
        elif not model.low - margin <= values[-1] <= model.high + margin:
            scale = f"{model.low:g} to {model.high:g}"
            raise DataError(f"the rating {given!r} of {item} is not on the scale of {scale}")
    return np.array(values)
