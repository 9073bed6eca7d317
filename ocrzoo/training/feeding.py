"""Making batches ahead of the training loop, in threads or in processes."""

import functools
import itertools
import tempfile
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from ocrzoo.errors import TrainingError
from ocrzoo.system.handover import hand_over, take_over
from ocrzoo.system.parallel import can_start_processes, open_pool, results_in_order, work_ahead
from ocrzoo.training.task import WHOLE, Batch, Shard, Source, Task


@contextmanager
def feeding(task: Task, first: int, shard: Shard) -> Iterator[Iterator[Batch]]:
    """The task's batches from number `first` on, with their workers running."""
    source = task.source
    if shard != WHOLE:
        source = source._replace(make=functools.partial(source.make, shard=shard))
    with closing(prefetch(source, first, task.settings.workers)) as batches:
        yield itertools.repeat(next(batches)) if task.settings.dummy_iter else batches


def prefetch(source: Source, start: int, workers: int) -> Generator[Batch, None, None]:
    """Batches `start`, `start + 1` and so on, in order whatever the number of workers."""
    if not (workers and source.holds_gil and can_start_processes()):
        yield from work_ahead(source.make, itertools.count(start), workers)
        return
    try:
        yield from _from_processes(source, start, min(workers, source.lanes or workers))
    except BrokenExecutor as error:
        raise TrainingError(
            "an input worker died; if memory ran out, lower `workers` or `batch_size`"
        ) from error


def _from_processes(source: Source, start: int, workers: int) -> Iterator[Batch]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ocrzoo-")))
        maker, lanes = hand_over(source.make, folder / "maker"), source.lanes or workers
        pools = [stack.enter_context(open_pool(1, True, folder=folder)) for _ in range(workers)]
        futures = (
            pools[number % lanes % workers].submit(_make, maker, number)
            for number in itertools.count(start)
        )
        for path in results_in_order(futures, workers):
            batch = take_over(path)
            path.unlink()
            yield batch


def _make(maker: Path, number: int) -> Path:
    return hand_over(_maker_of_worker(maker)(number), maker.with_name(str(number)))


_maker_of_worker = functools.lru_cache(1)(take_over)
