"""Scoring a recommender beside the baselines that it has to beat."""

import logging
import math
import time
from dataclasses import replace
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
from ocrzoo.ratings.serving.factorization import Factorization, Selection
from ocrzoo.ratings.serving.top_k import Hits, best_columns
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.system.parallel import ordered_map

log = logging.getLogger(__name__)

RANKED_USERS = 20_000
_USUAL = Selection()
_METRICS = ("precision", "recall", "ndcg", "coverage")


def evaluate_table(
    model: Factorization, reader: TableReader, selection: Selection, liked: float | None
) -> dict[str, Any]:
    """The metrics on a table of ratings or of events, as the model's feedback calls for."""
    source = f" in {reader.data}" if isinstance(reader.data, str | Path) else ""
    if model.is_rated:
        ratings = in_model_rows(reader.ratings(), model.users, model.items, "`data`")
        if trained := model.trained_on(ratings).sum():
            log.warning(f"The model was trained on {trained:,} of these, so the score is too good")
        metrics = measure(model, ratings, f"ratings{source}", selection, liked)
        if not metrics["ranked_users"]:
            cause = f"no known user gave {metrics['liked']:g} or more"
            log.warning(f"The recommendations are not scored: {cause}")
        return metrics
    events = reader.with_columns_of(model.spec.data.columns, model.spec.data.time_column).events()
    pairs = in_model_rows(events.summed(), model.users, model.items, "`data`")
    repeated = pairs.are_in(model.trained_on(pairs))
    if selection.include_seen:
        return measure(model, pairs, f"pairs{source}", selection) | {"repeats": int(repeated.sum())}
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
    return measure(model, pairs, f"new pairs{source}", selection)


def data_of_the_run(model: Factorization, settings: dict[str, Any]) -> RatingSplit:
    """The data that these settings name, read again. They must hold some that it has not seen."""
    files = [Path(settings[key]) for key in ("data", "val") if settings.get(key)]
    available = (files or model.spec.data.kind == "planted") and all(map(Path.is_file, files))
    refits = settings.get("tune") or not model.is_rated  # the run ended with a fit on all of --data
    has_unseen = not refits or settings.get("val") or model.spec.data.held_out
    if settings and available and has_unseen and not (settings.get("update") and model.is_rated):
        data = (load_data if model.is_rated else load_events)(checked(RatingSettings, settings))
        if data.fingerprint == model.spec.data.fingerprint:
            return data
    unit = "ratings" if model.is_rated else "events"
    raise SettingsError(f"say which {unit} to score this model on, with `data`")


def measure(
    model: Factorization,
    ratings: Ratings,
    title: str,
    selection: Selection = _USUAL,
    liked: float | None = None,
    most_users: int = RANKED_USERS,
) -> dict[str, Any]:
    """`ratings` use the model's row numbers. Those from `liked` up, or the mean, count as hits."""
    liked = model.mean if liked is None else liked
    ratings = replace(ratings, item_ids=model.items)  # it may have new items after a run's own
    is_hit = ratings.values >= liked
    if selection.barred is not None:  # what may not be recommended cannot be missed
        is_hit &= ~np.append(selection.barred, selection.bars_unknown)[ratings.items]
    hits = Hits(ratings[is_hit], most_users)
    baselines = _ranking_metrics(model, selection, ratings, hits)
    metrics = {"data": title, "samples": len(ratings), **count_unknown(ratings)}
    metrics |= {"top": selection.top, "baselines": baselines, "ranked_users": len(hits.users)}
    metrics |= baselines.pop("model")
    if model.spec.item_features:
        metrics["new_items"] = _among_new_items(model, ratings, is_hit, selection, most_users)
    if not model.is_rated:
        return metrics
    # The zero at the end is the bias of UNKNOWN.
    users, items = np.append(model.history.user_bias, 0), np.append(model.history.item_bias, 0)
    biased = model.mean + users[ratings.users] + items[ratings.items]
    baselines["mean"] = errors(np.array(model.mean), ratings.values)
    baselines["biases"] = errors(np.clip(biased, model.low, model.high), ratings.values)
    started = time.perf_counter()
    predicted = model.predict(ratings.users, ratings.items)
    rate = len(ratings) / (time.perf_counter() - started)
    return (
        metrics | errors(predicted, ratings.values) | {"samples_per_second": rate, "liked": liked}
    )


def _among_new_items(
    model: Factorization,
    ratings: Ratings,
    is_hit: np.ndarray,
    selection: Selection,
    most_users: int,
) -> dict[str, Any]:
    """The metrics of lists that hold only new items, beside those of lists drawn at random."""
    barred = ~model.is_new if selection.barred is None else ~model.is_new | selection.barred
    is_new, count = np.append(model.is_new, False)[ratings.items], np.count_nonzero(~barred)
    hits, own = Hits(ratings[is_hit & is_new], most_users), ratings[is_new]
    metrics: dict[str, Any] = {
        "items": int(count),
        "samples": len(own),
        "ranked_users": len(hits.users),
    }
    if len(own) and model.is_rated:
        metrics |= errors(model.predict(own.users, own.items), own.values)
    if len(hits.users):
        scores = user_scores(model, hits, selection._replace(barred=barred)).mean(axis=0)
        metrics |= dict(zip(_METRICS, scores.tolist(), strict=False))
        metrics["random_ndcg"] = hits.ndcg_by_chance(count, selection.top)
    return metrics


def user_scores(model: Factorization, hits: Hits, selection: Selection) -> np.ndarray:
    """As `ranking_scores`, for each of the users. What they were trained on is not recommended."""

    def scores(users: np.ndarray) -> np.ndarray:
        best = model.top_k(users, hits.others(users, model.seen[users]), selection)[0]
        return hits.scores(users, best, selection.top)

    return np.concatenate(list(ordered_map(scores, hits.parts(), model.threads)))


def count_unknown(ratings: Ratings) -> dict[str, int]:
    """How many pairs have a user, and how many an item, that the model does not know."""
    return {
        "unknown_users": int((ratings.users == UNKNOWN).sum()),
        "unknown_items": int((ratings.items == UNKNOWN).sum()),
    }


def errors(predicted: np.ndarray, values: np.ndarray) -> dict[str, float]:
    gaps = predicted - values.astype(np.float64)
    return {"rmse": math.sqrt(np.mean(gaps**2)), "mae": float(np.mean(np.abs(gaps)))}


def _ranking_metrics(
    model: Factorization, selection: Selection, ratings: Ratings, hits: Hits
) -> dict[str, dict[str, Any]]:
    """The metrics of the model's recommendations, and of each baseline's."""
    has_repeats = selection.include_seen and not model.is_rated
    names = ["model", "popularity", *["bought_before"] * has_repeats]
    if not len(hits.users):
        return {name: dict.fromkeys(_METRICS) for name in names}
    counts, tested = model.item_counts.astype(np.float32), ratings.known().matrix()
    # No rating that is tested may count towards an item's popularity, in any ranking. Models of
    # version 1 count their held-out ratings, and a test file may overlap the training file.
    if not has_repeats:
        counts -= np.asarray(model.trained_on(ratings).sum(axis=0)).ravel()
    selection = selection._replace(item_counts=counts)
    top, barred, by_count = selection.top, selection.barred, np.argsort(-counts, kind="stable")
    by_count = by_count if barred is None else by_count[~barred[by_count]]

    def most_popular(seen: csr_matrix) -> np.ndarray:
        enough = by_count[: top + np.diff(seen.indptr).max()]
        best = best_columns(np.tile(counts[enough], (seen.shape[0], 1)), seen[:, enough], top)
        return np.where(best < 0, -1, enough[best])

    def rankings(users: np.ndarray) -> list[np.ndarray]:
        seen = model.seen[users] > (model.seen if selection.include_seen else tested)[users]
        ranked = [model.top_k(users, seen, selection)[0], most_popular(seen)]
        if has_repeats:
            ranked.append(best_columns(_bought_before(model, users, counts), seen, top, barred))
        return ranked

    parts = hits.parts()
    totals, covered = np.zeros((len(names), 3)), np.zeros((len(names), len(counts)), bool)
    for users, ranked in zip(parts, ordered_map(rankings, parts, model.threads), strict=True):
        for total, marks, best in zip(totals, covered, ranked, strict=True):
            total += hits.scores(users, best, top).sum(axis=0)
            marks[best[best >= 0]] = True
    means = np.column_stack([totals / len(hits.users), covered.mean(axis=1)]).tolist()
    return {n: dict(zip(_METRICS, row, strict=True)) for n, row in zip(names, means, strict=True)}


def _bought_before(model: Factorization, users: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Scores that put a user's own items first, and then those with the highest `counts`.

    The latest come first if the model has times, and otherwise those with the highest values.
    """
    history, scores = model.history, np.tile(counts / (1 + counts.max()), (len(users), 1))
    worth = np.asarray(history.weights if history.times is None else history.times)
    for row, user in zip(scores, users, strict=True):
        own = slice(history.starts[user], history.starts[user + 1])
        row[history.items[own]] += 1 + np.unique(worth[own], return_inverse=True)[1]
    return scores
