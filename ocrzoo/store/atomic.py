"""Writing files so that a kill or a full disk leaves the old ones whole."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ocrzoo.errors import StoreError, first_line

Writer = Callable[[Path], object]


def write_files(folder: Path, writers: Mapping[str, Writer]) -> None:
    """Let each writer fill a draft, and put the drafts in place only when all are on disk."""
    drafts = {name: folder / f".draft-{name}" for name in writers}
    try:
        for name, write in writers.items():
            write(drafts[name])
            with drafts[name].open("rb+") as file:
                os.fsync(file.fileno())
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise StoreError(
            f"cannot write {folder / name}: {error.strerror or first_line(error)}"
        ) from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
