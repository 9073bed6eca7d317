"""Searching for settings: they change in turn, each along its grid, while that helps."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ocrzoo.errors import counted

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

Point = TypeVar("Point", bound=Any)  # a NamedTuple of settings


def coordinate_search(
    best: Point, grids: Iterable[tuple[str, Sequence[Any]]], improves: Callable[[Point, bool], bool]
) -> Point:
    """Move each named setting up its grid, or else down, and give the last point that improved.

    `improves` tries a point against the best so far. It is also told if this is a first move.
    """
    for key, grid in grids:
        start = getattr(best, key)
        for way in ([v for v in grid if v > start], [v for v in grid[::-1] if v < start]):
            for number, value in enumerate(way):
                if not improves(moved := best._replace(**{key: value}), number == 0):
                    break
                best = moved
            if getattr(best, key) != start:
                break
    return best


def warn_of_short_search(trials: int, settings: str = "the settings") -> None:
    log.warning(
        f"`max_seconds` ended the search for {settings} after {counted(trials, 'trial')}, "
        "so the model may be worse than it could be: allow more time, or give no limit"
    )


def tuning_record(
    trials: list[dict[str, Any]], metrics: dict[str, Any], seconds: float
) -> dict[str, Any]:
    """The content of tuning.json."""
    content = {"trials": trials, "metrics": metrics, "seconds": seconds}
    return {"format_version": FORMAT_VERSION, **content}
