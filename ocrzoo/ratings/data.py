"""The ratings of a run: read or generated, shuffled, and split."""

from __future__ import annotations

import logging
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.machine import available_memory
from ocrzoo.ratings.planted import planted_ratings
from ocrzoo.ratings.reading import read_ratings
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.table import UNKNOWN, Ratings, hold_out
from ocrzoo.training.seeds import Stream, rng_for

log = logging.getLogger(__name__)

_FLATTERING = "training ratings, so the score flatters"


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
        held, title = _without_training_pairs(held, ratings)
        return Data(ratings, ratings, held, title, fingerprint + val.digest())
    count = settings.val_size or min(
        100_000, max(len(ratings) // 40, min(1500, len(ratings) // 10))
    )
    if count > len(ratings) // 3:
        raise SettingsError(f"val_size may be at most a third of the {len(ratings):,} ratings")
    ratings, cut = hold_out(ratings, count, rng)
    if cut == len(ratings):
        log.warning("Too few ratings to set some aside: scoring on the training ratings")
        return Data(ratings, ratings, ratings, _FLATTERING, fingerprint)
    title = "held-out ratings, which also chose the weights"
    return Data(ratings, ratings[:cut], ratings[cut:], title, fingerprint)


def _without_training_pairs(held: Ratings, train: Ratings) -> tuple[Ratings, str]:
    """The ratings of --val whose pair is not also in --data, and what to call them."""
    known = np.flatnonzero((held.users != UNKNOWN) & (held.items != UNKNOWN))
    twice = np.zeros(len(held), bool)
    if len(known):
        twice[known] = np.asarray(train.matrix()[held.users[known], held.items[known]]).ravel()
    if twice.all():
        log.warning("Every rating of --val is also in --data: scoring on training ratings")
        return held, _FLATTERING
    if twice.any():
        log.warning("%d ratings of --val are also in --data, and are not scored", twice.sum())
    return held[~twice], "validation ratings, which also chose the weights"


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
