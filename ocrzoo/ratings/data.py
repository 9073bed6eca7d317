"""The ratings of a run: read or generated, shuffled, and split."""

from __future__ import annotations

import logging
from typing import NamedTuple

from ocrzoo.errors import SettingsError
from ocrzoo.machine import available_memory
from ocrzoo.ratings.planted import planted_ratings
from ocrzoo.ratings.reading import read_ratings
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.table import Ratings, hold_out
from ocrzoo.training.seeds import Stream, rng_for

log = logging.getLogger(__name__)


class Data(NamedTuple):
    everything: Ratings  # all that --data holds
    train: Ratings
    held: Ratings
    title: str  # the held-out ratings, in words
    fingerprint: str


def load_data(settings: RatingSettings) -> Data:
    ratings = (
        _generate(settings)
        if settings.data is None
        else read_ratings(settings.data, settings.columns, settings.sep)
    )
    fingerprint, rng = ratings.digest(), rng_for(settings.seed, Stream.SPLIT)
    if settings.val is not None:
        ratings, _ = hold_out(ratings, 0, rng)
        val = read_ratings(settings.val, settings.columns, settings.sep)
        held = val.in_rows_of(ratings.user_ids, ratings.item_ids)
        title = "validation ratings, which also chose the weights"
        return Data(ratings, ratings, held, title, fingerprint + val.digest())
    count = settings.val_size or min(
        100_000, max(len(ratings) // 40, min(1500, len(ratings) // 10))
    )
    if count > len(ratings) // 3:
        raise SettingsError(f"val_size may be at most a third of the {len(ratings):,} ratings")
    ratings, cut = hold_out(ratings, count, rng)
    if cut == len(ratings):
        log.warning("Too few ratings to set some aside: scoring on the training ratings")
        return Data(
            ratings, ratings, ratings, "training ratings, so the score flatters", fingerprint
        )
    title = "held-out ratings, which also chose the weights"
    return Data(ratings, ratings[:cut], ratings[cut:], title, fingerprint)


def _generate(settings: RatingSettings) -> Ratings:
    if settings.val is not None or settings.columns or settings.sep:
        raise SettingsError("--val, --columns and --sep go with --data")
    rows, count = settings.users + settings.items, settings.epoch_size or 200_000
    if (size := 60 * count + rows * (200 + 8 * settings.planted_rank)) > available_memory():
        raise SettingsError(
            f"generating these ratings would take {size / 1e9:,.0f} GB, more than is free"
        )
    rng = rng_for(settings.seed, Stream.BANK)
    ratings = planted_ratings(
        settings.users, settings.items, count, settings.planted_rank, settings.noise, rng
    )
    log.info(
        "Generated %s ratings by %s users of %s items: rank %d, with a noise floor of %g RMSE",
        *(f"{number:,}" for number in (count, settings.users, settings.items)),
        settings.planted_rank,
        settings.noise,
    )
    return ratings
