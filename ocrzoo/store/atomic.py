"""Writing files so that a kill or a full disk leaves either the old ones or the new ones.

Files that belong together are first written into a hidden folder. Renaming that folder makes them
the current ones, all at once. They are then moved into place one by one. If that is cut short,
readers find them through `current_path`, and the next writer finishes the moves.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ocrzoo.errors import StoreError, first_line

Writer = Callable[[Path], object]

_DRAFTS, _READY, _LOCK = ".ocrzoo-drafts", ".ocrzoo-ready", ".ocrzoo-lock"
_REMOVE = ".remove"  # an empty X.remove among the new files says that X is obsolete


def write_file(path: Path, write: Writer) -> None:
    """Replace one file, in a folder that other processes may be writing to."""
    draft = path.with_name(f".ocrzoo-draft-{os.getpid()}")
    try:
        with _writing(path):
            _fill(draft, write)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_files(folder: Path, writers: Mapping[str, Writer], remove: Iterable[str] = ()) -> None:
    """Replace these files and delete those of `remove`, as one change. Hold the folder's lock."""
    drafts = folder / _DRAFTS
    try:
        with _writing(folder):
            drafts.mkdir()
            for name in remove:
                (drafts / (name + _REMOVE)).touch()
        for name, write in writers.items():
            with _writing(folder / name):
                _fill(drafts / name, write)
        with _writing(folder):
            drafts.replace(folder / _READY)
    finally:
        _tidy(folder)


def current_path(folder: Path, name: str) -> Path:
    """Where the current version of a file is, even if its writer was killed."""
    ready = folder / _READY / name
    return ready if os.path.exists(ready) else folder / name


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs and exports out of a folder, and finish what a killed one left."""
    from filelock import FileLock, Timeout  # the runtime has no use for it

    # The system releases the lock however the process ends, so none goes stale.
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise StoreError(f"another run is using {folder}: give this one its own --out") from None
    except OSError as error:
        raise StoreError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        _tidy(folder)
        yield
    finally:
        (folder / _LOCK).unlink(missing_ok=True)
        lock.release()


def _fill(draft: Path, write: Writer) -> None:
    write(draft)
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


def _tidy(folder: Path) -> None:
    """Drop unfinished drafts, and move finished ones into place."""
    shutil.rmtree(folder / _DRAFTS, ignore_errors=True)
    if (ready := folder / _READY).is_dir():
        with _writing(folder):
            for path in sorted(ready.iterdir(), key=lambda path: path.suffix != _REMOVE):
                if path.suffix == _REMOVE:
                    (folder / path.stem).unlink(missing_ok=True)
                    path.unlink()
                else:
                    path.replace(folder / path.name)
            ready.rmdir()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror or first_line(error)}") from error
