"""The `gluon` solver: a Gluon optimizer on sparse gradients, on any devices or on a cluster."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ocrzoo.backend.devices import backend_of, free_gpu_memory, sums_on_gpus
from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_SERVED_BYTES, MAX_TABLE_NUMBERS
from ocrzoo.models.mf import MatrixFactorization
from ocrzoo.ratings.solvers.gradient import RowGradient, TableObjective
from ocrzoo.ratings.solvers.one_cpu import GroupAdaGradLearner, TwoCoreLearner
from ocrzoo.ratings.solvers.problem import Problem, with_constants
from ocrzoo.ratings.solvers.settings import RatingSettings
from ocrzoo.ratings.solvers.sharded import ShardedLearner
from ocrzoo.ratings.solvers.solver import Batches, Solver, refuse_large_tables
from ocrzoo.store.folder import Weights
from ocrzoo.system.machine import available_memory
from ocrzoo.training.distributed.dense import DenseWorker
from ocrzoo.training.learners.agreement import check_agreement, needs_check
from ocrzoo.training.learners.mxnet_learner import GluonLearner
from ocrzoo.training.learners.yielding import yielding_if_wanted
from ocrzoo.training.settings.resolved import Hardware
from ocrzoo.training.task import Learner

_SPARSE_LR = {"groupadagrad": 0.15, "adagrad": 0.1, "adam": 0.005, "sgd": 0.002}
_DENSE_LR = {"adagrad": 0.1, "adam": 0.005, "sgd": 0.002, "nag": 0.002, "rmsprop": 0.005}


class GluonSolver(Solver):
    damping = 4.0  # of AdaGrad's first steps for a row, which most rows never get past
    compute_advice = "the sgd solver (--solver sgd) or a GPU (--gpus 0)"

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
            raise SettingsError(f"--tune runs on one machine, not with --kvstore {request.kvstore}")
        if self._optimizer not in self._rates:
            raise SettingsError(f"mf takes --optimizer {', '.join(self._rates)}")
        if request.kvstore == "nccl" and sums_on_gpus(self.contexts) and not request.use_dense:
            raise SettingsError(
                "NCCL cannot sum the sparse gradients of mf: use --kvstore device, or --use-dense"
            )

    def check_memory(self, settings: RatingSettings, users: int, items: int) -> None:
        numbers, served = max(users, items) * (settings.factor_size + 1), "dist" in settings.kvstore
        if served and numbers * 4 > MAX_SERVED_BYTES:
            raise SettingsError(
                f"a table of {numbers * 4:,} bytes is over the limit of {MAX_SERVED_BYTES:,} for a "
                "parameter server: lower --factor-size, or train on one machine"
            )
        gpus = [context for context in self.contexts if context.device_type == "gpu"]
        # Each device holds the weights, the optimizer's arrays and any dense gradients. The host
        # also holds the starting, the best and the newest weights, and a checkpoint's arrays.
        states = {"groupadagrad": 0, "adam": 2}.get(settings.optimizer, 1)
        on_device = 1 + states + settings.use_dense
        on_host = 3 + (3 + settings.use_dense) * max(1, len(self.contexts) - len(gpus))
        if served and not settings.use_dense:
            on_host, gpus = 4, []  # the tables and the optimizer's arrays are on the servers
        if backend_of(self.contexts) == "torch":
            gpus = gpus[:1]  # the others hold only the rows of a batch
        for gpu in gpus:
            place = f" on gpu:{gpu.device_id}"
            refuse_large_tables(settings, users, items, on_device, free_gpu_memory(gpu), place)
        refuse_large_tables(settings, users, items, on_host, available_memory())
        if numbers > MAX_TABLE_NUMBERS:
            raise SettingsError(
                f"a table of {numbers:,} numbers is over MXNet's limit of {MAX_TABLE_NUMBERS:,}: "
                "lower --factor-size"
            )

    def defaults(self, problem: Problem, hardware: Hardware) -> dict[str, Any]:
        count, optimizer = len(problem.ratings), self._optimizer
        # An epoch gets about a hundred steps or more. Larger batches spread the cost of a step.
        size = 2 ** int(np.clip(math.log2(count / 80), 5, 16 if hardware.gpus else 12))
        model = {"factor_size": 64, "wd": problem.default_penalty(), "batch_size": size}
        epochs = 30.0 if count < 2_000_000 else 18.0
        return {**model, "optimizer": optimizer, "lr": self._rates[optimizer], "epochs": epochs}

    def batches(self, problem: Problem, settings: RatingSettings) -> Batches:
        return Batches(problem, settings, [np.stack(p, 1) for p in problem.penalties(settings.wd)])

    def gradient(self, problem: Problem, settings: RatingSettings) -> RowGradient:
        return RowGradient(settings.factor_size)

    def learner(self, problem: Problem, start: Weights, settings: RatingSettings) -> Learner:
        make = partial(self.learner_on_one_machine, problem, start)
        if start and needs_check(settings, self.contexts):
            batch = self.batches(problem, settings)(0)
            check_agreement(make, with_constants(start), batch, settings, self.contexts)
        overrides = {"eps": self.damping} if settings.optimizer.endswith("adagrad") else {}

        def learner_on(tables: Weights, contexts: Sequence[Context]) -> Learner:
            return self.learner_on_one_machine(problem, tables, settings, contexts, overrides)

        if not self.group and settings.use_dense:
            return yielding_if_wanted(learner_on, start, settings, self.contexts)
        if not self.group:
            return learner_on(start, self.contexts)
        gradient, overrides = self.gradient(problem, settings), _scaling(settings) | overrides
        if settings.use_dense:
            net = _block(problem, settings)
            arguments = net, with_constants(start), TableObjective(net, gradient), settings
            return DenseWorker(self.group, *arguments, self.contexts, overrides=overrides)
        shapes = [(count, settings.factor_size + 1) for count in _rows(problem)]
        return ShardedLearner(
            self.group, start, shapes, settings, self.contexts, overrides, gradient
        )

    def learner_on_one_machine(
        self,
        problem: Problem,
        start: Weights,
        settings: RatingSettings,
        contexts: Sequence[Context],
        overrides: dict[str, Any],
    ) -> Learner:
        net, weights = _block(problem, settings), with_constants(start)
        gradient, overrides = self.gradient(problem, settings), _scaling(settings) | overrides
        if backend_of(contexts) == "torch":
            from ocrzoo.ratings.solvers.torch_tables import TorchTableLearner

            return TorchTableLearner(net, weights, gradient, settings, contexts, overrides)
        arguments = net, weights, TableObjective(net, gradient), settings
        if Hardware.of(contexts).one_cpu and not settings.use_dense:
            if settings.optimizer == "groupadagrad":
                return GroupAdaGradLearner(
                    *arguments, single_threaded_contexts(1), overrides=overrides
                )
            return TwoCoreLearner(*arguments, overrides)
        return GluonLearner(*arguments, contexts, overrides=overrides)


def _rows(problem: Problem) -> tuple[int, int]:
    return len(problem.ratings.user_ids), len(problem.ratings.item_ids)


def _block(problem: Problem, settings: RatingSettings) -> MatrixFactorization:
    return MatrixFactorization(*_rows(problem), settings.factor_size, sparse=not settings.use_dense)


def _scaling(settings: RatingSettings) -> dict[str, Any]:
    """Arguments for any optimizer of the tables.

    Sparse updates would decay only the rows of the batch, so the penalty is in the gradient.
    Summed gradients give a rating the same influence at any batch size.
    """
    return {"wd": 0.0, "rescale_grad": settings.batch_size / 2}
