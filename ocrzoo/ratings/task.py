"""Matrix factorization as the training loop sees it."""

from __future__ import annotations

import dataclasses
import logging
import math
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN
from ocrzoo.ratings.data.split import Data, DataOptions, load_data
from ocrzoo.ratings.evaluation import errors, measure
from ocrzoo.ratings.factorization import HISTORY, ITEM, USER, Factorization, History, scores
from ocrzoo.ratings.family import SOLVERS
from ocrzoo.ratings.problem import Problem, fit_biases, with_constants
from ocrzoo.ratings.recommender import Recommender
from ocrzoo.ratings.request import RatingRequest
from ocrzoo.ratings.settings import resolve
from ocrzoo.ratings.solvers.solver import Solver
from ocrzoo.ratings.spec import RatingSpec
from ocrzoo.ratings.tuning import Candidate, search
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.atomic import Writer
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.training.checkpoint import read_header
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.loop import Loop, Record
from ocrzoo.training.settings import Hardware
from ocrzoo.training.task import Learner, Source

log = logging.getLogger(__name__)

# The fractions of a budget in seconds that one trial of --tune gets, and all of them together.
_TRIAL_SHARE, _SEARCH_SHARE = 1 / 16, 3 / 4


def make_task(
    request: RatingRequest, contexts: list[Any], group: WorkerGroup | None = None
) -> RatingTask:
    """Read the ratings and any model of --init, run any search of --tune, and give the task."""
    SOLVERS[request.solver](request, contexts).check()
    parent, tuning = None, None
    if request.init and not request.resume:
        parent, request = _open_parent(request)
    data = load_data(DataOptions.of(vars(request)))
    seen = parent and parent.trained_on(data.held.in_rows_of(parent.users, parent.items)).sum()
    if seen:
        note = f"{request.init} was trained on {seen:,}, so the score is too optimistic"
        data = data._replace(title=f"{data.title}; {note}")
    if request.tune:
        if request.resume:
            tuning = read_header(Path(request.resume))["tuning"]
        else:
            request, tuning = _tune(request, contexts, data)
        if request.val is None:
            data = data._replace(train=data.everything)
    return RatingTask(request, contexts, data, parent, group, tuning)


class RatingTask:
    """The `training.task.Task` of every solver."""

    unit = "ratings"
    own_files: tuple[str, ...] = (HISTORY,)

    def __init__(
        self,
        request: RatingRequest,
        contexts: list[Any],
        data: Data,
        parent: Recommender | None = None,
        group: WorkerGroup | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        self._data, self._parent = data, parent
        self.tuning, self.fingerprint = tuning, data.fingerprint
        self._kind = "planted" if request.data is None else "table"
        # The final fit of --tune has seen every rating, so the honest figures are the best trial's.
        self._trial_metrics = tuning["metrics"] if tuning and request.val is None else {}
        self.holds_weights = not group or group.leads or group.fills or request.use_dense
        self._problem = Problem.of(data.train)
        self._bounds = float(data.train.values.min()), float(data.train.values.max())
        self.solver: Solver = SOLVERS[request.solver](request, contexts, group)
        self.settings = resolve(request, self._problem, Hardware.of(contexts))
        if self.holds_weights:
            rows = len(data.train.user_ids), len(data.train.item_ids)
            self.solver.check_memory(self.settings, *rows)
        batches = self.solver.batches(self._problem, self.settings)
        self.source, self.epoch_steps = Source(batches), float(batches.epoch_steps)

    def learner(self) -> Learner:
        rng = rng_for(self.settings.seed, Stream.WEIGHTS)
        start = self._problem.start(self.settings.factor_size, rng) if self.holds_weights else {}
        if self._parent and start:
            self._inherit(start, self._parent)
        return self.solver.learner(self._problem, start, self.settings)

    def validate(self, weights: Weights) -> dict[str, float]:
        held, problem = self._data.held, self._problem
        standard = scores(weights[USER], weights[ITEM], held.users, held.items)
        predicted = np.clip(
            problem.mean + problem.scale * standard.astype(np.float64), *self._bounds
        )
        return {"rmse": errors(predicted, held.values)["rmse"]}

    def describe(self, weights: Weights) -> tuple[RatingSpec, Mapping[str, Writer]]:
        params = partial(write_params, weights=with_constants(weights))
        return self.spec(weights), {PARAMS: params, HISTORY: self.history().write}

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        if self._trial_metrics:
            return self._trial_metrics, {}
        recommender = Recommender.load(ModelFolder.open(folder))
        return {"data": self._data.title, **measure(recommender, self._data.held)}, {}

    def history(self) -> History:
        seen, trained = self._data.everything, self._problem.ratings  # `seen` begins with these
        matrix = seen.matrix(np.arange(len(seen)) < len(trained))
        users, items = (own * np.float32(self._problem.scale) for own in fit_biases(trained, 0.0))
        return History(matrix.indptr, matrix.indices, users, items, matrix.data)

    def spec(self, weights: Weights) -> RatingSpec:
        seen, trained = self._data.everything, len(self._data.train)
        users, items, problem = seen.user_ids.names, seen.item_ids.names, self._problem
        sizes = {"users": len(users), "items": len(items), "factors": weights[USER].shape[1] - 1}
        arguments = {**sizes, "mean": problem.mean, "scale": problem.scale, "bounds": self._bounds}
        rmse = (self._trial_metrics or self.validate(weights))["rmse"]
        data = self._kind, self.fingerprint, trained, len(seen) - trained
        return RatingSpec(self.settings.model, arguments, users, items, rmse, *data)

    def _inherit(self, start: Weights, parent: Recommender) -> None:
        """Take over the rows of the users and items that the parent knows, on this scale."""
        ratio, ratings = parent.scale / self._problem.scale, self._data.everything
        shift = (parent.mean - self._problem.mean) / self._problem.scale
        for name, table, rows in (
            (USER, parent.user_table, parent.users.rows(ratings.user_ids.names)),
            (ITEM, parent.item_table, parent.items.rows(ratings.item_ids.names)),
        ):
            shared = table[rows[rows != UNKNOWN]]
            shared[:, :-1] *= ratio**0.5
            shared[:, -1] = shared[:, -1] * ratio + shift / 2
            start[name][rows != UNKNOWN] = shared


def _open_parent(request: RatingRequest) -> tuple[Recommender, RatingRequest]:
    folder = ModelFolder.open(request.init or "")
    if folder.spec.architecture != request.model:
        raise SettingsError(f"--init {request.init} is not an {request.model} model")
    factors = folder.spec.arguments["factors"]
    if request.tune or request.factor_size not in (None, factors):
        raise SettingsError(
            f"--init {request.init} fixes the factors at {factors}: drop --factor-size and --tune"
        )
    return Recommender.load(folder), dataclasses.replace(request, factor_size=factors)


def _tune(
    request: RatingRequest, contexts: list[Any], data: Data
) -> tuple[RatingRequest, dict[str, Any]]:
    """The request that does best on the held-out ratings, and the content of tuning.json."""
    trials: list[dict[str, Any]] = []
    metrics: dict[str, Any] = {}
    started, budget = time.perf_counter(), request.max_seconds
    first = RatingTask(request, contexts, data)
    # The final fit, on more ratings, keeps the defaults that the trials had.
    filled = {key: first.settings.stored[key] for key, own in vars(request).items() if own is None}
    base = dataclasses.replace(request, **filled)

    def trial(candidate: Candidate) -> float:
        if (
            budget
            and trials
            and (time.perf_counter() - started) / budget + _TRIAL_SHARE > _SEARCH_SHARE
        ):
            return math.inf
        own = {**candidate._asdict(), "max_seconds": budget and budget * _TRIAL_SHARE}
        task = RatingTask(dataclasses.replace(base, **own), contexts, data)
        loop = Loop(task, task.learner(), Record(), {})
        loop.run(lambda: None, lambda: False, quiet=True)
        rmse = loop.record.best_error or 0.0
        penalty = f", --wd {candidate.wd:g}" if candidate.wd is not None else ""
        log.info("Tuning: --factor-size %d%s: RMSE %.4f", candidate.factor_size, penalty, rmse)
        if all(rmse < earlier["rmse"] for earlier in trials):
            model = Factorization(task.spec(loop.best), loop.best, task.history())
            metrics.update(data=f"{data.title}; the best trial, before the fit on all ratings")
            metrics.update(measure(model, data.held))
        trials.append({**candidate._asdict(), "rmse": rmse})
        return rmse

    start, most = Candidate(first.settings.factor_size, base.wd), first.solver.most_tuned_factors
    del first
    best = dataclasses.replace(base, **search(start, filled, trial, most)._asdict())
    seconds = time.perf_counter() - started
    return best, {"format_version": 1, "trials": trials, "metrics": metrics, "seconds": seconds}
