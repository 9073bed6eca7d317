"""The events of a run: added up for each pair of a user and an item, and split."""

import logging
from dataclasses import replace

import numpy as np

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, Ratings, hold_out
from ocrzoo.ratings.data.reading import read_events
from ocrzoo.ratings.data.split import Data, DataOptions
from ocrzoo.seeds import Stream, rng_for

log = logging.getLogger(__name__)

FLATTERING = "training pairs, so the score is too optimistic"
_MOST_HELD = 100_000
_ENOUGH_USERS = 100  # with fewer, a score is mostly chance


def load_events(options: DataOptions, earlier: Ratings | None = None) -> Data:
    """Each pair occurs once. With `earlier` pairs, the new ones are what is held out."""
    if options.data is None:
        raise SettingsError("implicit feedback needs --data: a table of who chose what")
    timed = options.split != "random" if earlier is None else earlier.times is not None
    events = options.read(read_events, options.data, timed)
    if options.time_column and earlier is not None and not timed:
        log.warning("--time-column is not used: the model was trained without times")
    if earlier is None:
        everything = events.summed()
    else:
        before, events = _in_common_rows(earlier, events)
        everything = _joined(before, events).summed()
    fingerprint = everything.digest()
    if options.val is not None:
        val = options.read(read_events, options.val).summed()
        held = _new(val.in_rows_of(everything.user_ids, everything.item_ids), everything)
        if not len(held):
            raise DataError("--val holds no pair of a known user and an item that is new to them")
        title = "validation pairs, which also chose the settings and the weights"
        return Data(everything, everything, held, title, fingerprint + val.digest())
    if earlier is not None:
        held = _new(events.summed(), before)
        return Data(everything, before, held, "new pairs", fingerprint)
    if (options.val_size or 0) > len(everything) // 3:
        raise SettingsError(f"val_size may be at most a third of the {len(everything):,} pairs")
    rng = rng_for(options.seed, Stream.SPLIT)
    train, held, title = _by_time(events, options.val_size) or at_random(
        everything, rng, options.val_size
    )
    if not len(held):
        log.warning("Too few events to set some aside: scoring on the training events")
        return Data(everything, everything, everything, FLATTERING, fingerprint)
    return Data(everything, train, held, title, fingerprint)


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
    firsts = -np.asarray(pairs.times)
    count = count or max(1, min(_MOST_HELD, len(pairs) // 10))
    totals = pairs.counts()[0]
    ends, own = totals.cumsum(), firsts[np.lexsort((firsts, pairs.users))]
    shares = np.ceil(totals * count / len(pairs)).astype(int)
    moments = {
        "latest pairs": np.sort(firsts)[-count],
        "pairs, the latest of each user": own[ends - shares][events.users],
    }
    for title, moment in moments.items():
        is_late = events.times >= moment
        if not is_late.all():
            # Users who came only after one moment stay unknown; those with one event keep it.
            is_late &= np.ndim(moment) == 0 or (own[ends - totals][events.users] < moment)
            train = events[~is_late].summed()
            held = _new(events[is_late].summed(), train)
            if len(np.unique(held.users)) >= min(_ENOUGH_USERS, len(totals) / 4):
                return train, held, title
    log.warning("The times do not set enough events apart, so random ones are held out")
    return None


def _new(pairs: Ratings, train: Ratings) -> Ratings:
    """Those pairs that could be recommended: the user is known, and did not have the item."""
    is_known = (pairs.users != UNKNOWN) & (train.counts()[0][pairs.users] > 0)
    return pairs[is_known & ~pairs.are_in(train.matrix())]


def _in_common_rows(earlier: Ratings, events: Ratings) -> tuple[Ratings, Ratings]:
    user_ids = Ids(sorted({*earlier.user_ids.names, *events.user_ids.names}))
    item_ids = Ids(sorted({*earlier.item_ids.names, *events.item_ids.names}))
    if len(item_ids) == len(earlier.item_ids) + len(events.item_ids):
        log.warning(
            f"The model knows none of these items: {events.item_ids.names[0]!r} is among them, "
            f"and {earlier.item_ids.names[0]!r} among its own. Check the ids and the columns"
        )
    earlier, events = (own.in_rows_of(user_ids, item_ids) for own in (earlier, events))
    if earlier.are_in(events.matrix()).mean() > 0.9:
        log.warning("The model has most of these events already, and they now count twice")
    return earlier, events


def _joined(earlier: Ratings, events: Ratings) -> Ratings:
    """Events without a time count as the latest."""
    users, items, values = (
        np.concatenate([getattr(earlier, name), getattr(events, name)])
        for name in ("users", "items", "values")
    )
    joined = Ratings(earlier.user_ids, earlier.item_ids, users, items, values)
    if earlier.times is None:
        return joined
    times = np.full(len(events), earlier.times.max()) if events.times is None else events.times
    last, usual, new = earlier.times.max(), np.median(earlier.times), np.median(times)
    if last > 1e7 and not last / 50 < new < last * 50:
        raise DataError(
            f"the new events have times like {new:.0f}, and the model's end at {last:.0f}: "
            "give them in the same unit"
        )
    if new < usual:
        log.warning("The new events are older than most that the model has, and so count less")
    return replace(joined, times=np.concatenate([earlier.times, times]))
