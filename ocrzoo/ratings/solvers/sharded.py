"""Tables that live on the servers. A worker pulls and pushes only the rows of its batch."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ocrzoo.backend.mxnet import autograd, nd
from ocrzoo.backend.mxnet.contexts import replica_contexts
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.types import Context, NDArray
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.solvers.gradient import RowGradient
from ocrzoo.store.folder import Weights
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.learners.mxnet_learner import split_batch
from ocrzoo.training.learners.optimizers import make_optimizer
from ocrzoo.training.settings.resolved import Settings
from ocrzoo.training.task import Batch

_NAMES, _KEYS = (USER, ITEM), [0, 1]
_CHUNK_ROWS = 1 << 16


class ShardedLearner:
    """Whole tables exist only to fill the servers, and on rank 0 to validate and to save."""

    def __init__(
        self,
        group: WorkerGroup,
        start: Weights,
        shapes: Sequence[tuple[int, int]],
        settings: Settings,
        contexts: Sequence[Context],
        overrides: Mapping[str, float],
        gradient: RowGradient,
    ) -> None:
        contexts = replica_contexts(contexts)
        self._group, self._start, self._shapes, self._contexts = group, start, shapes, contexts
        self._optimizer = make_optimizer(settings, _NAMES, 0, **overrides)
        self._gradient = gradient
        self._gradient.hybridize(settings.hybridize)

    def connect(self) -> str:
        self._group.connect(self._optimizer)
        for key, name, shape in zip(_KEYS, _NAMES, self._shapes, strict=True):
            # A server must be given every row, also those that are all zero.
            data = self._start.pop(name) if self._group.fills else np.zeros((0, shape[1]))
            rows = np.arange(len(data))
            self._group.store.init(key, nd.sparse.row_sparse_array((data, rows), shape, dtype="f4"))
        self._start.clear()
        return ""

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        """The servers get the learning rate from rank 0."""
        parts = split_batch(batch, len(self._contexts), self._group.shard)
        ids = [np.unique(np.concatenate([part[1 + key] for part in parts])) for key in _KEYS]
        numbers = [nd.array(rows, dtype=np.int64) for rows in ids]
        tables = [array.data for array in self._pull(_KEYS, numbers)]
        losses, copies = [], []
        for (loss_weights, user, item, *rest), context in zip(parts, self._contexts, strict=True):
            places = map(np.searchsorted, ids, (user, item))
            inputs = [to_device(array, context) for array in (*places, loss_weights, *rest)]
            copies.append([table.as_in_context(context).detach() for table in tables])
            for table in copies[-1]:
                table.attach_grad()
            with autograd.record():
                rows = list(map(nd.take, copies[-1], inputs[:2]))
            losses.append(self._gradient.backward(rows, *inputs[2:]))
        grads = [
            [_sparse(copy[key].grad, numbers[key], self._shapes[key]) for copy in copies]
            for key in _KEYS
        ]
        self._group.store.push(_KEYS, grads)
        return lambda: float(sum(loss.asnumpy().sum() for loss in losses))

    def wait(self) -> None:
        nd.waitall()

    def weights(self) -> Weights:
        tables = {}
        for key, name, shape in zip(_KEYS, _NAMES, self._shapes, strict=True):
            table = tables[name] = np.empty(shape, np.float32)
            for first in range(0, shape[0], _CHUNK_ROWS):
                rows = nd.array(
                    np.arange(first, min(shape[0], first + _CHUNK_ROWS)), dtype=np.int64
                )
                table[first : first + _CHUNK_ROWS] = self._pull([key], [rows])[0].data.asnumpy()
        return tables

    def state(self) -> Weights:
        """MXNet's servers have no way to give back their optimizer's state."""
        return self.weights()

    def restore(self, state: Weights, step: int) -> None:
        self._start = {name: state[name] for name in _NAMES}

    def _pull(self, keys: list[int], rows: list[NDArray]) -> list[NDArray]:
        arrays = [nd.sparse.zeros("row_sparse", self._shapes[key]) for key in keys]
        self._group.store.row_sparse_pull(keys, arrays, row_ids=rows)
        return arrays


def _sparse(data: NDArray, rows: NDArray, shape: tuple[int, int]) -> NDArray:
    return nd.sparse.row_sparse_array((data, rows), shape, ctx=data.context)
