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
from ocrzoo.ratings.data import Data, load_data
from ocrzoo.ratings.evaluation import errors, measure
from ocrzoo.ratings.problem import ITEM, USER, Problem, scores
from ocrzoo.ratings.recommender import HISTORY, History, Recommender
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers import (
    Batches,
    check_memory,
    check_solver,
    make_learner,
    with_constants,
    with_solver_defaults,
)
from ocrzoo.ratings.table import UNKNOWN
from ocrzoo.ratings.tuning import search
from ocrzoo.store.atomic import Writer
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.training.checkpoint import read_header
from ocrzoo.training.loop import Loop, Record
from ocrzoo.training.seeds import Stream, rng_for
from ocrzoo.training.task import Learner, Source
from ocrzoo.training.team import Team

log = logging.getLogger(__name__)

# The shares of a budget in seconds that one trial of --tune gets, and all of them together.
_TRIAL_SHARE, _SEARCH_SHARE = 1 / 16, 3 / 4


def make_task(
    settings: RatingSettings, contexts: list[Any], team: Team | None = None
) -> RatingTask:
    check_solver(settings, contexts)
    parent, tuning = None, None
    if settings.init and not settings.resume:
        parent, settings = _open_parent(settings)
    data = load_data(settings)
    if parent and (
        seen := parent.trained_on(data.held.in_rows_of(parent.users, parent.items)).sum()
    ):
        data = data._replace(
            title=f"{data.title}; {settings.init} was trained on {seen:,}, so the score flatters"
        )
    if settings.tune:
        if settings.resume:
            tuning = read_header(Path(settings.resume))["tuning"]
        else:
            settings, tuning = _tune(settings, contexts, data)
        if settings.val is None:
            data = data._replace(train=data.everything)
    return RatingTask(settings, contexts, data, parent, team, tuning)


class RatingTask:
    unit = "ratings"
    own_files: tuple[str, ...] = (HISTORY,)

    def __init__(
        self,
        settings: RatingSettings,
        contexts: list[Any],
        data: Data,
        parent: Recommender | None = None,
        team: Team | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        self._contexts, self._data, self._parent = contexts, data, parent
        self._team, self.tuning = team, tuning
        # The final fit of --tune has seen every rating, so the honest figures are the best trial's.
        self._trial_metrics = tuning["metrics"] if tuning and settings.val is None else {}
        self.holds_weights = not team or team.leads or team.fills or settings.use_dense
        self._problem = Problem.of(data.train)
        self._bounds = float(data.train.values.min()), float(data.train.values.max())
        gpus = sum(context.device_type == "gpu" for context in contexts)
        self.settings = with_solver_defaults(settings, self._problem, gpus)
        if self.holds_weights:
            rows = len(data.train.user_ids), len(data.train.item_ids)
            check_memory(self.settings, *rows, contexts)
        batches = Batches(self._problem, self.settings)
        self.source, self.epoch_steps = Source(batches), float(batches.epoch_steps)
        self.fingerprint = data.fingerprint

    def learner(self) -> Learner:
        rng = rng_for(self.settings.seed, Stream.WEIGHTS)
        start = (
            self._problem.start(self.settings.factor_size or 1, rng) if self.holds_weights else {}
        )
        if self._parent and start:
            self._inherit(start, self._parent)
        return make_learner(self._problem, start, self.settings, self._contexts, self._team)

    def validate(self, weights: Weights) -> dict[str, float]:
        held, problem = self._data.held, self._problem
        standard = scores(weights[USER], weights[ITEM], held.users, held.items)
        predicted = np.clip(
            problem.mean + problem.scale * standard.astype(np.float64), *self._bounds
        )
        return {"rmse": errors(predicted, held.values)["rmse"]}

    def describe(self, weights: Weights) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        files: dict[str, Writer] = {
            PARAMS: partial(write_params, weights=with_constants(weights)),
            HISTORY: self._history().write,
        }
        return self._description(weights), files

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        if self._trial_metrics:
            return self._trial_metrics, {}
        recommender = Recommender.load(ModelFolder.open(folder))
        return {"data": self._data.title, **measure(recommender, self._data.held)}, {}

    def recommender(self, weights: Weights) -> Recommender:
        return Recommender(self._description(weights), weights, self._history())

    def _history(self) -> History:
        return History.of(self._data.everything, self._problem.ratings, self._problem.scale)

    def _description(self, weights: Weights) -> dict[str, Any]:
        ratings = self._data.everything
        return {
            "architecture": self.settings.model,
            "arguments": {
                "users": len(ratings.user_ids),
                "items": len(ratings.item_ids),
                "factors": weights[USER].shape[1] - 1,
                "mean": self._problem.mean,
                "scale": self._problem.scale,
                "bounds": self._bounds,
            },
            "rmse": (self._trial_metrics or self.validate(weights))["rmse"],
            "data": {
                "kind": "planted" if self.settings.data is None else "table",
                "samples": len(self._data.train),
                "fingerprint": self.fingerprint,
            },
            "users": ratings.user_ids.names,
            "items": ratings.item_ids.names,
        }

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


def _open_parent(settings: RatingSettings) -> tuple[Recommender, RatingSettings]:
    folder = ModelFolder.open(settings.init or "")
    if folder.description["architecture"] != settings.model:
        raise SettingsError(f"--init {settings.init} is not an {settings.model} model")
    parent = Recommender.load(folder)
    rank = parent.user_table.shape[1] - 1
    if settings.tune or settings.factor_size not in (None, rank):
        raise SettingsError(
            f"--init {settings.init} fixes the rank at {rank}: drop --factor-size and --tune"
        )
    return parent, dataclasses.replace(settings, factor_size=rank)


def _tune(
    settings: RatingSettings, contexts: list[Any], data: Data
) -> tuple[RatingSettings, dict[str, Any]]:
    """The best settings on the held-out ratings, and the content of tuning.json."""
    trials: list[dict[str, Any]] = []
    metrics: dict[str, Any] = {}
    started, budget = time.perf_counter(), settings.max_seconds

    def trial(candidate: RatingSettings) -> float:
        if budget:
            share = (time.perf_counter() - started) / budget
            if trials and share + _TRIAL_SHARE > _SEARCH_SHARE:
                return math.inf
            candidate = dataclasses.replace(candidate, max_seconds=budget * _TRIAL_SHARE)
        task = RatingTask(candidate, contexts, data)
        loop = Loop(task, task.learner(), Record(), {})
        loop.run(lambda: None, lambda: False, quiet=True)
        rmse = loop.record.best_error or 0.0
        penalty = f", --wd {candidate.wd:g}" if candidate.wd is not None else ""
        log.info("Tuning: --factor-size %d%s: RMSE %.4f", candidate.factor_size, penalty, rmse)
        if all(rmse < earlier["rmse"] for earlier in trials):
            metrics.update(data=f"{data.title}; the best trial, before the fit on all ratings")
            metrics.update(measure(task.recommender(loop.best), data.held))
        trials.append({"factor_size": candidate.factor_size, "wd": candidate.wd, "rmse": rmse})
        return rmse

    open_keys = [key for key in ("wd", "factor_size") if getattr(settings, key) is None]
    best = search(RatingTask(settings, contexts, data).settings, open_keys, trial)
    seconds = time.perf_counter() - started
    return best, {"format_version": 1, "trials": trials, "metrics": metrics, "seconds": seconds}
