"""Going through a user's files, and naming those that fail or are not used."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ocrzoo.errors import DataError, counted

log = logging.getLogger(__name__)

_NAMES_SHOWN = 50


_FAULTS_SHOWN = 50
_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "__pycache__", "lost+found"}


def stop_or_skip(faults: Sequence[str], skip_bad: bool) -> None:
    """Raise a DataError that lists the faults, or with `skip_bad` give them as a warning."""
    remedy = "`skip_bad=True` goes on without"
    shown = "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN])
    if len(faults) > _FAULTS_SHOWN:
        shown += f"\n  and {len(faults) - _FAULTS_SHOWN} more"
    if faults and skip_bad:
        log.warning(f"Skipping {len(faults)} with faults:{shown}")
    elif len(faults) == 1:
        raise DataError(f"{faults[0]} ({remedy} it)")
    elif faults:
        raise DataError(f"{len(faults)} samples have faults; {remedy} them:{shown}")


def walk(
    folder: Path,
    on_error: Callable[[str], None] | None = None,
    on_hidden: Callable[[str], None] | None = None,
) -> list[str]:
    """Every file below the folder, sorted. Hidden ones and system folders go to `on_hidden`.

    A folder that cannot be read is a DataError, or else `on_error` is given the message.
    """

    def unreadable(error: OSError) -> None:
        message = f"cannot read the folder {error.filename}: {error.strerror}"
        if on_error is None:
            raise DataError(message) from error
        on_error(message)

    paths: list[str] = []
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        hidden = {name for name in folders if name[0] == "." or name.lower() in _SYSTEM_FOLDERS}
        hidden |= {name for name in files if name.startswith((".", "~$"))}
        folders[:] = sorted(set(folders) - hidden)
        paths += [os.path.join(parent, name) for name in files if name not in hidden]
        if on_hidden:
            for name in sorted(hidden):
                on_hidden(os.path.join(parent, name))
    return sorted(paths)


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


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def name_unused(files: Iterable[str], used: Iterable[str]) -> None:
    unused = sorted(set(files).difference(used))
    name_skipped(unused, "file", "with neither an image that can be read nor labels that are used")
