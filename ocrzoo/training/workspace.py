"""The folder that a run writes to, held by that run alone."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ocrzoo.errors import SettingsError, StoreError
from ocrzoo.store.folder import DESCRIPTION, PARAMS
from ocrzoo.training.checkpoint import CHECKPOINT
from ocrzoo.training.settings import Settings

_LOCK = ".lock"


@contextmanager
def workspace(settings: Settings) -> Iterator[Path]:
    """Make and lock the run's folder. One that a refused run made is taken away again."""
    named = settings.resume or settings.out
    try:
        made = not (named and Path(named).exists())
        folder = Path(named) if named else _new_folder(settings.model)
        folder.mkdir(parents=True, exist_ok=True)
        # The system releases the lock however the process ends, so none goes stale.
        lock = FileLock(folder / _LOCK)
        lock.acquire(timeout=0)
    except Timeout:
        raise StoreError(f"another run is using {folder}: give this one its own --out") from None
    except OSError as error:
        raise StoreError(f"cannot write to {named or 'runs/'}: {error.strerror}") from error
    try:
        if not (settings.resume or settings.overwrite):
            if (folder / CHECKPOINT).exists():
                raise SettingsError(
                    f"{folder} holds an unfinished run: continue it with --resume {folder}, "
                    "or start again with --overwrite"
                )
            if (folder / DESCRIPTION).exists() or (folder / PARAMS).exists():
                raise SettingsError(f"{folder} holds a model: choose another --out, or --overwrite")
        yield folder
    finally:
        (folder / _LOCK).unlink(missing_ok=True)
        lock.release()
        if made:
            with suppress(OSError):
                folder.rmdir()


def _new_folder(model: str) -> Path:
    for number in itertools.count(1):
        folder = Path("runs", f"{model}-{number}").absolute()
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder
