"""The workers of a job. Rank 0 runs the ordinary loop, and the others follow its orders."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import msgspec
import numpy as np

from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.errors import SettingsError
from ocrzoo.training.distributed.cluster import WorkerPlace
from ocrzoo.training.distributed.server import COLUMNS, FIRST_BOARD, MATRICES, Rule, StatusColumn
from ocrzoo.training.loop import WARM_UP_STEPS
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.task import Batch, Learner, Shard

ASYNC_STEPS = 10  # asynchronous workers meet this often, which bounds how far they drift apart


class WorkerLearner(Learner, Protocol):
    def connect(self) -> str:
        """Set up the servers, together with the others. Gives a digest of the weights it holds."""


class WorkerGroup:
    """This worker's connection to the servers and, through them, to the other workers."""

    def __init__(self, store: Any, place: WorkerPlace) -> None:
        rank, servers = store.rank if place.rank is None else place.rank, place.servers
        self.store, self.shard = store, Shard(rank, store.num_workers)
        self.fills = store.rank == 0  # MXNet takes a new key's value from this worker alone
        self.sync = "async" not in store.type
        self._steers = False  # whether the servers take their learning rate from the statuses
        # MXNet sends a small array to the server `key * 9973 % servers`: a prime, so each gets one.
        self._boards = list(range(FIRST_BOARD, FIRST_BOARD + servers))

    @property
    def leads(self) -> bool:
        return self.shard.rank == 0

    def connect(
        self,
        arrays: Mapping[int, np.ndarray],
        optimizer: Optimizer | None = None,
        dense: bool = False,
    ) -> None:
        """Give the servers these flat arrays. Without an optimizer they only sum what they get."""
        self._steers = optimizer is not None
        if optimizer is None:
            del self._boards[1:]
        elif self.leads:
            rule = msgspec.json.encode(Rule(optimizer, dense)).decode()
            self.store._send_command_to_servers(0, rule)
        empty = nd.zeros((self.shard.workers, COLUMNS))
        self.store.init(self._boards, [empty] * len(self._boards))
        for key, array in arrays.items():
            self.store.init(key, to_device(array, mx.cpu()))

    def push(self, gradients: Mapping[int, np.ndarray]) -> None:
        for key, gradient in gradients.items():
            self.store.push(key, to_device(gradient, mx.cpu()))

    def pull(self, key: int, size: int) -> np.ndarray:
        self.store.pull(key, array := nd.empty(size))
        return np.asarray(array.asnumpy())

    def sum(self, gradient: np.ndarray) -> np.ndarray:
        """The sum of all workers' gradients, from synchronous servers."""
        self.push({MATRICES: gradient})
        return self.pull(MATRICES, len(gradient))

    def exchange(self, row: np.ndarray) -> np.ndarray:
        """Write this worker's row of the status table. Gives the table, once all have written."""
        if self._steers:
            nd.waitall()  # or the next step's rate could overtake this step's gradients
        mine = np.zeros((self.shard.workers, COLUMNS), np.float32)
        mine[self.shard.rank] = row
        mine[self.shard.rank, StatusColumn.PRESENT] = 1
        statuses = [nd.array(mine) for _ in self._boards]
        self.store.push(self._boards, statuses)
        self._meet()
        self.store.pull(self._boards, statuses)
        found: list[np.ndarray] = [status.asnumpy() for status in statuses]
        self._meet()
        return found[0]

    def refuse_differences(self, facts: dict[str, str]) -> None:
        row = np.zeros(COLUMNS)
        for column, fact in enumerate(facts.values(), 1):
            # Three bytes are exact in float32. The rate is read from this row too, but not used.
            row[column] = int.from_bytes(hashlib.sha256(fact.encode()).digest()[:3], "big")
        status = self.exchange(row)
        if self._steers and not status[0, StatusColumn.HAS_RULE]:
            raise SettingsError(
                "the servers are MXNet's own: import ocrzoo's mx before MXNet in their script"
            )
        for column, name in enumerate(facts, 1):
            for rank in np.flatnonzero(status[:, column] != status[0, column]):
                raise SettingsError(f"worker {rank} and worker 0 differ in their {name}")

    def _meet(self) -> None:
        """A synchronous server answers only when all have pushed; the other kind does not wait."""
        if not self.sync:
            nd.waitall()
            self.store._barrier()


class Leader:
    """The learner of rank 0. It tells all other workers to take each of its steps too."""

    def __init__(self, group: WorkerGroup, learner: Learner) -> None:
        self._group, self._learner = group, learner
        self.weights, self.state, self.restore = learner.weights, learner.state, learner.restore
        self._ahead = 0  # steps that the others have not been told to take
        self._begun, self._lr_scale = False, 0.0
        self._latest: Callable[[], float] | None = None
        self.status = np.zeros((group.shard.workers, COLUMNS), np.float32)

    @property
    def asked_to_stop(self) -> bool:
        return bool(self.status[:, StatusColumn.STOP].any())

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        self._lr_scale = lr_scale
        if self._group.sync:
            self._order(1)
        else:
            if self._ahead == ASYNC_STEPS or not self._begun:
                self._order(self._ahead)
            self._ahead += 1
        self._begun = True
        self._latest = own = self._learner.step(batch, lr_scale)

        def loss() -> float:
            if own is self._latest:  # the others have not reported this step yet
                self.wait()
            others = self.status[1:, StatusColumn.LOSS]
            if not (self._group.sync or others.any()):  # they report after their first meeting
                return own() * self._group.shard.workers
            return own() + float(others.sum())

        return loss

    def wait(self) -> None:
        if self._ahead:
            self._order(self._ahead)
        self._order(0)
        self._latest = None
        self._learner.wait()

    def dismiss(self) -> list[float]:
        """Tell the others to stop. Gives the seconds that each of them has waited for input."""
        self._order(0, done=True)
        return [float(seconds) for seconds in self.status[1:, StatusColumn.WAIT]]

    def _order(self, steps: int, done: bool = False) -> None:
        row = np.zeros(COLUMNS)
        row[[StatusColumn.STEPS, StatusColumn.LR_SCALE, StatusColumn.DONE]] = (
            steps,
            self._lr_scale,
            done,
        )
        self.status, self._ahead = self._group.exchange(row), 0


def follow(
    group: WorkerGroup, learner: Learner, feed: Iterator[Batch], stop: Callable[[], bool]
) -> int:
    """Take the steps that rank 0 orders, and give their number."""
    row, steps, waited = np.zeros(COLUMNS), 0, 0.0
    while not (order := group.exchange(row)[0])[StatusColumn.DONE]:
        for _ in range(int(order[StatusColumn.STEPS])):
            asked = time.perf_counter()
            batch = next(feed)
            steps += 1
            waited += time.perf_counter() - asked if steps > WARM_UP_STEPS else 0.0
            row[StatusColumn.LOSS] = learner.step(batch, float(order[StatusColumn.LR_SCALE]))()
        row[[StatusColumn.STOP, StatusColumn.WAIT]] = stop(), waited
    return steps
