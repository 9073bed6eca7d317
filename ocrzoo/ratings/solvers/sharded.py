"""Tables that live on the servers. A worker pulls and pushes only the rows of its batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ocrzoo.backend.devices import backend_of
from ocrzoo.backend.mxnet import nd
from ocrzoo.backend.mxnet.contexts import call_for, replica_contexts
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.types import Context, NDArray
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.solvers.gradient import RowGradient
from ocrzoo.store.folder import Weights
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.row_updates import sum_by_row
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
        gradient: RowGradient,
        optimizer: Optimizer,
        contexts: Sequence[Context],
        dense: bool,
    ) -> None:
        self._group, self._start, self._shapes = group, start, shapes
        self._gradient, self._optimizer, self._dense = gradient, optimizer, dense
        self._is_torch = backend_of(contexts) == "torch"
        self._contexts = contexts if self._is_torch else replica_contexts(contexts)
        self._runners: dict[Context, Any] = {}

    def connect(self) -> str:
        self._group.connect({}, self._optimizer, self._dense)
        for key, name, shape in zip(_KEYS, _NAMES, self._shapes, strict=True):
            # A server must be given every row, also those that are all zero.
            data = self._start.pop(name) if self._group.fills else np.zeros((0, shape[1]))
            rows = np.arange(len(data))
            self._group.store.init(key, nd.sparse.row_sparse_array((data, rows), shape, dtype="f4"))
        self._start.clear()
        return ""

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        """The servers get the learning rate from rank 0."""
        parts = self._group.shard.split(batch, len(self._contexts))
        ids = [np.concatenate([part[1 + key] for part in parts]) for key in _KEYS]
        distinct = list(map(np.unique, ids))
        numbers = [nd.array(rows, dtype=np.int64) for rows in distinct]
        tables = [array.data.asnumpy() for array in self._pull(_KEYS, numbers)]
        results = []
        for (loss_weights, *arrays), context in zip(parts, self._contexts, strict=True):
            rows = [tables[key][np.searchsorted(distinct[key], arrays[key])] for key in _KEYS]
            results.append(self._row_gradients([*rows, loss_weights, *arrays[2:]], context))
        errors, *grads = map(np.concatenate, zip(*results, strict=True))
        for key in _KEYS:
            sums = sum_by_row(ids[key], grads[key])[1]
            self._group.store.push(
                key, nd.sparse.row_sparse_array((sums, numbers[key]), self._shapes[key])
            )
        return lambda: float(errors.sum())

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

    def _row_gradients(self, inputs: list[np.ndarray], context: Context) -> list[np.ndarray]:
        if not self._is_torch:
            arrays = [to_device(array, context) for array in inputs]
            return [one.asnumpy() for one in call_for(context, lambda: self._gradient(*arrays))]
        from ocrzoo.backend.pytorch.graph import TorchRunner

        if context not in self._runners:
            self._runners[context] = TorchRunner(self._gradient.graph(len(inputs)), {}, context)
        outputs = self._runners[context].outputs({str(n): one for n, one in enumerate(inputs)})
        return [output.cpu().numpy() for output in outputs]
