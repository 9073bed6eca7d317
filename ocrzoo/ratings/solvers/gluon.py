"""The `gluon` solver: sparse gradients from a Gluon graph, on any devices or on a cluster."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ocrzoo.backend.devices import backend_of, free_gpu_memory
from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_SERVED_BYTES, MAX_TABLE_NUMBERS
from ocrzoo.models.mf import MatrixFactorization
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.gradient import RowGradient
from ocrzoo.ratings.solvers.problem import Problem, with_constants
from ocrzoo.ratings.solvers.sharded import ShardedLearner
from ocrzoo.ratings.solvers.solver import RatingBatches, Solver, refuse_large_tables
from ocrzoo.ratings.solvers.tables import TableLearner
from ocrzoo.store.folder import Weights
from ocrzoo.system.machine import available_memory
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.learners.agreement import check_agreement, needs_check
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.task import Learner

_SPARSE_LR = {"groupadagrad": 0.15, "adagrad": 0.1, "adam": 0.005, "sgd": 0.002}
_DENSE_LR = {"adagrad": 0.1, "adam": 0.005, "sgd": 0.002, "nag": 0.002, "rmsprop": 0.005}


class GluonSolver(Solver):
    damping = 4.0  # of AdaGrad's first steps for a row, which most rows never get past
    compute_advice = 'the sgd solver (`solver="sgd"`) or a GPU (`gpus=0`)'

    @property
    def _rates(self) -> dict[str, float]:
        """The learning rate of each optimizer that applies. The first is the default."""
        return _DENSE_LR if self.request.use_dense else _SPARSE_LR

    @property
    def _optimizer(self) -> str:
        return self.request.optimizer or next(iter(self._rates))

    def unused(self) -> Iterator[tuple[str, str]]:
        if self._optimizer in ("groupadagrad", "adagrad", "rmsprop"):
            yield "momentum", f"{self._optimizer} has none"

    def check(self) -> None:
        request = self.request
        if request.distributed and request.tune:
            raise SettingsError(
                f'`tune=True` runs on one machine, not with `kvstore="{request.kvstore}"`'
            )
        if self._optimizer not in self._rates:
            raise SettingsError(f"mf takes `optimizer` {', '.join(self._rates)}")

    def check_memory(self, settings: RatingSettings, users: int, items: int) -> None:
        numbers, served = max(users, items) * (settings.factor_size + 1), "dist" in settings.kvstore
        if served and numbers * 4 > MAX_SERVED_BYTES:
            raise SettingsError(
                f"a table of {numbers * 4:,} bytes is over the limit of {MAX_SERVED_BYTES:,} for a "
                "parameter server: lower `factor_size`, or train on one machine"
            )
        # Besides the tables there are the optimizer's arrays and, for a dense update, two more.
        # The host also holds the starting, the best and the newest weights.
        copies = (
            1 + {"groupadagrad": 0, "adam": 2}.get(settings.optimizer, 1) + 2 * settings.use_dense
        )
        home = self.contexts[0]
        if backend_of(self.contexts) == "torch" and home.device_type == "gpu" and not served:
            free, place = free_gpu_memory(home), f" on gpu:{home.device_id}"
            refuse_large_tables(settings, users, items, copies, free, place)
        on_host = 4 if served else 4 + max(2, copies)
        refuse_large_tables(settings, users, items, on_host, available_memory())
        if numbers > MAX_TABLE_NUMBERS:
            raise SettingsError(
                f"a table of {numbers:,} numbers is over MXNet's limit of {MAX_TABLE_NUMBERS:,}: "
                "lower `factor_size`"
            )

    def defaults(self, problem: Problem, hardware: Hardware) -> dict[str, Any]:
        count, optimizer = len(problem.ratings), self._optimizer
        size = batch_size_for(count, hardware, largest_on_a_cpu=4096)
        model = {"factor_size": 64, "wd": problem.default_penalty(), "batch_size": size}
        epochs = 30.0 if count < 2_000_000 else 18.0
        return {**model, "optimizer": optimizer, "lr": self._rates[optimizer], "epochs": epochs}

    def batches(self, problem: Problem, settings: RatingSettings) -> RatingBatches:
        return RatingBatches(problem, settings, problem.penalties(settings.wd))

    def gradient(self, problem: Problem, settings: RatingSettings) -> RowGradient:
        return RowGradient(settings.factor_size)

    def learner(self, problem: Problem, start: Weights, settings: RatingSettings) -> Learner:
        make = partial(self.learner_on, problem, start, settings)
        if start and needs_check(settings, self.contexts):
            batch = self.batches(problem, settings)(0)
            check_agreement(make, with_constants(start), batch, self.contexts)
        # Sparse updates would decay only the rows of the batch, so the penalty is in the gradient.
        optimizer = Optimizer.of(settings)._replace(wd=0.0, damping=self.damping)
        return make(optimizer, self.contexts, self.group)

    def learner_on(
        self,
        problem: Problem,
        start: Weights,
        settings: RatingSettings,
        optimizer: Optimizer,
        contexts: Sequence[Context],
        group: WorkerGroup | None = None,
    ) -> Learner:
        """The tables live on the servers of a `group`, or else where the contexts can use them."""
        gradient = self.gradient(problem, settings)
        gradient.hybridize(settings.hybridize, static_alloc=True, static_shape=True)
        # Summed gradients give a rating the same influence at any batch size.
        optimizer = optimizer._replace(rescale=settings.batch_size / 2)
        arguments = gradient, optimizer, contexts, settings.use_dense
        rows = len(problem.ratings.user_ids), len(problem.ratings.item_ids)
        if group:
            shapes = [(count, settings.factor_size + 1) for count in rows]
            return ShardedLearner(group, start, shapes, *arguments)
        net = MatrixFactorization(*rows, settings.factor_size, sparse=False)
        if backend_of(contexts) == "torch":
            from ocrzoo.ratings.solvers.torch_tables import TorchTableLearner

            return TorchTableLearner(net, start, *arguments)
        return TableLearner(net, start, *arguments)


def batch_size_for(count: int, hardware: Hardware, largest_on_a_cpu: int) -> int:
    """A GPU's step is mostly the cost of its launches, and five in an epoch give the same error."""
    steps, largest = (5, 32 * largest_on_a_cpu) if hardware.gpus else (80, largest_on_a_cpu)
    return min(largest, 1 << max(5, int(math.log2(count / steps))))
