"""Work that a run needs later, and that idle cores may do meanwhile."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ocrzoo.system.parallel import can_start_processes, open_pool

_LOWEST_PRIORITY = 19
_MOST_PROCESSES = 3


class Deferred:
    """A call that gives the same result wherever it is made. Nobody waits for a helper's."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.call = call
        self.future: Future[Any] = Future()

    def result(self) -> Any:
        has_succeeded = self.future.done() and not self.future.exception()
        return self.future.result() if has_succeeded else self.call()


def results_of(work: Sequence[Deferred]) -> list[Any]:
    """The helpers go on from the first call, so this makes the unfinished ones from the last."""
    return [one.result() for one in work[::-1]][::-1]


@contextmanager
def in_idle_time(work: Sequence[Deferred], helpers: int) -> Iterator[None]:
    """Within this block, processes of the lowest priority do the work."""
    with ExitStack() as stack:
        if work and helpers and can_start_processes():
            count = min(helpers, _MOST_PROCESSES)
            with suppress(OSError, BrokenExecutor):  # as under a limit on processes
                pool = stack.enter_context(open_pool(count, True, _LOWEST_PRIORITY))
                for one in work:
                    one.future = pool.submit(one.call)
        yield
