"""Naming the files of a folder that a run does not use."""

import logging
from collections.abc import Sequence

log = logging.getLogger(__name__)

_NAMES_SHOWN = 50


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
    return ", ".join(names[:_NAMES_SHOWN]) + more


def name_skipped(names: Sequence[str], noun: str, reason: str) -> None:
    """One warning for all that are left out for one reason, if there are any."""
    if names:
        log.warning("Skipping %s %s: %s", counted(len(names), noun), reason, some_of(names))
