"""Naming the files of a folder that a run does not use."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ocrzoo.errors import counted

log = logging.getLogger(__name__)

_NAMES_SHOWN = 50


@dataclass
class Counts:
    """Names each input of `predict` that fails or is skipped, and counts them for the end."""

    on_error: Callable[[object], None]
    read: int = 0
    failed: int = 0
    skipped: int = 0

    def fail(self, error: object) -> None:
        self.failed += 1
        self.on_error(error)

    def skip(self, name: str, reason: str) -> None:
        self.skipped += 1
        log.warning("Skipped %s: %s", name, reason)

    def report(self, noun: str) -> None:
        if self.read or self.failed + self.skipped > 1:  # one refusal stays one line
            read = counted(self.read, noun)
            log.info(f"Read {read}; {self.failed:,} failed; {self.skipped:,} skipped.")


def some_of(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def name_skipped(names: Sequence[str], noun: str, reason: str) -> None:
    """One warning for all that are left out for one reason, if there are any."""
    if names:
        log.warning("Skipping %s %s: %s", counted(len(names), noun), reason, some_of(names))
