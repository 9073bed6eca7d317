"""A Gluon network of dense weights, as one worker of several."""

import hashlib
from typing import Any

from ocrzoo.store.folder import Weights
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.learners.mxnet_learner import GluonLearner
from ocrzoo.training.learners.optimizers import make_optimizer


class DenseWorker(GluonLearner):
    """Synchronous servers sum the gradients, and every worker applies the same update.

    That gives the weights of one process with any optimizer, also with one that needs whole
    matrices. Asynchronous servers hold the weights and the optimizer themselves.
    """

    def __init__(self, group: WorkerGroup, *args: Any, **kwargs: Any) -> None:
        """The other arguments are those of GluonLearner."""
        super().__init__(*args, **kwargs)
        self._group, self._shard = group, group.shard

    def connect(self) -> str:
        """Join the servers. Gives a hash of the starting weights, for the workers to compare."""
        group, first = self._group, self._arrays[0]
        if group.sync:
            group.connect()
        else:
            optimizer = make_optimizer(self.settings, self._names, 0, **self._overrides)
            group.connect(optimizer, [key for key in self._keys if first[key].ndim > 1])
        group.store.init(self._keys, first)
        return hashlib.sha256(b"".join(array.asnumpy().tobytes() for array in first)).hexdigest()

    def weights(self) -> Weights:
        if not self._group.sync:
            self._pull_weights()
        return super().weights()

    def state(self) -> Weights:
        return super().state() if self._group.sync else self.weights()

    def _update(self, lr_scale: float) -> None:
        self._group.store.push(self._keys, self._grads)
        if self._group.sync:
            self._group.store.pull(self._keys, self._grads)
            self._apply(lr_scale)
        else:
            self._pull_weights()

    def _make_store(self) -> None:
        """Make none: the worker group's store also sums over this worker's devices."""

    def _pull_weights(self) -> None:
        self._group.store.pull(self._keys, [value.list_data() for value in self._trained])
