"""The ratings of a run: read or generated, shuffled, and split."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import Ids, Ratings, hold_out
from ocrzoo.ratings.data.catalogue import Catalogue
from ocrzoo.ratings.data.matching import in_model_rows, mismatch
from ocrzoo.ratings.data.reading import TableReader
from ocrzoo.ratings.data.returns import Returns
from ocrzoo.ratings.data.updates import Earlier, joined, new_ratings
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.system.machine import available_memory

log = logging.getLogger(__name__)

_SCORED_ON_TRAINING = "training ratings, so the score is too optimistic"

_CHUNK = 1 << 18


def table_reader(settings: RatingSettings, timed: bool = False, val: bool = False) -> TableReader:
    options = settings.columns, settings.sep, settings.skip_bad, settings.time_column
    return TableReader(settings.val if val else settings.data, *options, timed)


def check_times(settings: RatingSettings, ratings: Ratings) -> None:
    if settings.split == "time" and ratings.times is None:
        raise SettingsError('`split="time"` needs a column of times: name it with `time_column`')


class RatingSplit(NamedTuple):
    everything: Ratings  # all that --data holds
    train: Ratings
    held: Ratings
    title: str  # the held-out ratings, in words
    fingerprint: str
    updates: tuple[str, ...] = ()  # a digest of each table that --update has added
    returns: Returns | None = None
    columns: tuple[tuple[str, ...], str | None] = (), None  # as `TableReader.column_names` gives
    catalogue: Catalogue | None = None
    val: Ratings | None = None  # `held` under the items of --val, which may have no events

    def held_among(self, items: Ids) -> Ratings:
        """What is held out, for a model with a catalogue's items after those of `train`."""
        return self.held if self.val is None else self.val.with_items_of(items)


def load_data(settings: RatingSettings) -> RatingSplit:
    timed = settings.split == "time" and settings.val is None
    if settings.data is None:
        ratings = _generate(settings)
    else:
        ratings = table_reader(settings, timed).ratings()
        if timed:
            check_times(settings, ratings)
        _suggest_implicit(ratings.values)
    fingerprint = (ratings if timed else replace(ratings, times=None)).digest()
    rng = rng_for(settings.seed, Stream.SPLIT)
    if settings.val is not None:
        return _with_val(settings, hold_out(ratings, 0, rng)[0], fingerprint)
    count = settings.val_size or min(
        100_000, max(len(ratings) // 40, min(1500, len(ratings) // 10))
    )
    if count > len(ratings) // 3:
        raise SettingsError(f"val_size may be at most a third of the {len(ratings):,} ratings")
    ratings, cut = hold_out(ratings, 0 if timed else count, rng)
    if timed and ratings.times is not None:  # the latest go last; the others stay shuffled
        cut -= count
        is_late = ratings.times.argsort(kind="stable").argsort() >= cut
        ratings = ratings[is_late.argsort(kind="stable")]
    if cut == len(ratings):
        log.warning("Too few ratings to set some aside: scoring on the training ratings")
        return RatingSplit(ratings, ratings, ratings, _SCORED_ON_TRAINING, fingerprint)
    title = f"{'latest' if timed else 'held-out'} ratings, which also chose the weights"
    return RatingSplit(ratings, ratings[:cut], ratings[cut:], title, fingerprint)


def load_updated(settings: RatingSettings, model: Earlier, trained: np.ndarray) -> RatingSplit:
    """A model's ratings with those of a table. Those that it was not `trained` on stay held out."""
    earlier, new = new_ratings(model, table_reader(settings).ratings(), settings.as_new)
    stays = ~earlier.are_in(new.matrix())
    if not stays.all():
        log.info(f"{np.sum(~stays):,} new ratings replace those that the model has for their pairs")
    is_held = stays & ~trained & (settings.val is None)
    train, held = joined(earlier[stays & ~is_held], new), earlier[is_held]
    fingerprint = replace(joined(train, held), times=None).digest()
    train, _ = hold_out(train, 0, rng_for(settings.seed, Stream.SPLIT))
    if settings.val is not None:
        return _with_val(settings, train, fingerprint)
    if not len(held):
        return RatingSplit(train, train, new, _SCORED_ON_TRAINING, fingerprint)
    return RatingSplit(
        joined(train, held), train, held, "ratings that the first run held out", fingerprint
    )


def _with_val(settings: RatingSettings, ratings: Ratings, fingerprint: str) -> RatingSplit:
    val = table_reader(settings, val=True).ratings()
    held, named = match_val(settings, val, ratings)
    scored, title = _without_training_pairs(held, ratings)
    fingerprint += replace(val, times=None).digest()
    return RatingSplit(ratings, ratings, held[scored], title, fingerprint, val=named[scored])


def match_val(settings: RatingSettings, val: Ratings, train: Ratings) -> tuple[Ratings, Ratings]:
    """The pairs of --val as `RatingSplit.held` has them, and as `RatingSplit.val` does."""
    if settings.item_features is not None and mismatch(val.item_ids, train.item_ids, "items", ""):
        raise DataError(
            "`val` chooses the weights, so it needs items that have events in `data`. "
            "Score a table of only new items with ocrzoo evaluate"
        )
    held = in_model_rows(val, train.user_ids, train.item_ids, "`val`")
    return held, replace(held, item_ids=val.item_ids, items=val.items)


def _suggest_implicit(values: np.ndarray) -> None:
    """Unlike ratings, counts are whole, mostly small, and now and then very large."""
    some = values[:: max(1, len(values) // 100_000)]
    low, middle, high = values.min(), np.median(some), values.max()
    is_skewed = high - middle > 4 * (middle - max(low, 0)) and high > 10
    mostly_once = low == middle == 1 and high > 2
    if low == high or ((is_skewed or mostly_once or low > 1e7) and (some == some.round()).all()):
        kind = "times" if low > 1e7 else "counts"
        reason = f"All values are {low:g}" if low == high else f"The values look like {kind}"
        log.warning('%s. If the rows are clicks or orders, `feedback="implicit"` is better', reason)


def _without_training_pairs(held: Ratings, train: Ratings) -> tuple[np.ndarray, str]:
    """Marks the ratings of --val whose pair is not also in --data, and says what to call them."""
    twice = held.are_in(train.matrix())
    if twice.all():
        log.warning("Every rating of `val` is also in `data`: scoring on training ratings")
        return twice, _SCORED_ON_TRAINING
    if twice.any():
        log.warning("%d ratings of `val` are also in `data`, and are not scored", twice.sum())
    return ~twice, "validation ratings, which also chose the weights"


def _generate(settings: RatingSettings) -> Ratings:
    if settings.val is not None or settings.columns or settings.sep:
        raise SettingsError("`val`, `columns` and `sep` need `data`")
    if settings.split == "time":
        raise SettingsError('`split="time"` needs `data` with a column of times')
    rows, count = settings.users + settings.items, settings.epoch_size or 200_000
    size = 60 * count + rows * (200 + 8 * settings.planted_rank)
    if size > available_memory():
        raise SettingsError(
            f"generating these ratings would take {size / 1e9:,.0f} GB, more than is free"
        )
    rng = rng_for(settings.seed, Stream.BANK)
    ratings = planted_ratings(
        settings.users, settings.items, count, settings.planted_rank, settings.noise, rng
    )
    log.info(
        f"Generated {count:,} ratings by {settings.users:,} users of {settings.items:,} items, "
        f"with {settings.planted_rank} factors and noise of {settings.noise:g} RMSE"
    )
    return ratings


def planted_ratings(
    users: int, items: int, count: int, factors: int, noise: float, rng: np.random.Generator
) -> Ratings:
    """`count` distinct pairs rated 3.5 + biases + a product of so many factors + Gaussian noise.

    No model can have a held-out RMSE below `noise`. A few users and items hold most ratings.
    """
    if count > users * items // 2:
        raise SettingsError(
            f"{count:,} ratings would fill over half of {users:,} users by {items:,} items: "
            "lower `epoch_size`, or set more users and items"
        )
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        more = 1000 + int(1.2 * (count - len(pairs)))
        drawn = _skewed(rng, users, more, 1.5) * items + _skewed(rng, items, more, 2.5)
        pairs = np.unique(np.concatenate([pairs, drawn]))
    rng.shuffle(pairs)
    user, item = (part.astype(np.int32) for part in np.divmod(pairs[:count], items))
    spread = np.append(np.full(factors, (0.5 / factors) ** 0.25), 0.35).astype(np.float32)
    p, q = (
        rng.standard_normal((rows, factors + 1), np.float32) * spread for rows in (users, items)
    )
    values = 3.5 + noise * rng.standard_normal(count, np.float32)
    for start in range(0, count, _CHUNK):
        part = slice(start, start + _CHUNK)
        a, b = p[user[part]], q[item[part]]
        values[part] += np.einsum("nk,nk->n", a[:, :-1], b[:, :-1]) + a[:, -1] + b[:, -1]
    return Ratings(
        Ids(list(map(str, range(users)))), Ids(list(map(str, range(items)))), user, item, values
    )


def _skewed(rng: np.random.Generator, rows: int, count: int, power: float) -> np.ndarray:
    return (rows * rng.random(count) ** power).astype(np.int64)
