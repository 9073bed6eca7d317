"""The threads of the solvers that run on the CPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """Runs the parts of a kernel side by side; the kernels release the GIL."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(1, count - 1), thread_name_prefix="ocrzoo-solver")

    def map(self, part: Callable[[int], T]) -> list[T]:
        others = [self._pool.submit(part, number) for number in range(1, self.count)]
        return [part(0), *(other.result() for other in others)]

    def each(self, work: Callable[[Any], T], parts: Sequence[Any]) -> list[T]:
        """A thread takes the next part when it is free, so a busy core holds nobody up."""
        waiting = iter(list(enumerate(parts)))
        done: dict[int, T] = {}
        self.map(lambda _: [done.setdefault(at, work(part)) for at, part in waiting])
        return [done[at] for at in range(len(parts))]
