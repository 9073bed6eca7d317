"""Coordinate search: the penalty and the factor size change in turn, while the error falls."""

import functools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from ocrzoo.errors import SettingsError, counted
from ocrzoo.wording import logger

log = logger(__name__)

FORMAT_VERSION = 1
_STRIDES = (("wd", 1.6), ("factor_size", 2.0), ("wd", 1.25))
_MOST_MOVES = 6


class Candidate(NamedTuple):
    factor_size: int
    wd: float | None  # None for a solver that has no penalty


def search(
    best: Candidate, keys: Collection[str], trial: Callable[[Candidate], float], most_factors: int
) -> Candidate:
    """The candidate with the lowest error found, starting at `best`. Only `keys` change."""
    error = functools.cache(trial)
    error(best)
    for key, stride in _STRIDES:
        if key not in keys or getattr(best, key) is None:
            continue
        for factor in (stride, 1 / stride):
            before = best
            for _ in range(_MOST_MOVES):
                size = min(max(1, round(best.factor_size * factor)), most_factors)
                wd = float(f"{(best.wd or 0) * factor:.3g}")
                moved = best._replace(wd=wd) if key == "wd" else best._replace(factor_size=size)
                try:
                    if error(moved) >= error(best):
                        break
                except SettingsError:  # these tables would not fit in memory
                    break
                best = moved
            if best is not before:
                break
    return best


def warn_of_short_search(trials: int, settings: str = "the settings") -> None:
    log.warning(
        f"--max-seconds ended the search for {settings} after {counted(trials, 'trial')}, "
        "so the model may be worse than it could be: allow more time, or give no limit"
    )


def tuning_record(
    trials: list[dict[str, Any]], metrics: dict[str, Any], seconds: float
) -> dict[str, Any]:
    """The content of tuning.json."""
    content = {"trials": trials, "metrics": metrics, "seconds": seconds}
    return {"format_version": FORMAT_VERSION, **content}
