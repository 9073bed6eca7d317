"""What every solver provides. The defaults here suit one that runs in threads on the CPU."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.options import mention, options_of
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.problem import Problem
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.system.machine import available_memory
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.task import WHOLE, Batch, Learner, Shard


@dataclass(frozen=True)
class Solver(ABC):
    """One way of fitting the tables. To add one, subclass this and list it in `choice.SOLVERS`."""

    request: RatingSettings
    contexts: Sequence[Context]
    group: WorkerGroup | None = None

    refused: ClassVar[tuple[str, ...]] = ("use_dense", "optimizer")  # it is an error to set these
    copies = 4  # of the tables, which training holds in memory
    most_tuned_factors = 256  # --tune tries no more
    compute_advice = "more cores (`threads`)"  # what would speed it up on one CPU

    def unused(self) -> Iterator[tuple[str, str]]:
        """The settings that this solver ignores, as in `Settings.unused`."""
        flag = f'`solver="{self.request.solver}"`'
        yield "momentum hybridize", f"it does not apply to {flag}"
        if "lr" in self.refused:
            yield "warmup decay", f"{flag} has no learning rate"

    def check(self) -> None:
        """Raise SettingsError for what this solver cannot do. It runs before any data are read."""
        request, flag = self.request, f'`solver="{self.request.solver}"`'
        if request.distributed:
            raise SettingsError(
                f'{flag} runs on one machine, not with `kvstore="{request.kvstore}"`'
            )
        if len(self.contexts) > 1 or self.contexts[0].device_type != "cpu":
            raise SettingsError(
                f"{flag} runs on the CPU alone, in `threads` threads; "
                '`solver="gluon"` can use the devices you asked for'
            )
        if request.backend == "torch":
            raise SettingsError(
                f'{flag} has kernels of its own; `backend="torch"` needs `solver="gluon"`'
            )
        for name in filter(vars(self.request).get, self.refused):
            raise SettingsError(f"{mention(options_of(request)[name])} does not apply to {flag}")

    def settings(self, problem: Problem) -> RatingSettings:
        """Make every choice that the request leaves open."""
        hardware = Hardware.of(self.contexts)
        defaults = {"threads": hardware.threads, "momentum": 0.9, "decay": 0.7}
        # Cutting a large batch takes longer than a GPU's step, but little of a CPU's.
        defaults["workers"] = min(max(1, hardware.cores - 1), 6 * hardware.gpus)
        defaults |= self.defaults(problem, hardware)
        if self.request.has_budget:
            del defaults["epochs"]
        return self.request.with_defaults(defaults)

    def check_memory(self, settings: RatingSettings, users: int, items: int) -> None:
        """Raise SettingsError if the tables would not fit. It runs before any is made."""
        refuse_large_tables(settings, users, items, self.copies, available_memory())

    def batches(self, problem: Problem, settings: RatingSettings) -> RatingBatches:
        return RatingBatches(problem, settings)

    @abstractmethod
    def defaults(self, problem: Problem, hardware: Hardware) -> dict[str, Any]:
        """`factor_size`, `epochs`, and the other settings that this solver uses."""

    @abstractmethod
    def learner(self, problem: Problem, start: Weights, settings: RatingSettings) -> Learner:
        """A learner that begins with the tables `start`."""


def refuse_large_tables(
    settings: RatingSettings, users: int, items: int, copies: int, free: int, place: str = ""
) -> None:
    """Raise SettingsError if so many copies of the tables take more than the `free` bytes."""
    size = (users + items) * (settings.factor_size + 1) * 4
    if size * copies > free:
        raise SettingsError(
            f"the tables of {users:,} users and {items:,} items take {size / 1e9:,.1f} GB, "
            f"and training takes {size * copies / 1e9:,.1f} GB, "
            f"but {free / 1e9:.1f} GB are free{place}: lower `factor_size`"
        )


class RatingBatches:
    """Slices of the shuffled ratings, in a new order for every epoch.

    A batch holds users, items and values. With `by_row`, a pair of arrays with a row for each user
    and for each item, it also holds the rows of its users and of its items.
    """

    def __init__(
        self, problem: Problem, settings: RatingSettings, by_row: Sequence[np.ndarray] = ()
    ) -> None:
        self._ratings, self._seed, self._by_row = problem.ratings, settings.seed, by_row
        self._size = settings.batch_size or len(problem.ratings)
        self.epoch_steps = math.ceil(len(problem.ratings) / self._size)
        self._order = functools.lru_cache(2)(self._shuffle)

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        epoch, place = divmod(number, self.epoch_steps)
        start = self._order(epoch)[place] * self._size
        part = self._ratings[start : start + self._size]
        more = (
            array[rows] for array, rows in zip(self._by_row, (part.users, part.items), strict=False)
        )
        return part.users, part.items, part.values, *more

    def _shuffle(self, epoch: int) -> np.ndarray:
        return rng_for(self._seed, Stream.ORDER, epoch).permutation(self.epoch_steps)
