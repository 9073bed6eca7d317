"""An event with a negative value is a return, which cancels that much of a purchase."""

import logging
from dataclasses import replace

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import Ratings

log = logging.getLogger(__name__)

_ROUNDING = 1e-6  # 0.1 and 0.2 are cancelled by 0.3, though float32 leaves this share of them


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
