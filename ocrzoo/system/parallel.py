"""Calling a function on many items in threads, in their order and in bounded memory."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    pool: Executor | None = None,
) -> Iterator[Result]:
    """As `map`. Unlike an executor's `map`, it works only a little ahead of its consumer.

    A `pool` of as many workers takes the place of the threads, and is shut down at the end.
    """
    if threads < 2:
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    pool = pool or ThreadPoolExecutor(threads, thread_name_prefix="ocrzoo")
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
        pool.shutdown()


def ignore_ctrl_c() -> None:
    """For a worker process: its parent stops it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
