"""The `gluon` solver's step on the CPU of one machine."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.backend.mxnet.engine import queue_operator
from ocrzoo.backend.mxnet.transfer import HostView, host_matrix, to_device
from ocrzoo.backend.numba_kernels import kernel, prefetch
from ocrzoo.backend.types import Block, Context, NDArray
from ocrzoo.ratings.solvers.gradient import TableObjective
from ocrzoo.ratings.solvers.settings import RatingSettings
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners.mxnet_learner import GluonLearner
from ocrzoo.training.task import Batch

_ROWS_AHEAD = 8  # a row lies anywhere in its table, so it is fetched this long before its use


class TwoCoreLearner(GluonLearner):
    """Sparse operators gain nothing from threads, but each of the two tables can have a core."""

    def __init__(
        self,
        net: Block,
        weights: Weights,
        objective: TableObjective,
        settings: RatingSettings,
        overrides: dict[str, float],
    ) -> None:
        self._homes = single_threaded_contexts(min(2, settings.threads))
        net.item.weight.initialize("zeros", self._homes[-1])
        super().__init__(net, weights, objective, settings, self._homes[:1], overrides=overrides)

    def use_cores(self, count: int) -> None:
        """Move the items' table. Its place makes no difference to the results."""
        table, wanted = self.net.item.weight, self._homes[:count][-1:]
        if table.list_ctx() != wanted:
            state = self.state()
            table.reset_ctx(wanted)
            self._grads = [value.list_grad() for value in self._trained]
            self.restore(state, self._steps)


class GroupAdaGradLearner(GluonLearner):
    """MXNet computes the gradient of each sample's rows, and a kernel sums and applies them.

    On a CPU, Embedding's backward pass visits every row of the table, and MXNet's own GroupAdaGrad
    takes as long as the rest of the step. A second context gains nothing without those two, so it
    takes exactly one.
    """

    _objective: TableObjective

    def _make_updaters(self, step: int) -> None:
        super()._make_updaters(step)
        pairs = zip(self._arrays[0], self._updaters[0].states.values(), strict=True)
        self._views = [(HostView(table), HostView(history)) for table, history in pairs]

    def _gradient(self, part: Batch, context: Context) -> NDArray:
        inputs = (to_device(array, context) for array in part)
        errors, *self._row_gradients = self._objective.row_gradients(*inputs)
        self._ids = part[1:3]
        return errors

    def _apply(self, lr_scale: float) -> None:
        overrides = (
            self.settings.lr * lr_scale,
            self._overrides["rescale_grad"],
            self._overrides["eps"],
        )
        orders = [np.argsort(ids, kind="stable") for ids in self._ids]
        sides = list(zip(self._views, self._ids, orders, self._row_gradients, strict=True))
        arrays = [view.array for views in self._views for view in views] + self._row_gradients
        queue_operator(b"group_adagrad", partial(_update, sides, overrides), arrays)


def _update(sides: Sequence[Any], overrides: Sequence[float]) -> None:
    for (table, history), ids, order, gradients in sides:
        _group_adagrad(table.values, history.values, ids, order, host_matrix(gradients), *overrides)


@kernel
def _group_adagrad(
    table: np.ndarray,
    history: np.ndarray,
    ids: np.ndarray,
    order: np.ndarray,
    gradients: np.ndarray,
    lr: float,
    rescale: float,
    eps: float,
) -> None:
    """AdaGrad with one accumulator for each row of a flat table.

    Sample n has the gradient `gradients[n]` for the row `ids[n]`. `order` sorts the ids. The
    gradients are overwritten.
    """
    width = gradients.shape[1]
    for place in range(1, len(order)):  # the last sample of each row gets the sum for that row
        earlier, later = order[place - 1], order[place]
        if ids[earlier] == ids[later]:
            for column in range(width):
                gradients[later, column] += gradients[earlier, column]
                gradients[earlier, column] = 0
    for sample, row in enumerate(ids):
        coming = ids[min(sample + _ROWS_AHEAD, len(ids) - 1)]
        prefetch(np.int64(history.ctypes.data) + 4 * coming)
        for column in range(0, width + 15, 16):
            prefetch(np.int64(table.ctypes.data) + 4 * (coming * width + column))
        gradient, weights = gradients[sample], table[row * width : (row + 1) * width]
        squares = np.float32(0)
        for column in range(width):
            squares += gradient[column] * gradient[column]
        history[row] += squares * rescale**2 / width
        step = np.float32(lr * rescale / np.sqrt(history[row] + eps))
        for column in range(width):
            weights[column] -= step * gradient[column]
