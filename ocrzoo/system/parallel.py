"""Working side by side: a pool of threads or of processes, and threads that last."""

import functools
import multiprocessing
import os
import queue
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_IDLE_SECONDS = 30  # then a worker process gives its memory back
_lock = threading.Lock()


def can_start_processes() -> bool:
    """The workers of Dask and of `multiprocessing.Pool` may not."""
    return not multiprocessing.current_process().daemon


@contextmanager
def open_pool(
    workers: int, processes: bool = False, niceness: int = 0, folder: Path | None = None
) -> Iterator[Executor]:
    """A pool of threads, or of `processes` if there can be any.

    Those end with their parent. If that was killed, they remove its temporary `folder`.
    """
    if not (processes and can_start_processes()):
        threads = ThreadPoolExecutor(workers, thread_name_prefix="ocrzoo")
        try:
            yield threads
        finally:
            threads.shutdown(cancel_futures=True)
        return
    from loky import ProcessPoolExecutor  # its processes do not run the user's script again

    pool = ProcessPoolExecutor(
        workers,
        timeout=_IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(os.getpid(), niceness, folder),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        yield pool
        pool.shutdown(kill_workers=niceness > 0)  # on a busy machine, those may never get a core
    finally:
        pool.shutdown(kill_workers=True)  # loky fails here if any future has been cancelled


def _start_worker(parent: int, niceness: int, folder: Path | None) -> None:
    import psutil

    def end_with_parent() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.2)
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent stops it
    threading.Thread(target=end_with_parent, daemon=True).start()
    if niceness:
        os.nice(niceness)


def queue_length(workers: int) -> int:
    """The most items that `work_ahead` has under way."""
    return 2 * workers + 1 if workers else 0


def work_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, processes: bool = False
) -> Generator[Result, None, None]:
    """As `map`, by workers that stay only a little ahead of the consumer. 0 works in its thread."""
    if not workers:
        yield from map(function, items)
        return
    with open_pool(workers, processes) as pool:
        yield from results_in_order((pool.submit(function, item) for item in items), workers)


def results_in_order(futures: Iterable[Future[Result]], workers: int) -> Iterator[Result]:
    """It takes no more of the futures than keep so many workers busy."""
    running: deque[Future[Result]] = deque()
    for future in futures:
        running.append(future)
        if len(running) == queue_length(workers):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """As `work_ahead`, with no more than `threads` at work: a single one is the consumer's."""
    return work_ahead(function, items, threads if threads > 1 else 0)


def on_thread(name: str, work: Callable[[], Result]) -> Future[Result]:
    """Queue `work` on the thread of this name, which lasts as long as the process.

    MXNet keeps its scratch buffers for each thread, and PyTorch the plans of cuDNN.
    """
    result: Future[Result] = Future()
    with _lock:
        _lasting_thread(name).put((work, result))
    return result


@functools.cache
def _lasting_thread(name: str) -> queue.SimpleQueue[Any]:
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def call(work: Callable[[], Any], result: Future[Any]) -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    def serve() -> None:
        while True:
            call(*calls.get())

    threading.Thread(target=serve, name=f"ocrzoo-{name}", daemon=True).start()
    return calls


if hasattr(os, "register_at_fork"):  # a forked process has none of its parent's threads
    os.register_at_fork(after_in_child=_lasting_thread.cache_clear)


class Threads:
    """Lasting threads that share out one piece of work, which should release the GIL."""

    def __init__(self, threads: int | Sequence[str | None]) -> None:
        """Give their number, or their names, of which None is the caller's own thread."""
        if isinstance(threads, int):
            threads = [None, *(f"helper-{number}" for number in range(1, threads))]
        self._names, self.count = threads, len(threads)

    def map(self, part: Callable[[int], Result]) -> list[Result]:
        """Call `part` with each thread's number, on that thread."""
        calls = [(name, functools.partial(part, n)) for n, name in enumerate(self._names)]
        futures = {call: on_thread(name, call) for name, call in calls if name}
        try:
            own = {call: call() for name, call in calls if not name}
        finally:
            for future in futures.values():  # all end before any error is raised
                future.exception()
        return [futures[call].result() if name else own[call] for name, call in calls]

    def each(self, work: Callable[[Item], Result], parts: Sequence[Item]) -> list[Result]:
        """A thread takes the next part when it is free, so a busy core holds nobody up."""
        waiting = iter(list(enumerate(parts)))
        done: dict[int, Result] = {}
        self.map(lambda _: [done.setdefault(at, work(part)) for at, part in waiting])
        return [done[at] for at in range(len(parts))]
