"""A walk through the rank and the penalty, one at a time, for as long as the error falls."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.settings import RatingSettings

_STRIDES = (("wd", 1.6), ("factor_size", 2.0), ("wd", 1.25))
_MOST_MOVES = 6
_MOST_RANK = {"bayes": 64}


def search(
    start: RatingSettings, keys: Sequence[str], trial: Callable[[RatingSettings], float]
) -> RatingSettings:
    """The settings with the lowest `trial` found. Only `keys` change."""
    error, best = functools.cache(lambda wd, rank: trial(_with(start, wd, rank))), start
    for key, stride in _STRIDES:
        if key not in keys or getattr(best, key) is None:
            continue
        for factor in (stride, 1 / stride):
            before = best
            for _ in range(_MOST_MOVES):
                wd, rank = best.wd, best.factor_size or 1
                if key == "wd":
                    wd = float(f"{(wd or 0) * factor:.3g}")
                else:
                    rank = min(max(1, round(rank * factor)), _MOST_RANK.get(start.solver, 256))
                current = error(best.wd, best.factor_size)
                try:
                    if error(wd, rank) >= current:
                        break
                except SettingsError:  # these tables would not fit in memory
                    break
                best = _with(start, wd, rank)
            if best is not before:
                break
    error(best.wd, best.factor_size)
    return best


def _with(settings: RatingSettings, wd: float | None, rank: int) -> RatingSettings:
    return dataclasses.replace(settings, wd=wd, factor_size=rank)
