"""Getting contexts ready for work, so that CPU contexts cannot deadlock in MXNet's OpenBLAS.

Every CPU context has an engine thread of its own. The OpenBLAS in MXNet's wheels can run only one
multi-threaded call at a time, and a second caller waits in a loop that the compiler has made
endless. A call from an engine thread that has one OpenMP thread never enters that code. So only
cpu(0) computes with several threads.

A context's number of threads is never raised again, because MKL-DNN sizes the buffers of its
cached kernels for the number of threads that they were made with.
"""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.gpu import prepare_gpu
from ocrzoo.system.parallel import on_thread

_POOL_THREADS = 16  # what MXNET_ENGINE_TYPE=ThreadedEngine shares among all contexts

T = TypeVar("T")

_lock = threading.Lock()
_prepared: set[int] = set()  # the numbers of CPU contexts
_callbacks: list[Any] = []  # the engine may still be returning from one


def prepare_context(context: Any) -> Any:
    """Call before using `context`. Every CPU context but the first gets one thread."""
    if context.device_type == "gpu":
        prepare_gpu(context)
    else:
        with _lock:
            if context.device_id not in _prepared and (context.device_id or _engine_threads() > 1):
                _use_one_thread(context)
            _prepared.add(context.device_id)
    return context


def replica_contexts(contexts: Sequence[Any]) -> list[Any]:
    """Where the replicas of a data-parallel step run: each CPU among them gets one thread."""
    return [
        prepare_context(mx.cpu(1 + number) if context.device_type == "cpu" else context)
        for number, context in enumerate(contexts)
    ]


def single_threaded_contexts(count: int) -> list[Any]:
    """CPU contexts that compute side by side, with one thread each.

    Their numbers are low, because MXNet's profiler aborts on one far above the number of cores.
    """
    return [prepare_context(mx.cpu(1 + number)) for number in range(count)]


def feeding_thread(context: Any) -> str | None:
    """The name of the lasting thread that queues a context's operators, or None if any may.

    MXNet shares one set of scratch buffers among all CPU operators that one Python thread queues,
    which makes replicas wait for each other. So each CPU replica is fed by a thread of its own.
    """
    is_replica = context.device_type == "cpu" and context.device_id > 0
    return f"replica-{context.device_id}" if is_replica else None


def call_for(context: Any, work: Callable[[], T]) -> T:
    """Call `work`, which queues operators on `context`, and give its result."""
    thread = feeding_thread(context)
    return on_thread(thread, work).result() if thread else work()


def _engine_threads() -> int:
    """How many engine threads serve one CPU context."""
    engine = os.environ.get("MXNET_ENGINE_TYPE")
    if engine == "NaiveEngine":  # it computes in the caller's thread
        return 0
    if engine == "ThreadedEngine":
        return _POOL_THREADS
    return int(os.environ.get("MXNET_CPU_WORKER_NTHREADS") or 1)


def _use_one_thread(context: Any) -> None:
    """OpenMP keeps its number of threads for each thread, so the engine's own must set it."""
    count, library = _engine_threads(), mx.base._LIB
    all_set = threading.Barrier(count + 1)  # holding each thread sends the next call to another

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    def set_one(run_context: int, argument: int) -> None:
        library.MXSetNumOMPThreads(1)
        all_set.wait()

    _callbacks.append(set_one)
    where = (ctypes.c_int32 * 2)(context.device_typeid, context.device_id)
    for _ in range(count):
        mx.base.check_call(
            library.MXEnginePushSync(set_one, None, None, where, None, 0, None, 0, None, 0, None)
        )
    all_set.wait()


os.register_at_fork(after_in_child=_prepared.clear)  # it has none of its parent's threads
