"""Tables that live on the servers. A worker pulls and pushes only the rows of its batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ocrzoo._mxnet import autograd, gluon, nd
from ocrzoo.models.contexts import replica_contexts
from ocrzoo.models.mf import Scorer
from ocrzoo.models.transfer import to_device
from ocrzoo.ratings.factorization import ITEM, USER
from ocrzoo.ratings.solvers.loss import error_of_rows
from ocrzoo.store.folder import Weights
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.optimizers import make_optimizer
from ocrzoo.training.settings import Settings
from ocrzoo.training.step import split_batch
from ocrzoo.training.task import Batch

_NAMES, _KEYS = (USER, ITEM), [0, 1]
_CHUNK_ROWS = 1 << 16


class PulledRows(gluon.HybridBlock):
    """The block's own scorer, on rows that are given to it instead of on its tables."""

    def __init__(self, factors: int, contexts: Sequence[Any]) -> None:
        super().__init__()
        self.scorer = Scorer(factors)
        self.scorer.initialize(ctx=list(contexts))

    def hybrid_forward(
        self, F: Any, users: Any, items: Any, shares: Any, user: Any, item: Any, *rest: Any
    ) -> Any:
        rows = F.take(users, user), F.take(items, item)
        return error_of_rows(F, self.scorer, rows, *rest) * shares


class ShardedLearner:
    """Whole tables exist only to fill the servers, and on rank 0 to validate and to save."""

    def __init__(
        self,
        group: WorkerGroup,
        start: Weights,
        shapes: Sequence[tuple[int, int]],
        settings: Settings,
        contexts: Sequence[Any],
        tuning: Mapping[str, float],
    ) -> None:
        contexts = replica_contexts(contexts)
        self._group, self._start, self._shapes, self._contexts = group, start, shapes, contexts
        self._optimizer = make_optimizer(settings, _NAMES, 0, **tuning)
        self._objective = PulledRows(shapes[0][1] - 1, contexts)
        self._objective.hybridize(settings.hybridize)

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
        for (shares, *pair, value, on_user, on_item), context in zip(
            parts, self._contexts, strict=True
        ):
            places = [np.searchsorted(*side) for side in zip(ids, pair, strict=True)]
            inputs = [to_device(a, context) for a in (shares, *places, value, on_user, on_item)]
            copies.append([table.as_in_context(context).detach() for table in tables])
            for table in copies[-1]:
                table.attach_grad()
            with autograd.record():
                losses.append(self._objective(*copies[-1], *inputs))
        autograd.backward(losses)
        grads = [
            [_sparse(own[key].grad, numbers[key], self._shapes[key]) for own in copies]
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

    def _pull(self, keys: list[int], rows: list[Any]) -> list[Any]:
        arrays = [nd.sparse.zeros("row_sparse", self._shapes[key]) for key in keys]
        self._group.store.row_sparse_pull(keys, arrays, row_ids=rows)
        return arrays


def _sparse(data: Any, rows: Any, shape: tuple[int, int]) -> Any:
    return nd.sparse.row_sparse_array((data, rows), shape, ctx=data.context)
