"""Data-loading workers, which make batches ahead of the steps that use them."""

import itertools
from collections import deque
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

from ocrzoo.errors import TrainingError
from ocrzoo.system.parallel import ignore_ctrl_c
from ocrzoo.training.task import Batch, Source


def queue_length(workers: int) -> int:
    return 2 * workers + 1 if workers else 0


def prefetch(source: Source, start: int, workers: int) -> Generator[Batch, None, None]:
    """Batches `start`, `start + 1` and so on, in order whatever the number of workers."""
    if not workers:
        yield from map(source.make, itertools.count(start))
        return
    if source.holds_gil:
        # loky starts clean interpreters without running the user's script again, and its idle
        # workers leave by themselves if this process is killed.
        from loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(workers, timeout=30, initializer=ignore_ctrl_c)
    else:
        pool = ThreadPoolExecutor(workers, thread_name_prefix="ocrzoo-input")
    numbers = itertools.count(start)
    try:
        queue = deque(pool.submit(source.make, next(numbers)) for _ in range(queue_length(workers)))
        while True:
            batch = queue.popleft().result()
            queue.append(pool.submit(source.make, next(numbers)))
            yield batch
    except BrokenExecutor as error:
        raise TrainingError(
            "an input worker died; if memory ran out, lower --workers or --batch-size"
        ) from error
    finally:
        pool.shutdown(**{"kill_workers" if source.holds_gil else "cancel_futures": True})
