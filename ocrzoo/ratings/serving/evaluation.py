"""Scoring a recommender beside the baselines that it has to beat."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.options import checked
from ocrzoo.ratings.data.arrays import UNKNOWN, Ratings
from ocrzoo.ratings.data.events import load_events
from ocrzoo.ratings.data.matching import in_model_rows
from ocrzoo.ratings.data.reading import TableReader
from ocrzoo.ratings.data.split import RatingSplit, load_data
from ocrzoo.ratings.serving.factorization import Factorization, ImplicitModel, Selection
from ocrzoo.ratings.serving.top_k import Hits, best_columns
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.parallel import ordered_map

log = logging.getLogger(__name__)

_RANKED_USERS = 20_000
_USUAL = Selection()
_METRICS = ("precision", "recall", "ndcg", "coverage")


def evaluate(
    model: Factorization,
    folder: ModelFolder,
    selection: Selection,
    data: Any = None,
    columns: Sequence[str] = (),
    sep: str | None = None,
    skip_bad: bool = False,
    time_column: str | None = None,
    liked: float | None = None,
) -> dict[str, Any]:
    """See `Recommender.evaluate`."""
    if data is None and (columns or sep or skip_bad or time_column):
        log.warning("`columns`, `sep` and the like are not used without `data`")
    reader = None if data is None else TableReader(data, columns, sep, skip_bad, time_column)
    evaluate_kind = _evaluate_events if isinstance(model, ImplicitModel) else _evaluate_ratings
    return evaluate_kind(model, folder.training_settings(), reader, selection, liked)


def _evaluate_ratings(
    model: Factorization,
    settings: dict[str, Any],
    reader: TableReader | None,
    selection: Selection,
    liked: float | None,
) -> dict[str, Any]:
    if not reader:
        data = _data_of_the_run(model, settings, load_data, bool(settings.get("tune")), "ratings")
        return {"data": data.title, **measure_ratings(model, data.held, selection, liked)}
    ratings = in_model_rows(reader.ratings(), model.users, model.items, "`data`")
    if trained := model.trained_on(ratings).sum():
        log.warning(f"The model was trained on {trained:,} of these, so the score is too good")
    metrics = measure_ratings(model, ratings, selection, liked)
    if not metrics["ranked_users"]:
        log.warning(
            f"The recommendations are not scored: no known user gave {metrics['liked']:g} or more"
        )
    return {"data": _title("ratings", reader), **metrics}


def _evaluate_events(
    model: Factorization,
    settings: dict[str, Any],
    reader: TableReader | None,
    selection: Selection,
    liked: float | None,
) -> dict[str, Any]:
    if liked is not None:
        raise SettingsError("`liked` applies only to a model of ratings")
    if not reader:
        if selection.include_seen:
            raise SettingsError("`include_seen=True` needs `data`: the run held out no repeats")
        data = _data_of_the_run(model, settings, load_events, True, "events")
        return {"data": data.title, **measure_top_k(model, data.held, selection)}
    events = reader.with_columns_of(model.spec.columns, model.spec.time_column).events()
    pairs = in_model_rows(events.summed(), model.users, model.items, "`data`")
    repeated = pairs.are_in(model.trained_on(pairs))
    if selection.include_seen:
        metrics = {**measure_top_k(model, pairs, selection), "repeats": int(repeated.sum())}
        return {"data": _title("pairs", reader), **metrics}
    if repeated.any():
        log.info(
            f"{repeated.sum():,} pairs are not scored, since their users had those items; "
            "`include_seen=True` scores them too"
        )
        pairs = pairs[~repeated]
        if (pairs.users == UNKNOWN).all():
            raise DataError(
                "the model was trained on all of these pairs whose users it knows: "
                "give `data` later events"
            )
    return {"data": _title("new pairs", reader), **measure_top_k(model, pairs, selection)}


def _title(unit: str, reader: TableReader) -> str:
    return f"{unit} in {reader.data}" if isinstance(reader.data, str | Path) else unit


def measure_ratings(
    model: Factorization,
    ratings: Ratings,
    selection: Selection = _USUAL,
    liked: float | None = None,
) -> dict[str, Any]:
    """The errors, and the metrics of `measure_top_k`. By default, the mean rating is liked."""
    accuracy, liked = _accuracy(model, ratings), model.mean if liked is None else liked
    metrics = measure_top_k(model, ratings, selection, liked)
    baselines = accuracy["baselines"] | metrics["baselines"]
    return {**metrics, **accuracy, "liked": liked, "baselines": baselines}


def measure_top_k(
    model: Factorization,
    ratings: Ratings,
    selection: Selection = _USUAL,
    liked: float = 0,
    most_users: int = _RANKED_USERS,
) -> dict[str, Any]:
    """`ratings` use the model's row numbers. Those from `liked` up count as hits."""
    is_hit = ratings.values >= liked
    if selection.barred is not None:  # what may not be recommended cannot be missed
        is_hit &= ~np.append(selection.barred, selection.bars_unknown)[ratings.items]
    hits = Hits(ratings[is_hit], most_users)
    baselines = _ranking_metrics(model, selection, ratings, hits)
    metrics = baselines.pop("model")
    counts = {"samples": len(ratings), **count_unknown(ratings), "top": selection.top}
    return {**counts, "baselines": baselines, "ranked_users": len(hits.users), **metrics}


def count_unknown(ratings: Ratings) -> dict[str, int]:
    """How many pairs have a user, and how many an item, that the model does not know."""
    return {
        "unknown_users": int((ratings.users == UNKNOWN).sum()),
        "unknown_items": int((ratings.items == UNKNOWN).sum()),
    }


def _accuracy(model: Factorization, ratings: Ratings) -> dict[str, Any]:
    model.predict(ratings.users[:1], ratings.items[:1])  # warm up
    started = time.perf_counter()
    predicted = model.predict(ratings.users, ratings.items)
    seconds = time.perf_counter() - started
    history, mean = model.history, model.mean
    # The zero at the end is the bias of UNKNOWN.
    user_bias, item_bias = np.append(history.user_bias, 0), np.append(history.item_bias, 0)
    biased = mean + user_bias[ratings.users] + item_bias[ratings.items]
    return {
        **errors(predicted, ratings.values),
        "baselines": {
            "mean": errors(np.array(mean), ratings.values),
            "biases": errors(np.clip(biased, model.low, model.high), ratings.values),
        },
        "samples_per_second": len(ratings) / seconds,
    }


def errors(predicted: np.ndarray, values: np.ndarray) -> dict[str, float]:
    gaps = predicted - values.astype(np.float64)
    return {"rmse": math.sqrt(np.mean(gaps**2)), "mae": float(np.mean(np.abs(gaps)))}


def _ranking_metrics(
    model: Factorization, selection: Selection, ratings: Ratings, hits: Hits
) -> dict[str, dict[str, Any]]:
    """The metrics of the model's recommendations, and of each baseline's."""
    has_repeats = selection.include_seen and isinstance(model, ImplicitModel)
    names = ["model", "popularity", *["bought_before"] * has_repeats]
    if not len(hits.users):
        return {name: dict.fromkeys(_METRICS) for name in names}
    counts, tested = model.item_counts.astype(np.float32), ratings.known().matrix()
    # No rating that is tested may count towards an item's popularity, in any ranking. Models of
    # version 1 count their held-out ratings, and a test file may overlap the training file.
    if not has_repeats:
        counts -= np.asarray(model.trained_on(ratings).sum(axis=0)).ravel()
    selection = selection._replace(item_counts=counts)
    baselines = Baselines(model, selection, counts)
    totals, covered = np.zeros((len(names), 3)), np.zeros((len(names), len(counts)), bool)

    def rankings(users: np.ndarray) -> list[np.ndarray]:
        seen = model.seen[users] > (model.seen if selection.include_seen else tested)[users]
        others = (getattr(baselines, name)(users, seen) for name in names[1:])
        return [model.top_k(users, seen, selection).items, *others]

    parts = hits.parts()
    for users, ranked in zip(parts, ordered_map(rankings, parts, model.threads), strict=True):
        for total, marks, best in zip(totals, covered, ranked, strict=True):
            total += hits.scores(users, best, selection.top).sum(axis=0)
            marks[best[best >= 0]] = True
    means = np.column_stack([totals / len(hits.users), covered.mean(axis=1)]).tolist()
    return {n: dict(zip(_METRICS, row, strict=True)) for n, row in zip(names, means, strict=True)}


def _data_of_the_run(
    model: Factorization,
    settings: dict[str, Any],
    load: Callable[[RatingSettings], RatingSplit],
    refits: bool,
    unit: str,
) -> RatingSplit:
    """The run's data, read again. `refits`: such a run ends with a fit on all of --data."""
    files = [Path(settings[key]) for key in ("data", "val") if settings.get(key)]
    has_unseen = not refits or settings.get("val") or model.spec.held_out
    available = (files or model.spec.kind == "planted") and all(map(Path.is_file, files))
    if settings and available and has_unseen and not (settings.get("update") and unit == "ratings"):
        data = load(checked(RatingSettings, settings))
        if data.fingerprint == model.spec.fingerprint:
            return data
    raise SettingsError(f"say which {unit} to score this model on, with `data`")


class Baselines:
    """Each method gives the top items of some users, padded with -1."""

    def __init__(self, model: Factorization, selection: Selection, counts: np.ndarray) -> None:
        """`counts` says how popular each item is."""
        self._model, self._selection, self._counts = model, selection, counts
        by_count, barred = np.argsort(-counts, kind="stable"), selection.barred
        self._by_count = by_count if barred is None else by_count[~barred[by_count]]

    def popularity(self, users: np.ndarray, seen: csr_matrix) -> np.ndarray:
        top = self._selection.top
        enough = self._by_count[: top + np.diff(seen.indptr).max()]
        best = best_columns(np.tile(self._counts[enough], (len(users), 1)), seen[:, enough], top)
        return np.where(best < 0, -1, enough[best])

    def bought_before(self, users: np.ndarray, seen: csr_matrix) -> np.ndarray:
        """A user's own items, and then the most popular ones.

        The latest come first if the model has times, and otherwise those with the highest values.
        Of equals, the more popular one wins.
        """
        history, scores = self._model.history, np.zeros((len(users), len(self._counts)), np.float32)
        scores[:] = self._counts / (1 + self._counts.max())
        worth = np.asarray(history.weights if history.times is None else history.times)
        for row, user in zip(scores, users, strict=True):
            own = slice(history.starts[user], history.starts[user + 1])
            row[history.items[own]] += 1 + np.unique(worth[own], return_inverse=True)[1]
        return best_columns(scores, seen, self._selection.top, self._selection.barred)
