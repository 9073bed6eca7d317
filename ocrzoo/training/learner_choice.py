"""Choosing the learner that trains a network of dense weights on a run's devices."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ocrzoo.backend.devices import backend_of
from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.types import Block, Context
from ocrzoo.store.folder import Weights
from ocrzoo.training.distributed.dense import DenseWorker
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.learners.agreement import (
    check_agreement,
    check_kinks_and_optimizer,
    comparable,
    needs_check,
)
from ocrzoo.training.learners.mxnet_learner import GluonLearner, Loss
from ocrzoo.training.learners.replicas import LossKernel, ReplicaLearner
from ocrzoo.training.learners.yielding import yielding_if_wanted
from ocrzoo.training.settings.resolved import Settings
from ocrzoo.training.task import Learner, Source


def network_learner(
    build: Callable[[], Block],
    weights: Weights,
    loss: Loss,
    source: Source,
    settings: Settings,
    contexts: Sequence[Context],
    group: WorkerGroup | None = None,
    loss_kernel: LossKernel | None = None,
    **graph: bool,
) -> Learner:
    """`build` gives a new block. `graph` holds `static_shape` and `is_random`, of GluonLearner.

    Raises TrainingError if the devices do not agree with MXNet on the CPU about the first batch.
    """
    if backend_of(contexts) == "torch":
        from ocrzoo.backend.pytorch.graph import TorchGraph

        # This names any operator that is lacking, also one that the check below leaves out.
        TorchGraph(json_of(loss(mx.sym, build(), mx.sym.var("images"), mx.sym.var("truth"))))
    if needs_check(settings, contexts):
        check_kinks_and_optimizer(plain_learner, settings, contexts)
        make, make_smooth = (
            partial(plain_learner, build, weights, comparable(loss, smooth), static_shape=False)
            for smooth in (False, True)
        )
        check_agreement(make, weights, source.make(0), settings, contexts, make_smooth)
    if settings.replicas:
        return ReplicaLearner(build(), weights, loss, settings, loss_kernel, **graph)
    if group:
        return DenseWorker(group, build(), weights, loss, settings, contexts, **graph)

    def learner_on(start: Weights, where: Sequence[Context]) -> Learner:
        return plain_learner(build, start, loss, settings, where, {}, **graph)

    return yielding_if_wanted(learner_on, weights, settings, contexts)


def plain_learner(
    build: Callable[[], Block],
    weights: Weights,
    loss: Loss,
    settings: Settings,
    contexts: Sequence[Context],
    overrides: dict[str, Any],
    **graph: bool,
) -> Learner:
    """The learner of the contexts' back end, which gives each of them a part of a batch."""
    if backend_of(contexts) == "torch":
        from ocrzoo.training.learners.torch_learner import TorchNetLearner

        return TorchNetLearner(build(), weights, loss, settings, contexts, overrides)
    return GluonLearner(build(), weights, loss, settings, contexts, overrides=overrides, **graph)
