"""Scoring a recommender beside the baselines that it has to beat."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ratings
from ocrzoo.ratings.data.events import load_events
from ocrzoo.ratings.data.matching import in_model_rows
from ocrzoo.ratings.data.split import DataOptions, load_data
from ocrzoo.ratings.data.tables.reading import Layout, read_events, read_ratings
from ocrzoo.ratings.serving.factorization import Factorization
from ocrzoo.ratings.serving.lists import ListMaker
from ocrzoo.ratings.serving.top_k import Hits, best_columns
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.parallel import ordered_map

log = logging.getLogger(__name__)

_RANKED_USERS = 20_000
_METRICS = ("precision", "recall", "ndcg", "coverage")


def evaluate(
    model: Factorization,
    folder: ModelFolder | None,
    data: Any = None,
    columns: Sequence[str] = (),
    sep: str | None = None,
    skip_bad: bool = False,
    time_column: str | None = None,
    **ranking: Any,
) -> dict[str, Any]:
    """See `Recommender.evaluate`. `ranking` holds the further arguments of `measure`."""
    is_implicit = model.spec.feedback == "implicit"
    if data is None:
        if columns or sep or skip_bad or time_column:
            log.warning("--columns, --sep and the like are not used without --data")
        ratings, title = _held_out(model, folder.training_settings() if folder else {})
        return {"data": title, **measure(model, ratings, **ranking)}
    if is_implicit:
        earlier = Layout(model.spec.columns, model.spec.time_column)
        given = Layout(columns, time_column)
        columns, time_column = given.filled_from(earlier, data, sep)
        ratings = read_events(data, columns, sep, skip_bad, time_column).summed()
    else:
        if time_column:
            log.warning("--time-column is not used: it is for implicit feedback")
        ratings = read_ratings(data, columns, sep, skip_bad)
    ratings = in_model_rows(ratings, model.users, model.items, "--data")
    if is_implicit and (repeated := ratings.are_in(model.trained_on(ratings))).any():
        log.info(f"{repeated.sum():,} pairs are not scored, since their users had those items")
        ratings = ratings[~repeated]
        if (ratings.users == UNKNOWN).all():
            raise DataError(
                "the model was trained on all of these pairs whose users it knows: "
                "give --data later events"
            )
    elif trained := model.trained_on(ratings).sum():
        log.warning(f"The model was trained on {trained:,} of these, so the score is too good")
    unit = "new pairs" if is_implicit else "ratings"
    title = f"{unit} in {data}" if isinstance(data, str | Path) else unit
    found = measure(model, ratings, **ranking)
    if not found["ranked_users"]:
        log.warning(f"The lists are not scored: no known user gave {found['liked']:g} or more")
    return {"data": title, **found}


def measure(
    model: Factorization,
    ratings: Ratings,
    top: int = 10,
    popularity: float | None = None,
    liked: float | None = None,
    most_users: int = _RANKED_USERS,
) -> dict[str, Any]:
    """`ratings` use the model's row numbers. By default, a rating from the mean up is liked."""
    found: dict[str, Any] = {
        "samples": len(ratings),
        **count_unknown(ratings),
        "top": top,
        "baselines": {},
    }
    if model.spec.feedback == "ratings":
        found |= {**_accuracy(model, ratings), "liked": model.mean if liked is None else liked}
    elif liked is not None:
        raise SettingsError("--liked applies only to a model of ratings")
    hits = Hits(ratings[ratings.values >= found.get("liked", 0)], most_users)
    own, found["baselines"]["popularity"] = _ranking(
        ListMaker(model, top, popularity), ratings, hits
    )
    return {**found, "ranked_users": len(hits.users), **own}


def count_unknown(ratings: Ratings) -> dict[str, int]:
    """How many pairs have a user, and how many an item, that the model does not know."""
    return {
        "unknown_users": int((ratings.users == UNKNOWN).sum()),
        "unknown_items": int((ratings.items == UNKNOWN).sum()),
    }


def _accuracy(model: Factorization, ratings: Ratings) -> dict[str, Any]:
    model.rate(ratings.users[:1], ratings.items[:1])  # warm up
    started = time.perf_counter()
    predicted = model.rate(ratings.users, ratings.items)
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


def _ranking(maker: ListMaker, ratings: Ratings, hits: Hits) -> list[dict[str, Any]]:
    """The metrics of the model's lists, and of lists of the most popular items."""
    if not len(hits.users):
        return [dict.fromkeys(_METRICS) for _ in range(2)]
    model, top = maker.model, maker.top
    tested = ratings[(ratings.users != UNKNOWN) & (ratings.items != UNKNOWN)].matrix()
    # No rating that is tested may count towards an item's popularity, in either list. Models of
    # version 1 count their held-out ratings, and a test file may overlap the training file.
    again = np.asarray(model.trained_on(ratings).sum(axis=0)).ravel()
    counts = (model.item_counts - again).astype(np.float32)
    maker, by_count = replace(maker, item_counts=counts), np.argsort(-counts, kind="stable")
    totals, listed = np.zeros((2, 3)), np.zeros((2, len(counts)), bool)

    def both_lists(users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = model.seen(users) > tested[users]
        own = maker.for_part(users, seen).items
        enough = by_count[: top + np.diff(seen.indptr).max()]
        popular = best_columns(np.tile(counts[enough], (len(users), 1)), seen[:, enough], top)
        return own, np.where(popular < 0, -1, enough[popular])

    parts = hits.parts()
    for users, lists in zip(parts, ordered_map(both_lists, parts, model.threads), strict=True):
        for total, marks, best in zip(totals, listed, lists, strict=True):
            total += hits.scores(users, best, top).sum(axis=0)
            marks[best[best >= 0]] = True
    means = np.column_stack([totals / len(hits.users), listed.mean(axis=1)])
    return [dict(zip(_METRICS, row, strict=True)) for row in means.tolist()]


def _held_out(model: Factorization, used: dict[str, Any]) -> tuple[Ratings, str]:
    """The ratings that the model's run held out, from the settings that it `used`."""
    files = [Path(used[key]) for key in ("data", "val") if used.get(key)]
    is_implicit = model.spec.feedback == "implicit"
    refitted = (used.get("tune") or is_implicit) and not (used.get("val") or model.spec.held_out)
    available = (files or model.spec.kind == "planted") and all(map(Path.is_file, files))
    if used and available and not refitted:
        data = (load_events if is_implicit else load_data)(DataOptions.of(used))
        if data.fingerprint == model.spec.fingerprint:
            return data.held, data.title
    unit = "events" if is_implicit else "ratings"
    raise SettingsError(f"say which {unit} to score this model on: --data FILE")
