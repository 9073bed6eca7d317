"""The `gluon` solver's step on MXNet, on one machine. It costs only the rows of its batch."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ocrzoo.backend.mxnet import nd
from ocrzoo.backend.mxnet.contexts import call_for, replica_contexts, single_threaded_contexts
from ocrzoo.backend.mxnet.engine import queue_operator
from ocrzoo.backend.mxnet.transfer import host_array, to_device
from ocrzoo.backend.mxnet.weights import get_weights, set_weights
from ocrzoo.backend.numba_kernels import kernel, prefetch
from ocrzoo.backend.types import Context, NDArray, Network
from ocrzoo.ratings.solvers.gradient import RowGradient, stored_state
from ocrzoo.ratings.solvers.problem import with_constants
from ocrzoo.store.folder import Weights
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.row_updates import sum_by_row, update_rows
from ocrzoo.training.task import WHOLE, Batch

_ROWS_AHEAD = 8  # a row lies anywhere in its table, so it is fetched this long before its use


class TableLearner:
    """The tables live on one core. Each context computes the gradient of its samples' rows.

    Embedding's backward pass would visit every row of a table, and MXNet's own GroupAdaGrad takes
    as long as the rest of the step. So the update is a function that is queued among the operators.
    """

    def __init__(
        self,
        net: Network,
        start: Weights,
        gradient: RowGradient,
        optimizer: Optimizer,
        contexts: Sequence[Context],
        dense: bool,
    ) -> None:
        self.net, self._gradient, self._optimizer, self._dense = net, gradient, optimizer, dense
        self._contexts, (self._home,) = replica_contexts(contexts), single_threaded_contexts(1)
        net.collect_params().setattr("grad_req", "null")
        self.restore(start, 0)

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        contexts = self._contexts[: len(batch[0])]
        parts = zip(WHOLE.split(batch, len(contexts)), contexts, strict=True)
        results = [call_for(one, partial(self._row_gradients, part, one)) for part, one in parts]
        errors, *sides = zip(*results, strict=True)
        grads = [nd.concat(*side, dim=0) if side[1:] else side[0] for side in sides]
        self._updates += 1
        orders = [np.argsort(ids, kind="stable") for ids in batch[:2]]
        rate = self._optimizer.lr * lr_scale
        update = partial(self._update, batch[:2], orders, grads, rate, self._updates)
        queue_operator(b"update_rows", update, [*self._tables, *grads])
        return lambda: float(sum(error.asnumpy().sum() for error in errors))

    def wait(self) -> None:
        nd.waitall()

    def weights(self) -> Weights:
        return get_weights(self.net)

    def state(self) -> Weights:
        weights = self.weights()  # this waits for the updates
        return weights | {name: array.copy() for name, array in self._state.items()}

    def restore(self, state: Weights, step: int) -> None:
        set_weights(self.net, with_constants(state), [self._home])
        self._tables = [side.weight.data(self._home) for side in (self.net.user, self.net.item)]
        self.wait()
        self._views = list(map(host_array, self._tables))
        self._state, self._updates = stored_state(self._optimizer, state, step)

    def _row_gradients(self, part: Batch, context: Context) -> list[NDArray]:
        """Queue a part's weighted errors, and the gradients of its users' and its items' rows."""
        loss_weights, users, items, *rest = part
        rows = [
            table(to_device(ids, self._home)).as_in_context(context)
            for table, ids in ((self.net.user, users), (self.net.item, items))
        ]
        inputs = (to_device(array, context) for array in (loss_weights, *rest))
        return [one.as_in_context(self._home) for one in self._gradient(*rows, *inputs)]

    def _update(
        self, ids: Batch, orders: list[np.ndarray], grads: list[NDArray], lr: float, step: int
    ) -> None:
        optimizer = self._optimizer
        for side, table in enumerate(self._views):
            state = [one for name, one in self._state.items() if f".{side}." in name]
            own = host_array(grads[side])
            if optimizer.name == "groupadagrad":
                settings = lr, optimizer.rescale, optimizer.damping
                arrays = table.ravel(), state[0].ravel(), ids[side], orders[side], own
                _group_adagrad(*arrays, *settings)
            else:
                summed = sum_by_row(ids[side], own)
                update_rows(optimizer, self._dense, table, *summed, state, lr, step)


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
