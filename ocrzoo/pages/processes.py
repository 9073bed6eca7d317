"""Reading pages in worker processes. Much of a page's time goes to Python, which threads share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor

from ocrzoo.errors import DataError
from ocrzoo.pages.input.sources import PageSource
from ocrzoo.pages.page import Page
from ocrzoo.system.parallel import ignore_ctrl_c, ordered_map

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
            for result in _mapped(read, noted(), workers):
                unfinished.popleft()
                yield result
            return
        except BrokenExecutor:  # any of the pages that were being read may have caused it
            while unfinished:
                yield _read_alone(read, unfinished.popleft())


def _mapped(read: Read, sources: Iterable[PageSource], workers: int) -> Iterator[Page | DataError]:
    # loky's processes start without running the user's script again.
    from loky import ProcessPoolExecutor

    single = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pool = ProcessPoolExecutor(workers, timeout=30, initializer=ignore_ctrl_c, env=single)
    return ordered_map(read, sources, max(2, workers), pool)


def _read_alone(read: Read, source: PageSource) -> Page | DataError:
    try:
        (result,) = _mapped(read, [source], workers=1)
    except BrokenExecutor:
        return DataError(f"{source.name}: the process that read it died; memory may have run out")
    return result
