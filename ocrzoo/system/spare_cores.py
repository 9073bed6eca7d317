"""Doing work before its result is needed, on cores that would otherwise be idle."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any, TypeVar

from ocrzoo.system.parallel import ignore_ctrl_c

LOWEST_PRIORITY = 19
_MOST_PROCESSES = 3
_IDLE_SECONDS = 2  # then a process ends, also if its parent was killed

Result = TypeVar("Result")


class SpareCores:
    """Helper processes of the lowest priority. Nobody waits for them, so they cost no time."""

    def __init__(self, count: int = 0) -> None:
        self._count = min(count, _MOST_PROCESSES)
        self._pool: Any = None

    def start(self, calls: Sequence[Callable[[], Result]]) -> Callable[[], list[Result]]:
        """Gives a function that collects the results. It makes the unfinished calls itself.

        So a call must give the same result wherever it is made, and may be made twice.
        """
        futures = list(map(self._submit, calls))

        def collect() -> list[Result]:
            # The helpers go on from the first call, so this begins with the last.
            pairs = zip(calls[::-1], futures[::-1], strict=True)
            return [one.result() if _has_succeeded(one) else call() for call, one in pairs][::-1]

        return collect

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def _submit(self, call: Callable[[], Result]) -> Any:
        if self._count > 0:
            with suppress(OSError, BrokenExecutor):  # as where no process may be started
                self._pool = self._pool or self._new_pool()
                return self._pool.submit(call)
        return Future()

    def _new_pool(self) -> Any:
        from loky import ProcessPoolExecutor  # its processes do not run the user's script again

        single = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return ProcessPoolExecutor(
            self._count, timeout=_IDLE_SECONDS, initializer=_step_back, env=single
        )


def _has_succeeded(future: Future[Any]) -> bool:
    """If a call has not started, it never will."""
    return not future.cancel() and future.done() and future.exception() is None


def _step_back() -> None:
    ignore_ctrl_c()
    os.nice(LOWEST_PRIORITY)
