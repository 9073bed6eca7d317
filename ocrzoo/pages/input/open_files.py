"""Files that stay open from one of their pages to the next.

Opening a PDF or finding a TIFF's frame takes longer the more pages the file has.
"""

import atexit
import functools
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

_MOST_IDLE = 8
_MOST_BYTES = 32 << 20  # the libraries keep what they read, so a file is opened anew after these

Handle = TypeVar("Handle")


@dataclass
class _Open:
    key: Hashable
    handle: Any
    closing: ExitStack
    bytes_read: float = 0


_idle: list[_Open] = []
_lock = threading.Lock()


@contextmanager
def kept_open(
    key: Hashable, opening: Callable[[], AbstractContextManager[Handle]], page_bytes: float
) -> Iterator[Handle]:
    """Borrow an open file for a page of about this size. No other thread has it meanwhile."""
    with _lock:
        found = next((one for one in reversed(_idle) if one.key == key), None)
        _idle[:] = [one for one in _idle if one is not found]
    if found is None:
        closing = ExitStack()
        found = _Open(key, closing.enter_context(opening()), closing)
        _close_at_exit()
    try:
        yield found.handle
    except BaseException:
        found.closing.close()
        raise
    found.bytes_read += page_bytes
    if found.bytes_read > _MOST_BYTES:
        found.closing.close()
    else:
        with _lock:
            _idle.append(found)
        close_files(keep=_MOST_IDLE)


def close_files(keep: int = 0) -> None:
    """Close those that no thread is using, but for the latest `keep`."""
    with _lock:
        oldest = _idle[: max(0, len(_idle) - keep)]
        del _idle[: len(oldest)]
    for one in oldest:
        one.closing.close()


@functools.cache
def _close_at_exit() -> None:
    """Once a file has been opened, so that this runs before its library shuts down."""
    atexit.register(close_files)


def _forget() -> None:
    """A child would share its place in each file with its parent."""
    global _lock
    _lock = threading.Lock()
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
