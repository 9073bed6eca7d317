"""The three solvers: their defaults, their batches and their learners."""

from __future__ import annotations

import dataclasses
import functools
import logging
import math
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_BAYES_RANK, MAX_SERVED_BYTES, MAX_TABLE_NUMBERS
from ocrzoo.machine import available_memory, usable_cores
from ocrzoo.models.gpu import free_gpu_memory
from ocrzoo.models.mf import MatrixFactorization
from ocrzoo.ratings.loss import penalised_error
from ocrzoo.ratings.problem import USER, Problem
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.sharded import ShardedLearner
from ocrzoo.store.folder import Weights
from ocrzoo.training.dense import gluon_learner
from ocrzoo.training.devices import sums_on_gpus
from ocrzoo.training.options import with_defaults
from ocrzoo.training.seeds import Stream, rng_for
from ocrzoo.training.settings import DECAY, MOMENTUM
from ocrzoo.training.task import WHOLE, Batch, Learner, Shard
from ocrzoo.training.team import Team

log = logging.getLogger(__name__)

_RATES = {"adagrad": 0.1, "adam": 0.005, "sgd": 0.002, "nag": 0.002, "rmsprop": 0.005}
_LAZY = ("adagrad", "adam", "sgd")


def check_solver(settings: RatingSettings, contexts: list[Any]) -> None:
    """Refuse what the solver cannot do, rather than ignore it."""
    if settings.distributed and (settings.tune or settings.solver != "gluon"):
        flag = "--tune" if settings.tune else f"--solver {settings.solver}"
        raise SettingsError(f"{flag} runs on one machine, not with --kvstore {settings.kvstore}")
    if settings.solver == "gluon":
        allowed = _RATES if settings.use_dense else _LAZY
        if settings.optimizer not in (None, *allowed):
            raise SettingsError(f"mf takes --optimizer {', '.join(allowed)}")
        if settings.kvstore == "nccl" and sums_on_gpus(contexts) and not settings.use_dense:
            raise SettingsError(
                "NCCL cannot sum the sparse gradients of mf: use --kvstore device, or --use-dense"
            )
        return
    if len(contexts) > 1 or contexts[0].device_type != "cpu":
        raise SettingsError(
            f"--solver {settings.solver} runs on the CPU alone, in --threads threads; "
            "--solver gluon can use the devices you asked for"
        )
    unused = ["use_dense", "optimizer"]
    if settings.solver == "bayes":
        unused += ["lr", "wd", "batch_size", "init", "dummy_iter"]
        if (settings.factor_size or 0) > MAX_BAYES_RANK:
            raise SettingsError(f"--solver bayes takes a --factor-size up to {MAX_BAYES_RANK}")
    for name in unused:
        if getattr(settings, name):
            raise SettingsError(
                f"--{name.replace('_', '-')} does not apply to --solver {settings.solver}"
            )


def with_solver_defaults(settings: RatingSettings, problem: Problem, gpus: int) -> RatingSettings:
    count = len(problem.ratings)
    settings = with_defaults(settings, workers=0, threads=min(usable_cores(), 8))
    settings = with_defaults(settings, momentum=MOMENTUM, decay=DECAY)
    if settings.solver == "bayes":
        settings = with_defaults(settings, factor_size=16 if count < 500_000 else 32)
        epochs: float = 250 if count < 500_000 else 100
    else:
        settings = with_defaults(settings, factor_size=64, wd=problem.default_penalty())
        epochs = (50 if count < 2_000_000 else 30) * (1 if settings.solver == "sgd" else 0.6)
        if settings.solver == "sgd":
            settings = with_defaults(settings, lr=0.03, batch_size=1 << 20)
        else:
            # A hundred steps an epoch or more; larger batches thin out the cost of each step.
            size = 2 ** int(np.clip(math.log2(count / 80), 5, 16 if gpus else 12))
            settings = with_defaults(settings, optimizer="adagrad", batch_size=size)
            settings = with_defaults(settings, lr=_RATES[settings.optimizer or ""])
    return settings if settings.has_budget else dataclasses.replace(settings, epochs=epochs)


def check_memory(settings: RatingSettings, users: int, items: int, contexts: list[Any]) -> None:
    """Refuse tables that would not fit, before any is made."""
    numbers = max(users, items) * ((settings.factor_size or 1) + 1)
    size = (users + items) * ((settings.factor_size or 1) + 1) * 4
    gpus = [context for context in contexts if context.device_type == "gpu"]
    # On each device: the weights, the optimizer's arrays and, if they are dense, the gradients.
    on_device = 2 + (settings.optimizer == "adam") + settings.use_dense
    # On the host also the starting, the best and the newest weights, and a checkpoint's arrays.
    on_host = 3 + (3 + settings.use_dense) * max(1, len(contexts) - len(gpus))
    copies = {"sgd": 4, "bayes": 16, "gluon": on_host}[settings.solver]
    if settings.distributed and not settings.use_dense:
        copies, gpus = 4, []  # the tables and the optimizer's arrays are on the servers
    if settings.distributed and numbers * 4 > MAX_SERVED_BYTES:
        raise SettingsError(
            f"a table of {numbers * 4:,} bytes is over the limit of {MAX_SERVED_BYTES:,} for a "
            "parameter server: lower --factor-size, or train on one machine"
        )
    places = [(f" on gpu:{gpu.device_id}", on_device, free_gpu_memory(gpu)) for gpu in gpus]
    for place, count, free in [*places, ("", copies, available_memory())]:
        if size * count > free:
            raise SettingsError(
                f"the tables of {users:,} users and {items:,} items at rank {settings.factor_size} "
                f"take {size / 1e9:,.1f} GB, and training {size * count / 1e9:,.1f} GB, "
                f"but {free / 1e9:.1f} GB are free{place}: lower --factor-size"
            )
    if settings.solver == "gluon" and numbers > MAX_TABLE_NUMBERS:
        raise SettingsError(
            f"a table of {numbers:,} numbers is over MXNet's limit of {MAX_TABLE_NUMBERS:,}: "
            "lower --factor-size"
        )


class Batches:
    """Slices of the shuffled ratings, in a new order for every epoch."""

    def __init__(self, problem: Problem, settings: RatingSettings) -> None:
        self._ratings, self._seed = problem.ratings, settings.seed
        self._size = settings.batch_size or len(problem.ratings)
        self.epoch_steps = math.ceil(len(problem.ratings) / self._size)
        self._penalties = None
        if settings.solver == "gluon":
            sides = problem.penalties(settings.wd or 0.0)
            self._penalties = [np.stack(side, axis=1) for side in sides]
        self._order = functools.lru_cache(2)(self._shuffle)

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        epoch, place = divmod(number, self.epoch_steps)
        start = self._order(epoch)[place] * self._size
        part = self._ratings[start : start + self._size]
        if self._penalties is None:
            return part.users, part.items, part.values
        user, item = self._penalties
        return part.users, part.items, part.values, user[part.users], item[part.items]

    def _shuffle(self, epoch: int) -> np.ndarray:
        return rng_for(self._seed, Stream.ORDER, epoch).permutation(self.epoch_steps)


def make_learner(
    problem: Problem,
    start: Weights,
    settings: RatingSettings,
    contexts: list[Any],
    team: Team | None = None,
) -> Learner:
    if settings.solver == "bayes":
        from ocrzoo.ratings.bayes import BayesLearner

        return BayesLearner(problem, start, settings.seed, settings.threads or 1)
    if settings.solver == "sgd":
        from ocrzoo.ratings.sgd import SgdLearner

        penalties = problem.penalties(settings.wd or 0.0)
        return SgdLearner(start, penalties, settings.lr or 0.0, settings.threads or 1)
    # Lazy updates would decay only the rows of the batch, so the penalty is in the loss instead.
    # Summed gradients give a rating the same pull at any batch size.
    tuning = {"wd": 0.0, "rescale_grad": (settings.batch_size or 1) / 2}
    if settings.optimizer == "adagrad":
        tuning["eps"] = 4.0  # damps the first steps of a row, which most rows never get past
    rows = len(problem.ratings.user_ids), len(problem.ratings.item_ids)
    rank = settings.factor_size or 1
    if team and not settings.use_dense:
        shapes = [(count, rank + 1) for count in rows]
        return ShardedLearner(team, start, shapes, settings, contexts, tuning)
    net = MatrixFactorization(*rows, rank, sparse=not settings.use_dense)
    return gluon_learner(team)(
        net, with_constants(start), penalised_error, settings, contexts, tuning=tuning
    )


def with_constants(tables: Weights) -> Weights:
    """Every parameter of the block: the tables, and the masks that follow from their rank."""
    is_factor = np.ones((1, tables[USER].shape[1]), np.float32)
    is_factor[0, -1] = 0
    return {**tables, "factor_sum.mask": is_factor, "bias_of.mask": 1 - is_factor}
