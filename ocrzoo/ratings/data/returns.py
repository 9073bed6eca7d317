"""An event with a negative value is a return, which cancels that much of a purchase."""

import logging
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import Ids, Ratings, plain_id
from ocrzoo.store.folder import ModelFolder, as_damage

log = logging.getLogger(__name__)

RETURNS = "returns.npz"
_ROUNDING = 1e-6  # 0.1 and 0.2 are cancelled by 0.3, though float32 leaves this share of them


class Returns(NamedTuple):
    """The time of the last return of each pair that had one, so that an update can tell new ones.

    A pair is known by a hash of its ids, since a return may have cancelled all their events.
    """

    keys: np.ndarray = np.zeros(0, np.uint64)  # sorted
    times: np.ndarray = np.zeros(0)

    @classmethod
    def of(cls, folder: ModelFolder) -> "Returns | None":
        """None for a model that has no record of them."""
        if RETURNS not in folder.description["files"]:
            return None
        with as_damage(folder.file(RETURNS)), np.load(folder.file(RETURNS)) as arrays:
            return cls(arrays["keys"], arrays["times"])

    def plus(self, events: Ratings) -> "Returns":
        """With the returns among these events."""
        returns = events[events.values < 0]
        if returns.times is None or not len(returns):
            return self
        keys, at = np.unique(np.append(self.keys, _pair_hashes(returns)), return_inverse=True)
        np.maximum.at(
            times := np.full(len(keys), -np.inf), at, np.append(self.times, returns.times)
        )
        return Returns(keys, times)

    def last_times(self, events: Ratings) -> np.ndarray:
        """For each event, that of its pair, or minus infinity."""
        if not len(self.keys):
            return np.full(len(events), -np.inf)
        keys = _pair_hashes(events)
        at = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.times[at], -np.inf)


def _pair_hashes(events: Ratings) -> np.ndarray:
    def hashes(ids: Ids, rows: np.ndarray, role: bytes) -> np.ndarray:
        used, at = np.unique(rows, return_inverse=True)
        names = (plain_id(ids[row]).encode(errors="replace") for row in used)
        digests = b"".join(blake2b(name, digest_size=8, person=role).digest() for name in names)
        return np.frombuffer(digests, "<u8")[at]

    users = hashes(events.user_ids, events.users, b"user")
    return np.asarray(users ^ hashes(events.item_ids, events.items, b"item"))


def cancel_returns(events: Ratings) -> Ratings:
    """A return cancels earlier purchases of its user and item, oldest first."""
    is_return = events.values < 0
    if not is_return.any():
        return events
    rows = np.flatnonzero(events.are_in(events[is_return].matrix()))  # of the pairs with a return
    affected = events[rows]
    times = np.zeros(len(affected)) if affected.times is None else affected.times
    order = np.lexsort((affected.values < 0, times, affected.pair_keys()))
    rows, affected = rows[order], affected[order]
    _, firsts, pair = np.unique(affected.pair_keys(), return_index=True, return_inverse=True)

    def running(amounts: np.ndarray) -> np.ndarray:
        """The sum so far within each pair."""
        sums = amounts.cumsum()
        return np.asarray(sums - (sums - amounts)[firsts][pair])

    signed = affected.values.astype(np.float64)
    bought = signed.clip(min=0)
    # Returns that have no earlier purchase in this table are ignored.
    excess = -np.minimum.reduceat(running(signed), firsts).clip(max=0)
    cancelled = np.bincount(pair, bought - signed) - excess
    left = np.clip(running(bought) - cancelled[pair], 0, bought)
    values = events.values.copy()
    values[rows] = np.where(left > _ROUNDING * bought, left, 0)
    if not values.any():
        raise DataError("no event is left: negative values count as returns, and cancel the others")
    returns = is_return.sum()
    log.warning(
        f"{returns:,} rows with a negative value are taken as returns: each is subtracted from "
        f"its user's purchases of its item, which cancels {np.sum(values == 0) - returns:,} of them"
    )
    return replace(events, values=values)[values > 0].without_unused_ids()
