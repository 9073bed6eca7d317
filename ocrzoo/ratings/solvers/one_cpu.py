"""The `gluon` solver's step on the CPU of one machine."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ocrzoo.kernels import kernel
from ocrzoo.models.contexts import single_threaded_contexts
from ocrzoo.models.engine import queue_operator
from ocrzoo.models.transfer import HostView, stored_rows
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.gradient import TableObjective
from ocrzoo.store.folder import Weights
from ocrzoo.training.step import GluonLearner
from ocrzoo.training.task import Batch


class TwoCoreLearner(GluonLearner):
    """Sparse operators gain nothing from threads, but each of the two tables can have a core."""

    def __init__(
        self,
        net: Any,
        weights: Weights,
        objective: TableObjective,
        settings: RatingSettings,
        tuning: dict[str, float],
    ) -> None:
        self._homes = single_threaded_contexts(min(2, settings.threads))
        net.item.weight.initialize("zeros", self._homes[-1])
        super().__init__(net, weights, objective, settings, self._homes[:1], tuning=tuning)

    def use_cores(self, count: int) -> None:
        """Move the items' table. Its place makes no difference to the results."""
        table, wanted = self.net.item.weight, self._homes[:count][-1:]
        if table.list_ctx() != wanted:
            state = self.state()
            table.reset_ctx(wanted)
            self._grads = [value.list_grad() for value in self._trained]
            self.restore(state, self._steps)

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        self._ids = batch[:2]
        return super().step(batch, lr_scale)

    def _make_updaters(self, step: int) -> None:
        super()._make_updaters(step)
        self._views = []
        if self.settings.optimizer == "groupadagrad":
            pairs = zip(self._arrays[0], self._updaters[0].states.values(), strict=True)
            self._views = [(HostView(table), HostView(history)) for table, history in pairs]

    def _apply(self, lr_scale: float) -> None:
        """On a CPU, MXNet's own GroupAdaGrad takes as long as the rest of the step."""
        if not self._views:
            return super()._apply(lr_scale)
        tuning = self.settings.lr * lr_scale, self._tuning["rescale_grad"], self._tuning["eps"]
        for views, (gradient,), ids in zip(self._views, self._grads, self._ids, strict=True):
            # A row_sparse gradient has one row for each id of the batch, in ascending order.
            work = partial(_update, *views, np.unique(ids), gradient, tuning)
            queue_operator(b"group_adagrad", work, [gradient], [view.array for view in views])


def _update(
    table: HostView, history: HostView, rows: np.ndarray, gradient: Any, tuning: Sequence[float]
) -> None:
    _group_adagrad(table.values, history.values, rows, stored_rows(gradient, len(rows)), *tuning)


@kernel
def _group_adagrad(
    table: np.ndarray,
    history: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    lr: float,
    rescale: float,
    eps: float,
) -> None:
    """AdaGrad with one accumulator for each of the `rows` of a flat table."""
    width = gradients.shape[1]
    for place, row in enumerate(rows):
        gradient, weights = gradients[place], table[row * width : (row + 1) * width]
        squares = np.float32(0)
        for column in range(width):
            squares += gradient[column] * gradient[column]
        history[row] += squares * rescale**2 / width
        step = np.float32(lr * rescale / np.sqrt(history[row] + eps))
        for column in range(width):
            weights[column] -= step * gradient[column]
