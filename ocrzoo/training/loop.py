"""The loop: take a batch, step, and now and then validate and save."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ocrzoo.backend.numba_kernels import working_clock
from ocrzoo.errors import TrainingError
from ocrzoo.settings import Settings
from ocrzoo.store.folder import Weights
from ocrzoo.training.feeding import feeding
from ocrzoo.training.progress import Callback, Event, Progress
from ocrzoo.training.task import (
    WHOLE,
    Batch,
    LabelMaker,
    Learner,
    Misses,
    Shard,
    Task,
)

WARM_UP_STEPS = 5  # they build the graph and fill the queues, so throughput leaves them out
_VALIDATIONS = 10
_VALIDATION_SHARE = 0.1  # of a budget in seconds; beyond it, validations are skipped
_CURVE_POINTS = 200
_LOOKS = 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64  # the epochs after which labels are checked
_EPOCHS_PER_LOOK = 5  # at least; a look takes about a quarter of an epoch


@dataclass(frozen=True)
class Budget:
    """Limits in steps and in seconds; the first one reached ends the run."""

    steps: float
    seconds: float
    warmup: float
    decay: float

    @classmethod
    def of(cls, settings: Settings, epoch_steps: float, used_seconds: float = 0.0) -> Budget:
        """`used_seconds` went into a search for the settings. A tenth always remains."""
        by_epochs = float(np.ceil((settings.epochs or np.inf) * epoch_steps - 1e-9))
        steps, seconds = min(settings.steps or np.inf, by_epochs), settings.max_seconds or np.inf
        seconds = max(seconds - used_seconds, seconds / 10)
        return cls(max(1, steps), seconds, settings.warmup, settings.decay)

    def spent(self, step: float, seconds: float) -> float:
        """The fraction of the budget that is used, from 0 to 1."""
        return min(1.0, max(step / self.steps, seconds / self.seconds))

    def goes_by_the_clock(self, step: int, seconds: float) -> bool:
        """Whether more of the seconds are used than of the steps."""
        return seconds / self.seconds > step / self.steps

    def lr_scale(self, step: int, seconds: float) -> float:
        """This step's fraction of the peak learning rate: it rises, stays level, and falls to 0."""
        spent = self.spent(step + 0.5, seconds)
        rising = spent / self.warmup if self.warmup else 1.0
        falling = (1 - spent) / self.decay if self.decay else 1.0
        return min(1.0, max(rising, 0.01), falling)


@dataclass
class RunRecord:
    """What a run has done so far. Checkpoints hold it as JSON."""

    step: int = 0
    samples: int = 0
    seconds: float = 0.0
    timed_samples: int = 0
    timed_seconds: float = 0.0
    input_seconds: float = 0.0
    validation_seconds: float = 0.0
    labelling_rounds: int = 0  # of self-training
    own_labels: dict[str, str] = field(default_factory=dict)  # from the last of them
    misses: Misses = field(default_factory=dict)
    stopped_by_callback: bool = False
    best_step: int = 0
    best_error: float | None = None
    losses: list[dict[str, float]] = field(default_factory=list)
    validations: list[dict[str, float]] = field(default_factory=list)

    @property
    def samples_per_second(self) -> float:
        return self.timed_samples / self.timed_seconds if self.timed_seconds else 0.0

    @property
    def input_wait(self) -> float:
        return self.input_seconds / self.timed_seconds if self.timed_seconds else 0.0


class Loop:
    """Trains a learner on a task. `record` and `best` are its progress and its best weights."""

    def __init__(
        self,
        task: Task,
        learner: Learner,
        record: RunRecord,
        best: Weights,
        shard: Shard = WHOLE,
    ) -> None:
        self._shard = shard
        self.task, self.learner, self.record, self.best = task, learner, record, best
        self.budget = Budget.of(task.settings, task.epoch_steps, task.tuning_seconds)
        self._pending: list[Callable[[], float]] = []
        self._recent: list[float] = []  # losses since the curve's last point
        self._loss = math.nan  # smoothed, for display
        self._tick = 0.0
        if task.label_maker:
            task.label_maker.use(record.own_labels)

    @property
    def spent(self) -> float:
        record = self.record
        return 1.0 if record.stopped_by_callback else self.budget.spent(record.step, record.seconds)

    def run(
        self,
        save: Callable[[], None],
        stop: Callable[[], bool],
        bar: bool = False,
        quiet: bool = False,
        callback: Callback | None = None,
    ) -> bool:
        """Train until the budget or `callback` ends it (True), or `stop` (False, after `save`)."""
        settings, record, maker = self.task.settings, self.record, self.task.label_maker
        progress = Progress(self.task.unit, bar, settings.log_every, self.spent, quiet)
        first, saved = record.step, record.seconds
        validate = partial(self._validate_and_tell, progress, callback, save)
        self._tick = working_clock()
        try:
            with ExitStack() as workers:
                feed = workers.enter_context(feeding(self.task, first, self._shard))
                while self.spent < 1 and not stop():
                    before = self.spent
                    self._step(feed)
                    if record.step - first == WARM_UP_STEPS and self.spent < 1:
                        self._settle()
                        if not first:
                            record.timed_samples = 0
                            record.timed_seconds = record.input_seconds = 0.0
                    if self._validation_due(before):
                        validate()
                    if not quiet:
                        self._check_labels()
                    due = maker.rounds_due(record.step, self.spent) if maker else 0
                    if maker and due > record.labelling_rounds:
                        workers.close()  # their batches have the old labels
                        self._relabel(maker, due)
                        feed = workers.enter_context(feeding(self.task, record.step, self._shard))
                    every = settings.checkpoint_steps
                    overdue = record.seconds - saved >= settings.checkpoint_seconds
                    if self.spent < 1 and (overdue or (every and record.step % every == 0)):
                        self._save(save)
                        saved = record.seconds
                    if math.isfinite(self._loss):
                        progress.update(
                            record.step, self.spent, self._loss, record.samples_per_second
                        )
        except TrainingError:
            if not stop():  # a signal to the whole process group also ends the input workers
                raise
        finally:
            progress.close(self.spent >= 1)
        finished = self.spent >= 1
        if not finished:
            self._save(save)
        if not record.validations or record.validations[-1]["step"] != record.step:
            validate()
        return finished

    def validate(self) -> dict[str, float]:
        """Score the weights as they stand, and keep them if they are the best so far."""
        record = self.record
        self._settle()
        weights = self._finite(self.learner.weights())
        values = self.task.validate(weights)
        error = next(iter(values.values()), 0.0)
        record.best_error = error if record.best_error is None else min(error, record.best_error)
        if error <= record.best_error + self.task.tolerance:
            record.best_step, self.best = record.step, weights
        record.validation_seconds += self._lap()
        record.validations.append({"step": record.step, "seconds": record.seconds, **values})
        return values

    def _validate_and_tell(
        self, progress: Progress, callback: Callback | None, save: Callable[[], None]
    ) -> None:
        record, values = self.record, self.validate()
        progress.validated(record.step, values)
        if callback is None:
            return
        event = Event(record.step, record.seconds, self._loss, record.samples_per_second, values)
        try:
            answer = callback(event)
        except BaseException:
            save()
            raise
        self._tick = working_clock()  # its time is not charged to the budget
        # Only a truth value counts: `file.write(...)` in a lambda gives a number.
        is_truth = isinstance(answer, bool) or str(getattr(answer, "dtype", "")).endswith("bool")
        if is_truth and answer and self.spent < 1:
            record.stopped_by_callback = True

    def _check_labels(self) -> None:
        checker, record = self.task.label_checker, self.record
        epochs = record.step / self.task.epoch_steps if checker else 0
        if checker and epochs in _LOOKS[: int(epochs / self.spent / _EPOCHS_PER_LOOK + 1e-9)]:
            self._settle()
            checker.look(self._finite(self.learner.weights()), record.misses)
            self._lap()

    def _relabel(self, maker: LabelMaker, due: int) -> None:
        record = self.record
        self._settle()
        record.labelling_rounds = due
        record.own_labels = maker.choose(self._finite(self.learner.weights()), record.samples)
        maker.use(record.own_labels)
        self._lap()

    def _step(self, feed: Iterator[Batch]) -> None:
        record, asked = self.record, working_clock()
        batch = next(feed)
        record.input_seconds += working_clock() - asked
        self._pending.append(
            self.learner.step(batch, self.budget.lr_scale(record.step, record.seconds))
        )
        record.step += 1
        record.samples += len(batch[0])
        record.timed_samples += len(batch[0])
        # Wait only for the step before: the device always has work, and the queue stays short.
        self._collect(keep=1)
        record.timed_seconds += self._lap()

    def _collect(self, keep: int) -> None:
        record = self.record
        while len(self._pending) > keep:
            step = record.step - len(self._pending) + 1
            loss = self._pending.pop(0)()
            if not math.isfinite(loss):
                raise TrainingError(f"the loss is {loss} at step {step}: lower `lr`")
            self._loss = loss if math.isnan(self._loss) else 0.95 * self._loss + 0.05 * loss
            self._recent.append(loss)
            if self.spent * _CURVE_POINTS >= len(record.losses):
                mean = float(np.mean(self._recent))
                record.losses.append({"step": step, "seconds": record.seconds, "loss": mean})
                self._recent.clear()

    def _settle(self) -> None:
        """Wait for the queued steps, and count that as training time."""
        self._collect(keep=0)
        self.learner.wait()
        self.record.timed_seconds += self._lap()

    def _save(self, save: Callable[[], None]) -> None:
        self._settle()
        self._finite(self.learner.weights())
        save()
        self._lap()

    def _lap(self) -> float:
        """The seconds since the last lap, which are also charged to the budget."""
        now = working_clock()
        lap, self._tick = now - self._tick, now
        self.record.seconds += lap
        return lap

    def _validation_due(self, before: float) -> bool:
        record = self.record
        if every := self.task.settings.val_every:
            return record.step % every == 0
        costly = record.validation_seconds > _VALIDATION_SHARE * record.seconds
        if costly and self.budget.goes_by_the_clock(record.step, record.seconds):
            return False
        return int(self.spent * _VALIDATIONS + 1e-9) > int(before * _VALIDATIONS + 1e-9)

    def _finite(self, weights: Weights) -> Weights:
        # A ReLU can turn NaN into zero, so a finite loss does not prove finite weights.
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise TrainingError(
                f"the weights are not finite at step {self.record.step}: lower `lr`"
            )
        return weights


def fit_quietly(task: Task) -> tuple[Weights, float | None]:
    """Train without logs or checkpoints. Gives the best weights and their validation error."""
    loop = Loop(task, task.learner(), RunRecord(), {})
    loop.run(lambda: None, lambda: False, quiet=True)
    return loop.best, loop.record.best_error
