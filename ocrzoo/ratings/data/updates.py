"""Adding a table of events or ratings to the pairs that a model has, so that none counts twice."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.formats.tables.times import LEAST_TIMESTAMP
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, Ratings, grouped_twins
from ocrzoo.ratings.data.matching import FEW, mismatch
from ocrzoo.ratings.data.returns import Returns

log = logging.getLogger(__name__)

_OVERRIDE = "`as_new=True` adds them all the same"
_MOST = 0.9  # events without times that share more than this with a model are not new


class Earlier(NamedTuple):
    """What the model of --update has."""

    pairs: Ratings
    updates: tuple[str, ...]  # the `table_digest` of each table that --update has added
    returns: Returns | None = None  # a model of an earlier release has no record of them
    listed: Ids | None = None  # the items of its catalogue, which may have no events yet


def table_digest(events: Ratings) -> str:
    """It is the same for the same events in any order and from any kind of file."""
    pairs = events.summed()
    plain = replace(pairs, user_ids=Ids(pairs.user_ids.names), item_ids=Ids(pairs.item_ids.names))
    return plain.digest()[:16]


def new_events(earlier: Earlier, events: Ratings, as_new: bool) -> tuple[Ratings, Ratings]:
    """The model's pairs and the events that it does not have yet, under the same row numbers."""
    if not as_new and table_digest(events) in earlier.updates:
        raise DataError(f"an earlier `update` has added these events already; {_OVERRIDE}")
    pairs, events = _in_common_rows(earlier, events, as_new)
    if pairs.times is None or events.times is None:
        if not as_new:
            _check_overlap(pairs, events)
        return pairs, events
    _check_unit(pairs.times, events.times)
    if not as_new:
        events = _without_counted(pairs, events, earlier.returns)
    if np.median(np.asarray(events.times)) < np.median(pairs.times):
        log.warning("The new events are older than most that the model has, and so count less")
    return pairs, events


def new_ratings(earlier: Earlier, ratings: Ratings, as_new: bool) -> tuple[Ratings, Ratings]:
    """The model's ratings and those that are no older than its own, under the same row numbers."""
    pairs, ratings = _in_common_rows(earlier, ratings, as_new)
    low, high = float(pairs.values.min()), float(pairs.values.max())
    if not as_new and np.abs(ratings.values - (low + high) / 2).max() > high - low:
        raise DataError(
            f"the new ratings run from {ratings.values.min():g} to {ratings.values.max():g}, "
            f"and the model's from {low:g} to {high:g}: check the columns, or {_OVERRIDE}"
        )
    if pairs.times is None or ratings.times is None or as_new:
        return pairs, ratings
    _check_unit(pairs.times, ratings.times)
    is_older = ratings.times < _last_times(pairs, ratings)
    if is_older.all():
        raise DataError(f"the model has a later rating for each of these pairs; {_OVERRIDE}")
    if is_older.any():
        log.warning(
            f"{is_older.sum():,} ratings are left out, as the model has later ones for their "
            f"pairs; {_OVERRIDE}"
        )
    return pairs, ratings[~is_older]


def joined(pairs: Ratings, events: Ratings) -> Ratings:
    """Events without a time count as the latest."""
    users, items, values = (
        np.concatenate([getattr(pairs, name), getattr(events, name)])
        for name in ("users", "items", "values")
    )
    both = Ratings(pairs.user_ids, pairs.item_ids, users, items, values)
    if pairs.times is None:
        return both
    times = np.full(len(events), pairs.times.max()) if events.times is None else events.times
    return replace(both, times=np.concatenate([pairs.times, times]))


def _in_common_rows(earlier: Earlier, new: Ratings, as_new: bool) -> tuple[Ratings, Ratings]:
    pairs = earlier.pairs
    if not as_new:
        items = _union(pairs.item_ids, earlier.listed) if earlier.listed else pairs.item_ids
        _check_ids(replace(pairs, item_ids=items), new)
    ids = _union(pairs.user_ids, new.user_ids), _union(pairs.item_ids, new.item_ids)
    return pairs.in_rows_of(*ids), new.in_rows_of(*ids)


def _union(known: Ids, given: Ids) -> Ids:
    """An id that the model has keeps the model's spelling."""
    new = (given.names[at] for at in np.flatnonzero(given.rows_in(known) == UNKNOWN))
    return Ids(sorted([*known.names, *new]))


def _check_ids(pairs: Ratings, events: Ratings) -> None:
    sides = ((events.user_ids, pairs.user_ids, "users"), (events.item_ids, pairs.item_ids, "items"))
    for given, known, kind in sides:
        new = Ids([name for name in given if name not in known])
        twins = [*grouped_twins(new, known), *(two[::-1] for two in grouped_twins(known, new))]
        for theirs, ours in twins[:1]:
            raise DataError(
                f"`data` has {kind} like {theirs!r} where the model has {ours!r}: write the ids as "
                f"the model has them. If they really are others, {_OVERRIDE}"
            )
    sentences = [mismatch(*side, "`data`") for side in sides]
    for (given, _, _), sentence in zip(sides, sentences, strict=True):
        if sentence and (len(given) >= FEW or all(sentences)):
            raise DataError(
                f"{sentence}: check the columns, and how the ids are written. "
                f"If they really are new, {_OVERRIDE}"
            )
        if sentence:
            log.warning("These ids are added as new: %s", sentence)


def _check_unit(stored: np.ndarray, given: np.ndarray) -> None:
    last, new = stored.max(), np.median(given)
    if max(last, new) > LEAST_TIMESTAMP and not last / 50 < new < last * 50:
        raise DataError(
            f"the new rows have times like {new:.0f}, and the model's end at {last:.0f}: "
            "give them in the same unit"
        )


def _check_overlap(pairs: Ratings, events: Ratings) -> None:
    """Without times, a repeated purchase looks like a repeated row, so only the whole can tell."""
    bought = events[events.values > 0].summed()
    shared = np.count_nonzero(bought.are_in(pairs.matrix()))
    if shared > _MOST * min(len(pairs), max(len(bought), FEW)):
        raise DataError(
            f"the model has {shared:,} of these {len(bought):,} pairs already, and without times "
            f"it cannot tell which events are new: give only the new ones, or {_OVERRIDE}"
        )


def _last_times(pairs: Ratings, rows: Ratings) -> np.ndarray:
    """For each row, the time that the model has for its pair, or minus infinity."""
    stored, wanted = pairs.pair_keys(), rows.pair_keys()
    order = stored.argsort()
    at = order[stored.searchsorted(wanted, sorter=order).clip(max=len(pairs) - 1)]
    return np.where(stored[at] == wanted, np.asarray(pairs.times)[at], -np.inf)


def _without_counted(pairs: Ratings, events: Ratings, returns: Returns | None) -> Ratings:
    """A model has counted a pair's purchases up to its last event, and returns up to its last."""
    times, own_last = np.asarray(events.times), _last_times(pairs, events)
    is_counted = (events.values > 0) & (times <= own_last)
    if returns is not None:
        is_counted |= times <= returns.last_times(events)
    elif is_counted.any():  # then the table overlaps with the model's, and so may its returns
        is_counted |= (
            np.isfinite(own_last) & (events.values < 0) & (times <= np.asarray(pairs.times).max())
        )
    if not is_counted.any():
        return events
    if is_counted.all():
        raise DataError(f"the model has all of these events already; {_OVERRIDE}")
    log.warning(
        f"{is_counted.sum():,} events are left out, as the model has their pairs up to that time "
        f"already; {_OVERRIDE}"
    )
    return events[~is_counted]
