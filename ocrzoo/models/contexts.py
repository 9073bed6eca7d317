"""Getting contexts ready for work, so that CPU contexts cannot deadlock in MXNet's OpenBLAS.

Every CPU context has an engine thread of its own. The OpenBLAS in MXNet's wheels can run only one
multi-threaded call at a time, and a second caller waits in a loop that the compiler has made
endless. A call from an engine thread that has one OpenMP thread never enters that code. So at most
one context in a process may compute with several threads.

A context's number of threads is never raised again, because MKL-DNN sizes the buffers of its
cached kernels for the number of threads that they were made with.
"""

from __future__ import annotations

import ctypes
import functools
import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from ocrzoo._mxnet import mx
from ocrzoo.models.gpu import prepare_gpu

_FIRST_REPLICA = 100  # above the context numbers that --devices takes
_POOL_THREADS = 16  # what MXNET_ENGINE_TYPE=ThreadedEngine shares among all contexts

T = TypeVar("T")

_lock = threading.Lock()
_multi_threaded: dict[int, bool] = {}  # by the number of each CPU context that is in use
_callbacks: list[Any] = []  # the engine may still be returning from one


def prepare_context(context: Any) -> Any:
    """Call before using `context`. The first CPU context keeps its threads, and others get one."""
    if context.device_type == "gpu":
        prepare_gpu(context)
    else:
        with _lock:
            if context.device_id not in _multi_threaded:
                taken = any(_multi_threaded.values()) or context.device_id >= _FIRST_REPLICA
                if single := taken or _engine_threads() > 1:
                    _use_one_thread(context)
                _multi_threaded[context.device_id] = not single
    return context


def replica_contexts(contexts: Sequence[Any]) -> list[Any]:
    """Where the replicas of a data-parallel step run.

    Several CPU replicas get contexts of their own with one thread each. They then do not compete
    for the cores, and the contexts that the rest of the program uses keep their threads.
    """
    if sum(context.device_type == "cpu" for context in contexts) > 1:
        contexts = [
            mx.cpu(_FIRST_REPLICA + number) if context.device_type == "cpu" else context
            for number, context in enumerate(contexts)
        ]
    return [prepare_context(context) for context in contexts]


def call_for(context: Any, work: Callable[[], T]) -> T:
    """Call `work`, which queues operators on `context`, and give its result.

    MXNet shares one set of scratch buffers among all CPU operators that one Python thread queues,
    which makes replicas wait for each other. So each CPU replica is fed by a thread of its own.
    """
    if context.device_type != "cpu" or context.device_id < _FIRST_REPLICA:
        return work()
    result: Future[T] = Future()
    _feeder(context.device_id).put((work, result))
    return result.result()


@functools.cache
def _feeder(number: int) -> queue.SimpleQueue[Any]:
    """Its thread never ends, because that would free buffers which cached graphs refer to."""
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def call(work: Callable[[], Any], result: Future[Any]) -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    def serve() -> None:
        while True:
            call(*calls.get())

    threading.Thread(target=serve, name=f"ocrzoo-replica-{number}", daemon=True).start()
    return calls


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
