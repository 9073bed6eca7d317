"""The hidden folder in which a command writes its results, before they are moved into place.

The folder lists the names that its run has claimed, and holds a lock that the system releases
however the process ends. So other runs can tell a live claim from what a killed run left.
"""

import json
import os
import random
import secrets
import shutil
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ocrzoo.errors import StoreError

PREFIX = ".ocrzoo-draft-"
_LOCK, _CLAIMS, _FILES = "lock", "claims.json", "files"
_TRIES, _LONGEST_WAIT = 8, 0.05  # seconds
_TIME_TO_LOCK = 0.2  # seconds, between making a folder and locking it
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_in_use: dict[Path, int] = {}  # the process that made each folder, which alone may delete it


@contextmanager
def draft_folder(parent: Path, names: Iterable[str]) -> Iterator[Path]:
    """Claim these names in `parent`, and give an empty folder there that no other run has.

    It is removed afterwards, and so is a `parent` that was made for it and stayed empty.
    """
    own = parent / (PREFIX + secrets.token_hex(8))
    made = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    lock = FileLock(own / _LOCK)
    with _removed_on_stop(own):
        try:
            own.mkdir(parents=True)
            (own / _FILES).mkdir()
            with suppress(OSError, NotImplementedError):  # some network drives have no locks
                lock.acquire()
            _claim(own, set(map(os.path.normcase, names)))
            yield own / _FILES
        finally:
            lock.release()
            _remove(own)
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()


def _claim(own: Path, names: set[str]) -> None:
    """Publish our claim, then read the others'. Of two claimants, at least one sees the conflict.

    If both do, they withdraw and try again after random waits, so that one of them wins.
    """
    for _ in range(_TRIES):
        (own / _FILES / _CLAIMS).write_text(json.dumps(list(names)))
        (own / _FILES / _CLAIMS).replace(own / _CLAIMS)
        others = (
            one for one in own.parent.glob(PREFIX + "*") if one != own and not one.is_symlink()
        )
        taken = [name for folder in others for name in _live_claims(folder) if name in names]
        if not taken:
            return
        (own / _CLAIMS).unlink()
        time.sleep(random.SystemRandom().uniform(0, _LONGEST_WAIT))
    path = own.parent / min(taken)
    raise StoreError(f"another run is writing {path}: wait for it, or choose another name")


def _live_claims(folder: Path) -> list[str]:
    """The names that another run holds. If that run is dead, its drafts are removed."""
    with suppress(OSError, NotImplementedError, ValueError):  # it has ended, or cannot be asked
        names: list[str] = json.loads((folder / _CLAIMS).read_bytes())
        try:
            with FileLock(folder / _LOCK, timeout=0):
                pass
        except Timeout:
            return names
        _remove(folder)
    return []


def remove_leftovers(parent: Path) -> None:
    """Remove the drafts of killed runs, also of one that had not yet claimed anything."""
    for folder in parent.glob(PREFIX + "*"):
        with suppress(OSError, NotImplementedError):  # another run holds it, or it cannot be asked
            if not folder.is_symlink() and time.time() - folder.stat().st_mtime > _TIME_TO_LOCK:
                with FileLock(folder / _LOCK, timeout=0):
                    pass
                _remove(folder)


def _remove(folder: Path) -> None:
    """Delete the drafts before the claims, which let a later run finish a removal cut short."""
    shutil.rmtree(folder / _FILES, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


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
            signal.signal(number, signal.SIG_DFL)


def _stop(number: int, frame: object) -> None:
    for folder, process in _in_use.copy().items():
        if process == os.getpid():
            _remove(folder)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container does not die of the signal
