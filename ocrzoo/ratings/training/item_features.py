"""Giving the items of a catalogue their factors.

A ridge regression learns from the items that have events which factors go with which features. An
item then gets a mean of that prediction and of its own factors, which count more with each event.
"""

import itertools
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, Ratings
from ocrzoo.ratings.data.catalogue import Catalogue
from ocrzoo.ratings.serving.evaluation import user_scores
from ocrzoo.ratings.serving.factorization import Factorization, Selection, scores
from ocrzoo.ratings.serving.stored_catalogue import item_tables, with_items
from ocrzoo.ratings.serving.top_k import Hits
from ocrzoo.ratings.spec import Blend, ItemFeatures
from ocrzoo.ratings.training.ridge import ridge_predictions
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.training.tuning import coordinate_search

log = logging.getLogger(__name__)

_PENALTIES = 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000
_GRIDS = {"events": (0, 1, 3, 10, 30), "boost": (1, 1.5, 2)}
_FOLDS, _JUDGED_ITEMS, _JUDGED_FACTORS = 4, 40_000, 32  # of the choice of a penalty
_MOST_FEATURES = 300_000  # the commonest count
_SOME_RATINGS = 5  # an item with so many teaches the regression of ratings half as much as it can
_FLATTER = 0.25  # the power of its length by which a row of ranking factors is shortened
_JUDGED_USERS, _JUDGED_SCORES = 4000, 2e8


class _Point(NamedTuple):
    penalty: float
    events: float
    boost: float


def with_catalogue(
    plain: Factorization,
    catalogue: Catalogue,
    held: Ratings | None,
    earlier: Mapping[str, Blend],
    seed: int,
) -> Factorization:
    """The model with the catalogue's new items after its own.

    `held` are pairs that it was not trained on. They choose how features and events are blended.
    Without them, that stays as it was `earlier`.
    """
    rows = catalogue.ids.rows_in(plain.items)
    is_new = rows == UNKNOWN
    names = [*plain.items, *itertools.compress(catalogue.ids, is_new)]
    rows[is_new] = np.arange(len(plain.items), len(names))
    counts = np.pad(plain.item_counts, (0, len(names) - len(plain.items)))[rows]
    features, trained = _shared(catalogue.features.matrix, counts > 0), np.flatnonzero(counts)
    used = ItemFeatures(catalogue.id_column, catalogue.columns, len(plain.items), {})
    held = held.known().with_items_of(Ids(names)).known() if held else None
    tables = {}
    for name, own in item_tables(plain).items():
        targets, weights = _to_learn(name, own[rows[trained]], counts[trained])
        penalty = _best_penalty(features[trained], targets, weights, seed)
        predicted = ridge_predictions(features[trained], targets, weights, penalty, features)
        before = earlier.get(name, Blend())
        point = _Point(penalty, before.events, before.boost)
        tables[name] = _Table(own, predicted, rows, counts, len(names))
        if held:
            point = _best_blend(name, point, tables[name], plain, names, held)
        used.blends[name] = Blend(*point)
    blended = {name: table.blended(used.blends[name]) for name, table in tables.items()}
    return with_items(plain, names, blended, used)


class _Table(NamedTuple):
    """`own` are the rows that the events gave. The next three are for the catalogue's items."""

    own: np.ndarray
    predicted: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    size: int

    def blended(self, blend: Blend | _Point) -> np.ndarray:
        table = np.pad(self.own, ((0, self.size - len(self.own)), (0, 0)))
        shares = np.where(self.counts, blend.events / np.maximum(1, blend.events + self.counts), 1)
        for start in range(0, len(shares), 1 << 16):
            part = np.s_[start : start + (1 << 16)]
            share, rows = shares[part, None].astype(np.float32), self.rows[part]
            table[rows] = (1 - share) * table[rows] + blend.boost * share * self.predicted[part]
        return table


def _shared(features: csr_matrix, is_trained: np.ndarray) -> csr_matrix:
    """Only a feature of several items, of which one has events, can tell anything."""
    counts = features.getnnz(axis=0) * (features[is_trained].getnnz(axis=0) > 0)
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_FEATURES, np.sum(counts > 1))]
    if not len(commonest):
        log.warning("No two items share a feature, so all new ones get the same factors")
    return features[:, np.sort(commonest)]


def _to_learn(name: str, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The targets of the regression, and their weights."""
    if name == "ratings":
        return rows, counts / (counts + _SOME_RATINGS)
    # A few bestsellers have very long rows, and would lend them to whatever shares a word.
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    shortened = rows * (lengths / (lengths.mean() or 1) + 0.1) ** -_FLATTER
    return shortened * (lengths.sum() / (np.linalg.norm(shortened, axis=1).sum() or 1)), np.ones(
        len(rows)
    )


def _best_penalty(
    features: csr_matrix, targets: np.ndarray, weights: np.ndarray, seed: int
) -> float:
    """By cross-validation over the items, on the targets' strongest directions."""
    some = rng_for(seed, Stream.SPLIT, 2).permutation(len(targets))[:_JUDGED_ITEMS]
    if len(some) < 2 * _FOLDS:
        return Blend().penalty
    features, targets, weights = features[some], targets[some], weights[some]
    features = features[:, features.getnnz(axis=0) > 1]
    targets = targets @ np.linalg.eigh(targets.T @ targets)[1][:, -_JUDGED_FACTORS:]
    folds = [np.arange(len(some)) % _FOLDS == fold for fold in range(_FOLDS)]

    def error(point: _Point) -> np.ndarray:
        total = 0.0
        for out in folds:
            known = features[~out], targets[~out], weights[~out]
            gaps = ridge_predictions(*known, point.penalty, features[out]) - targets[out]
            total += weights[out] @ np.square(gaps).sum(axis=1)
        return np.array([-total])

    return _climb(_Point(Blend().penalty, 0, 1), {"penalty": _PENALTIES}, error).penalty


def _best_blend(
    name: str, start: _Point, table: _Table, plain: Factorization, names: list[str], held: Ratings
) -> _Point:
    if name == "ratings":
        standard = (held.values - plain.mean) / plain.scale

        def closeness(point: _Point) -> np.ndarray:
            predicted = scores(plain.user_table, table.blended(point), held.users, held.items)
            return np.asarray(-np.square(predicted - standard))

        return _climb(start, {"events": _GRIDS["events"]}, closeness)
    users = int(np.clip(_JUDGED_SCORES / table.size, 200, _JUDGED_USERS))
    others = {
        key: np.pad(one, ((0, table.size - len(one)), (0, 0)))
        for key, one in item_tables(plain).items()
    }
    model = with_items(plain, names, others, None)
    hits = Hits(replace(held, item_ids=model.items)[held.values >= plain.mean], users)

    def ndcg(point: _Point) -> np.ndarray:
        assert model.ranking
        model.ranking.items[:] = table.blended(point)
        return user_scores(model, hits, Selection(top=20))[:, 2]

    return _climb(start, _GRIDS, ndcg) if len(hits.users) else start


def _climb(
    start: _Point, grids: Mapping[str, tuple[float, ...]], merits: Callable[[_Point], np.ndarray]
) -> _Point:
    """A move must raise the mean of the merits by more than its standard error."""
    best = merits(start)

    def improves(point: _Point, _: bool) -> bool:
        nonlocal best
        gains = (own := merits(point)) - best
        best = own if gains.mean() > gains.std() / len(gains) ** 0.5 else best
        return best is own

    return coordinate_search(start, grids.items(), improves)
