"""What the loop needs from a model and its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from ocrzoo.io.atomic import Writer
from ocrzoo.settings import Settings
from ocrzoo.store.folder import Weights
from ocrzoo.store.spec import Spec
from ocrzoo.training.deferred import Deferred

Batch = tuple[np.ndarray, ...]  # every array has one row for each sample


class Shard(NamedTuple):
    """One worker's part of every batch."""

    rank: int
    workers: int

    def rows(self, count: int) -> range:
        """This worker's rows of a batch of `count` samples."""
        return range(*(-(-count * rank // self.workers) for rank in (self.rank, self.rank + 1)))

    def split(self, batch: Batch, parts: int) -> list[Batch]:
        """This worker's rows of a batch, in a part `(loss_weights, *arrays)` for each device.

        A sample's weight is one over the size of the whole batch. A part that would be empty has
        one sample of weight zero, so every device takes part in every step.
        """
        total, result = len(batch[0]), []
        for number in range(parts):
            rows = Shard(self.rank * parts + number, self.workers * parts).rows(total)
            own = slice(rows.start, rows.stop) if rows else slice(0, 1)
            loss_weights = np.full(len(rows) or 1, bool(rows) / total, np.float32)
            result.append((loss_weights, *(array[own] for array in batch)))
        return result


WHOLE = Shard(0, 1)


class Source(NamedTuple):
    """`make(n)` is batch n, a pure function of the seed and n.

    `make(n, shard=...)` has the same size, but need fill in only the rows of that shard.
    """

    make: Callable[..., Batch]
    holds_gil: bool = False  # then workers are processes, each with its copy of `make`
    advice: str = "more data-loading workers (`workers`)"  # what helps when input is the bottleneck
    lanes: int = 0  # batches that are so far apart share some work, and go to the same process


class Learner(Protocol):
    """Something that improves weights one batch at a time."""

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        """Queue a step at this fraction of the peak learning rate. The result gives its loss."""

    def wait(self) -> None:
        """Return when every queued step is done."""

    def weights(self) -> Weights:
        """A copy of the model as it stands."""

    def state(self) -> Weights:
        """All that `restore` needs to continue as if the run had never stopped."""

    def restore(self, state: Weights, step: int) -> None: ...


class LabelMaker(Protocol):
    """Labels a task's unlabelled samples with the model's own sure answers."""

    def rounds_due(self, step: int, spent: float) -> int:
        """How often it should have chosen by this step, and this fraction of the budget."""

    def choose(self, weights: Weights, trained: int) -> dict[str, str]:
        """New labels, once so many samples have been trained on. Checkpoints hold them."""

    def use(self, labels: dict[str, str]) -> None:
        """Put these into the task's batches, in place of the earlier ones."""


Misses = dict[str, dict[str, Any]]  # by a sample's name, how the model got it wrong


class LabelChecker(Protocol):
    """Finds the samples whose labels are probably wrong."""

    def look(self, weights: Weights, misses: Misses) -> None:
        """Add what these weights get wrong. Checkpoints hold the `misses`."""

    def suspects(self, misses: Misses) -> list[dict[str, Any]]:
        """For the report, the likeliest first."""


class Task(ABC):
    """A model with its data and its resolved settings."""

    unit: str  # what a sample is called: "images", "ratings"
    settings: Settings
    epoch_steps: float
    fingerprint: str  # changes when the data do
    source: Source
    extra_files: tuple[str, ...] = ()  # what this kind of run writes, besides the files that all do
    holds_weights = True  # False for a worker that only borrows rows from the servers
    tuning: dict[str, Any] | None = None  # tuning.json, if a search chose the settings
    starting_weights: Weights | None = None  # that a search has found, and the seed does not give
    label_maker: LabelMaker | None = None  # of a task that self-trains
    label_checker: LabelChecker | None = None
    later: Sequence[Deferred] = ()  # slow work that the run will need, in the order of that need
    compute_advice = "more cores (`threads`) or a GPU (`gpus=0`)"  # what speeds it up on one CPU

    @property
    def tuning_seconds(self) -> float:
        """The time that the search for the settings took. It counts against the budget."""
        return float((self.tuning or {}).get("seconds", 0.0))

    @property
    def tolerance(self) -> float:
        """Later weights are kept if their validation error is at most this much higher."""
        return 0.0

    @abstractmethod
    def learner(self) -> Learner: ...

    def carried_over(
        self, groups: dict[str, Weights], learner: Learner, header: Mapping[str, Any]
    ) -> dict[str, Weights] | None:
        """A checkpoint's arrays, fitted to data that have changed. None starts the run again."""
        return groups

    def finish(self, stop: Callable[[], bool]) -> bool:
        """Learn whatever remains after the loop. False if `stop` cut that short."""
        return True

    @abstractmethod
    def validate(self, weights: Weights) -> dict[str, float]:
        """Validation metrics. The weights with the lowest value of the first one are saved.

        Without any, as when nothing is held out, the last weights are saved.
        """

    @abstractmethod
    def describe(self, weights: Weights) -> tuple[Spec, Mapping[str, Writer]]:
        """The description for model.json, and the files that belong to the model."""

    @abstractmethod
    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        """The final metrics of the saved model, and pictures of them by their file names."""
