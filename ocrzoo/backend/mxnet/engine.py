"""Queuing a Python function among MXNet's operators, so that nobody has to wait for its turn."""

import ctypes
import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

from ocrzoo.backend.mxnet import mx, nd

_queued: dict[int, Callable[[], None]] = {}
_errors: list[Exception] = []
_keys = itertools.count(1)


def queue_operator(name: bytes, work: Callable[[], None], writes: Sequence[Any]) -> None:
    """The engine calls `work` as it would an operator that writes these arrays of one CPU context.

    `work` must not wait for an array. If it fails, the next call of this function raises its error.
    """
    if _errors:
        raise _errors.pop()
    key = next(_keys)
    _queued[key] = work
    context = writes[0].context
    where = (ctypes.c_int32 * 2)(context.device_typeid, context.device_id)
    arrays = None, 0, mx.base.c_handle_array(writes), len(writes)
    mx.base.check_call(
        mx.base._LIB.MXEnginePushSyncND(
            _run, ctypes.c_void_p(key), None, where, *arrays, None, 0, name
        )
    )


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
def _run(run_context: int, key: int) -> None:
    try:
        _queued[key]()
    except Exception as error:
        _errors.append(error)
    del _queued[key]


def _finish() -> None:
    """A fork waits for the engine while it holds Python's lock, which the functions need."""
    if _queued:
        nd.waitall()


os.register_at_fork(before=_finish)
