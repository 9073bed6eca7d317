"""The hidden folder in which a result is written, before it is moved into place.

Each result's name has its own such folder, with a lock that the system releases however the process
ends. Whoever holds the lock may write the result, and clears away what a killed run left.
"""

import errno
import hashlib
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ocrzoo.errors import StoreError

HIDDEN = ".ocrzoo"  # all of ocrzoo's own files and folders begin so
PREFIX = f"{HIDDEN}-draft"
_LOCK = "lock"
_PATIENCE = 0.2  # seconds: a run that only clears away leftovers holds a lock for less
_TRIES = 100
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP)
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_in_use: dict[Path, int] = {}  # the process that made each folder, which alone may delete it


@contextmanager
def draft_folder(parent: Path, name: str = os.curdir) -> Iterator[Path]:
    """Claim this name in `parent`, or `parent` itself, and give a private folder for the drafts.

    It is removed afterwards, and so is a `parent` that was made for it and stayed empty.
    """
    from filelock import Timeout  # slow to import, and loading a model needs none

    made = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    home = _home(parent, name)
    try:
        lock = _lock(home, _PATIENCE)
    except Timeout:
        raise StoreError(
            f"another run is writing {parent / name}: wait for it, or choose another name"
        ) from None
    try:
        if lock.is_locked:
            _clear(home)
        with new_drafts(parent, name) as drafts:
            with suppress(OSError):  # its disk has no permissions
                drafts.chmod(drafts.stat().st_mode & ~0o077)
            yield drafts
    finally:
        _unlock(home, lock)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


@contextmanager
def new_drafts(parent: Path, name: str = os.curdir) -> Iterator[Path]:
    """A further folder for drafts, for one who has claimed the name or is alone in `parent`."""
    drafts = _home(parent, name) / secrets.token_hex(8)
    with _removed_on_stop(drafts):
        try:
            drafts.mkdir(parents=True)
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
            with suppress(OSError):
                drafts.parent.rmdir()


def remove_leftovers(parent: Path) -> None:
    """Remove the drafts of killed runs."""
    for home in parent.glob(PREFIX + "*"):
        with suppress(OSError):  # such as Timeout: another run holds it
            if not home.is_symlink() and (lock := _lock(home, 0)).is_locked:
                _clear(home)
                _unlock(home, lock)


def _home(parent: Path, name: str) -> Path:
    digest = hashlib.sha256(os.fsencode(os.path.normcase(name))).hexdigest()
    return parent / f"{PREFIX}-{digest[:16]}"


def _lock(home: Path, timeout: float) -> Any:
    """The lock, which is not held on a network drive that has none."""
    from filelock import FileLock

    lock = FileLock(home / _LOCK)
    home.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(_TRIES):  # the last holder may remove the folder at any moment
        try:
            home.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout, poll_interval=0.01)
        except (FileNotFoundError, FileExistsError):
            continue
        except (OSError, NotImplementedError) as error:
            if getattr(error, "errno", errno.ENOSYS) not in _NO_LOCKS:
                raise
            return lock
        if (home / _LOCK).exists():
            return lock
        lock.release()
    raise FileExistsError(errno.EEXIST, f"{home} is in the way")


def _unlock(home: Path, lock: Any) -> None:
    with suppress(OSError):  # Windows deletes the file when it is released
        (home / _LOCK).unlink()
    lock.release()
    with suppress(OSError):
        home.rmdir()


def _clear(home: Path) -> None:
    for path in home.iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != _LOCK:
            path.unlink()


@contextmanager
def _removed_on_stop(folder: Path) -> Iterator[None]:
    """Catch the signals that would end the process at once. A program's own handlers stay."""
    on_main = threading.current_thread() is threading.main_thread()
    caught = [one for one in _STOP_SIGNALS if on_main and signal.getsignal(one) == signal.SIG_DFL]
    _in_use[folder] = os.getpid()
    for number in caught:
        signal.signal(number, _stop)
    try:
        yield
    finally:
        del _in_use[folder]
        for number in caught:
            if signal.getsignal(number) == _stop:
                signal.signal(number, signal.SIG_DFL)


def _stop(number: int, frame: object) -> None:
    for folder, process in _in_use.copy().items():
        if process == os.getpid():
            shutil.rmtree(folder.parent, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container does not die of the signal
