"""A Gluon network of dense weights, as one worker of several."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

from ocrzoo.store.folder import Weights
from ocrzoo.training.optimizers import make_optimizer
from ocrzoo.training.step import GluonLearner
from ocrzoo.training.team import Team


def gluon_learner(team: Team | None) -> Callable[..., GluonLearner]:
    return partial(DenseMember, team) if team else GluonLearner


class DenseMember(GluonLearner):
    """Synchronous servers sum the gradients, and every worker applies the same update.

    That gives the weights of one process with any optimizer, also with one that needs whole
    matrices. Asynchronous servers hold the weights and the optimizer themselves.
    """

    def __init__(self, team: Team, *args: Any, **kwargs: Any) -> None:
        """The other arguments are those of GluonLearner."""
        super().__init__(*args, **kwargs)
        self._team, self._shard = team, team.shard

    def connect(self) -> str:
        team, first = self._team, self._arrays[0]
        if team.sync:
            team.connect()
        else:
            optimizer = make_optimizer(self.settings, self._names, 0, **self._tuning)
            team.connect(optimizer, [key for key in self._keys if first[key].ndim > 1])
        team.store.init(self._keys, first)
        return hashlib.sha256(b"".join(array.asnumpy().tobytes() for array in first)).hexdigest()

    def weights(self) -> Weights:
        if not self._team.sync:
            self._pull_weights()
        return super().weights()

    def state(self) -> Weights:
        return super().state() if self._team.sync else self.weights()

    def _update(self, rate: float) -> None:
        self._team.store.push(self._keys, self._grads)
        if self._team.sync:
            self._team.store.pull(self._keys, self._grads)
            self._apply(rate)
        else:
            self._pull_weights()

    def _make_store(self) -> None:
        """The team's store also sums over this worker's devices."""

    def _pull_weights(self) -> None:
        self._team.store.pull(self._keys, [value.list_data() for value in self._trained])
