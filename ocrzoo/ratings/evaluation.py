"""Scoring a recommender beside the baselines that it has to beat."""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ratings
from ocrzoo.ratings.data.reading import read_ratings
from ocrzoo.ratings.data.split import DataOptions, load_data
from ocrzoo.ratings.factorization import POPULARITY, Factorization
from ocrzoo.ratings.ranking import best_columns
from ocrzoo.store.folder import ModelFolder

log = logging.getLogger(__name__)

_RANKED_USERS = 20_000


def evaluate(
    model: Factorization,
    folder: ModelFolder | None,
    data: Any = None,
    columns: Sequence[str] = (),
    sep: str | None = None,
    **ranking: Any,
) -> dict[str, Any]:
    """See `Recommender.evaluate`. `ranking` holds the further arguments of `measure`."""
    if data is not None:
        ratings = read_ratings(data, columns, sep).in_rows_of(model.users, model.items)
        title = f"ratings in {data}" if isinstance(data, str | Path) else "ratings"
        if trained := model.trained_on(ratings).sum():
            log.warning(f"The model was trained on {trained:,} of these, so the score is too good")
    else:
        if columns or sep:
            log.warning("--columns and --sep are not used without --data")
        ratings, title = _held_out(model, folder.training_settings() if folder else {})
    return {"data": title, **measure(model, ratings, **ranking)}


def measure(
    model: Factorization,
    ratings: Ratings,
    top: int = 10,
    popularity: float = POPULARITY,
    liked: float | None = None,
) -> dict[str, Any]:
    """`ratings` use the model's row numbers. By default, a rating from the mean up is liked."""
    model.rate(ratings.users[:1], ratings.items[:1])  # warm up
    started = time.perf_counter()
    predicted = model.rate(ratings.users, ratings.items)
    seconds = time.perf_counter() - started
    history, mean = model.history, model.mean
    # The zero at the end is the bias of UNKNOWN.
    user_bias, item_bias = np.append(history.user_bias, 0), np.append(history.item_bias, 0)
    biased = mean + user_bias[ratings.users] + item_bias[ratings.items]
    liked = mean if liked is None else liked
    own, popular, users = _ranking(model, ratings, top, popularity, liked)
    return {
        "samples": len(ratings),
        **errors(predicted, ratings.values),
        "unknown_users": int((ratings.users == UNKNOWN).sum()),
        "unknown_items": int((ratings.items == UNKNOWN).sum()),
        "top": top,
        "liked": liked,
        "ranked_users": users,
        **own,
        "baselines": {
            "mean": errors(np.array(mean), ratings.values),
            "biases": errors(np.clip(biased, model.low, model.high), ratings.values),
            "popularity": popular,
        },
        "samples_per_second": len(ratings) / seconds,
    }


def errors(predicted: np.ndarray, values: np.ndarray) -> dict[str, float]:
    gaps = predicted - values.astype(np.float64)
    return {"rmse": math.sqrt(np.mean(gaps**2)), "mae": float(np.mean(np.abs(gaps)))}


def ranking_scores(hits: np.ndarray, relevant: np.ndarray, top: int) -> np.ndarray:
    """Precision, recall and NDCG, (users, 3), from which places of each list were liked."""
    discounts = 1 / np.log2(np.arange(max(hits.shape[1], min(top, relevant.max()))) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant, len(discounts)) - 1]
    found = hits.sum(axis=1)
    return np.stack([found / top, found / relevant, hits @ discounts[: hits.shape[1]] / ideal], 1)


def _ranking(
    model: Factorization, ratings: Ratings, top: int, popularity: float, liked: float
) -> tuple[dict[str, Any], dict[str, Any], int]:
    """The model's lists and the most rated items, for known users who liked something."""
    names = ("precision", "recall", "ndcg")
    ratings = ratings[ratings.users != UNKNOWN]
    # A liked item that is unknown can never be listed, and still counts against recall.
    relevant = ratings[ratings.values >= liked]
    wanted = np.bincount(relevant.users, minlength=len(model.users))
    users = np.flatnonzero(wanted)
    if not len(users):
        return dict.fromkeys(names), dict.fromkeys(names), 0
    if len(users) > _RANKED_USERS:
        users = np.sort(np.random.default_rng(0).choice(users, _RANKED_USERS, replace=False))
    tested, likes = (part[part.items != UNKNOWN].matrix() for part in (ratings, relevant))
    # No rating that is tested may count towards an item's popularity, in either list. Models of
    # version 1 count their held-out ratings, and a test file may overlap the training file.
    again = np.asarray(model.trained_on(ratings).sum(axis=0)).ravel()
    counts = (model.item_counts - again).astype(np.float32)
    totals = np.zeros((2, 3))
    for part, vectors in model.user_vectors(users):
        seen = model.seen(part) > tested[part]
        own = model.rank(vectors, seen, top, popularity, counts)[0]
        popular = best_columns(np.tile(counts, (len(part), 1)), seen, top)
        truth = likes[part].toarray()
        for total, best in zip(totals, (own, popular), strict=True):
            hits = np.take_along_axis(truth, best, axis=1) & (best >= 0)
            total += ranking_scores(hits, wanted[part], top).sum(axis=0)
    own_means, popular_means = (
        dict(zip(names, row, strict=True)) for row in (totals / len(users)).tolist()
    )
    return own_means, popular_means, len(users)


def _held_out(model: Factorization, used: dict[str, Any]) -> tuple[Ratings, str]:
    """The ratings that the model's run held out, from the settings that it `used`."""
    files = [Path(used[key]) for key in ("data", "val") if used.get(key)]
    refitted = used.get("tune") and not used.get("val")
    available = (files or model.spec.kind == "planted") and all(map(Path.is_file, files))
    if used and available and not refitted:
        data = load_data(DataOptions.of(used))
        if data.fingerprint == model.spec.fingerprint:
            return data.held, data.title
    raise SettingsError("say which ratings to score this model on: --data FILE")
