"""The events of a run: added up for each pair of a user and an item, and split."""

import logging
from dataclasses import replace

import numpy as np

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ratings, hold_out
from ocrzoo.ratings.data.returns import Returns, cancel_returns
from ocrzoo.ratings.data.split import RatingSplit, check_times, match_val, table_reader
from ocrzoo.ratings.data.updates import Earlier, joined, new_events, table_digest
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.seeds import Stream, rng_for

log = logging.getLogger(__name__)

_SCORED_ON_TRAINING = "training pairs, so the score is too optimistic"
_MOST_HELD = 100_000
_ENOUGH_USERS = 100  # with fewer, a score is mostly chance


def load_events(settings: RatingSettings) -> RatingSplit:
    """Each pair occurs once."""
    reader = table_reader(settings, timed=settings.split != "random")
    table = reader.events_and_returns()
    data = _split(settings, cancel_returns(table))
    return data._replace(returns=Returns().plus(table), columns=reader.column_names())


def _split(settings: RatingSettings, events: Ratings) -> RatingSplit:
    check_times(settings, events)
    everything = events.summed()
    if settings.val is not None:
        return _with_val(settings, everything)
    fingerprint = everything.digest()
    if (settings.val_size or 0) > len(everything) // 3:
        raise SettingsError(f"val_size may be at most a third of the {len(everything):,} pairs")
    rng = rng_for(settings.seed, Stream.SPLIT)
    train, held, title = _by_time(events, settings.val_size) or at_random(
        everything, rng, settings.val_size
    )
    if not len(held):
        log.warning("Too few events to set some aside: scoring on the training events")
        return RatingSplit(everything, everything, everything, _SCORED_ON_TRAINING, fingerprint)
    return RatingSplit(everything, train, held, title, fingerprint)


def load_update(settings: RatingSettings, earlier: Earlier) -> RatingSplit:
    """The pairs of a model with those of a table. The new ones are what is held out."""
    timed = earlier.pairs.times is not None
    if settings.time_column and not timed:
        log.warning("`time_column` is not used: the model was trained without times")
    reader = table_reader(settings, timed)
    table = reader.events_and_returns()
    before, events = new_events(earlier, table, settings.as_new)
    everything = cancel_returns(joined(before, events)).summed()
    if settings.val is not None:
        data = _with_val(settings, everything)
    else:
        held = _recommendable(everything.in_rows_of(before.user_ids, before.item_ids), before)
        held = held.in_rows_of(everything.user_ids, everything.item_ids)
        data = RatingSplit(everything, everything, held, "new pairs", everything.digest())
    # An earlier release's model has counted returns that it has no record of.
    returns = None if earlier.returns is None else earlier.returns.plus(table)
    updates = (*earlier.updates, table_digest(table))
    return data._replace(updates=updates, returns=returns, columns=reader.column_names())


def _with_val(settings: RatingSettings, everything: Ratings) -> RatingSplit:
    val = table_reader(settings, val=True).events().summed()
    held, named = match_val(settings, val, everything)
    if not (scored := _are_recommendable(held, everything)).any():
        raise DataError("`val` holds no pair of a known user and an item that is new to them")
    title = "validation pairs, which also chose the settings and the weights"
    fingerprint = everything.digest() + val.digest()
    return RatingSplit(everything, everything, held[scored], title, fingerprint, val=named[scored])


def at_random(
    pairs: Ratings, rng: np.random.Generator, count: int | None = None
) -> tuple[Ratings, Ratings, str]:
    """The pairs to train on, a random tenth to score on, and its name."""
    pairs, cut = hold_out(pairs, count or min(_MOST_HELD, len(pairs) // 10), rng)
    return pairs[:cut], pairs[cut:], "held-out pairs"


def _by_time(events: Ratings, count: int | None) -> tuple[Ratings, Ratings, str] | None:
    """Hold out all after one moment or, if few known users were active then, each one's last."""
    if events.times is None:
        return None
    pairs = replace(events, times=-events.times).summed()
    first_times = -np.asarray(pairs.times)
    count = count or max(1, min(_MOST_HELD, len(pairs) // 10))
    totals = pairs.counts()[0]
    ends, by_user = totals.cumsum(), first_times[np.lexsort((first_times, pairs.users))]
    shares = np.ceil(totals * count / len(pairs)).astype(int)
    moments = {
        "latest pairs": np.sort(first_times)[-count],
        "pairs, the latest of each user": by_user[ends - shares][events.users],
    }
    for title, moment in moments.items():
        is_late = events.times >= moment
        if not is_late.all():
            # Users who came only after one moment stay unknown; those with one event keep it.
            is_late &= np.ndim(moment) == 0 or (by_user[ends - totals][events.users] < moment)
            train = events[~is_late].summed()
            held = _recommendable(events[is_late].summed(), train)
            if len(np.unique(held.users)) >= min(_ENOUGH_USERS, len(totals) / 4):
                return train, held, title
    log.warning("The times do not set enough events apart, so random ones are held out")
    return None


def _recommendable(pairs: Ratings, train: Ratings) -> Ratings:
    return pairs[_are_recommendable(pairs, train)]


def _are_recommendable(pairs: Ratings, train: Ratings) -> np.ndarray:
    """A pair is if its user is known, and did not have the item."""
    is_known = (pairs.users != UNKNOWN) & (train.counts()[0][pairs.users] > 0)
    return np.asarray(is_known & ~pairs.are_in(train.matrix()))
