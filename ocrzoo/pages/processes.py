"""Reading pages in worker processes. Much of a page's time goes to Python, which threads share."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor

from ocrzoo.errors import DataError
from ocrzoo.pages.input.sources import PageSource
from ocrzoo.pages.page import Page
from ocrzoo.system.parallel import work_ahead

Read = Callable[[PageSource], Page | DataError]


def read_in_processes(
    read: Read, sources: Iterator[PageSource], workers: int
) -> Iterator[Page | DataError]:
    """As `map`. A page that kills its process fails, and the others are still read."""
    unfinished: deque[PageSource] = deque()

    def noted() -> Iterator[PageSource]:
        for source in sources:
            unfinished.append(source)
            yield source

    while True:
        try:
            for result in work_ahead(read, noted(), workers, processes=True):
                unfinished.popleft()
                yield result
            return
        except BrokenExecutor:  # any of the pages that were being read may have caused it
            while unfinished:
                yield _read_alone(read, unfinished.popleft())


def _read_alone(read: Read, source: PageSource) -> Page | DataError:
    try:
        (result,) = work_ahead(read, [source], 1, processes=True)
    except BrokenExecutor:
        return DataError(f"{source.name}: the process that read it died; memory may have run out")
    return result
