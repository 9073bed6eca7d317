"""Training on ratings, with the search of --tune."""

from __future__ import annotations

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.io.atomic import Writer
from ocrzoo.ratings.data.arrays import Ratings
from ocrzoo.ratings.data.events import at_random
from ocrzoo.ratings.data.split import RatingSplit, load_data, load_updated
from ocrzoo.ratings.serving.evaluation import errors, measure_ratings
from ocrzoo.ratings.serving.factorization import ITEM, USER, Factorization, RatingModel, scores
from ocrzoo.ratings.serving.history import HISTORY, History
from ocrzoo.ratings.serving.ranking_factors import RANKING, RankingFactors
from ocrzoo.ratings.serving.recommender import load_factorization
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.least_squares import ITERATIONS, iteration_cost
from ocrzoo.ratings.solvers.problem import Problem, fit_biases, with_constants
from ocrzoo.ratings.spec import RatingSpec
from ocrzoo.ratings.training.completion import noting_overlap, with_solver
from ocrzoo.ratings.training.implicit.search import Search, first_guess, fit
from ocrzoo.ratings.training.table_task import TableTask
from ocrzoo.ratings.weighting import Weighting
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.settings import Settings
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.system.parallel import Threads
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.loop import fit_quietly
from ocrzoo.training.tuning import coordinate_search, tuning_record, warn_of_short_search

log = logging.getLogger(__name__)

# The fractions of a budget in seconds that one trial of --tune gets, and all of them together.
_TRIAL_SHARE, _SEARCH_SHARE = 1 / 16, 3 / 4


_WORK = 30.0  # of the search, in the seconds of `iteration_cost`
_EXTRA_TIME = 0.25  # of a budget in seconds


class TuningCandidate(NamedTuple):
    """The settings that --tune chooses."""

    factor_size: int
    wd: float  # None for a solver that has no penalty

    def grids(self, most_factors: int) -> list[tuple[str, list[Any]]]:
        """Around these settings: the penalty coarsely, the factors, and the penalty finely."""
        sizes = {min(max(1, round(self.factor_size * 2**n)), most_factors) for n in range(-6, 7)}
        fine = [float(f"{(self.wd or 0) * 1.6 ** (n / 2):.3g}") for n in range(-12, 13)]
        return [("wd", fine[::2]), ("factor_size", sorted(sizes)), ("wd", fine)]


def make_rating_task(
    request: RatingSettings,
    contexts: list[Context],
    group: WorkerGroup | None,
    parent: Factorization | None,
) -> RatingTask:
    request = with_solver(request, contexts, "gluon", _unused(request))
    tuning = None
    if parent and request.update:
        data = load_updated(request, parent.pairs(), parent.history.trained)
    else:
        data = noting_overlap(load_data(request), parent, request.init)
    if request.tune:
        if request.resume:
            tuning = read_header(Path(request.resume))["tuning"]
        else:
            request, tuning = _tune(request, contexts, data)
        if request.val is None:
            data = data._replace(train=data.everything)
    return RatingTask(request, contexts, data, parent, group, tuning)


def _unused(request: RatingSettings) -> Iterator[tuple[str, str]]:
    yield "confidence count_power penalty_power recency", "it is for implicit feedback"


class RatingTask(TableTask):
    """The `training.task.Task` of every solver for ratings."""

    unit = "ratings"

    def __init__(
        self,
        request: RatingSettings,
        contexts: list[Context],
        data: RatingSplit,
        parent: Factorization | None = None,
        group: WorkerGroup | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(request, contexts, data, Problem.of(data.train), parent, group, tuning)
        self._kind = "planted" if request.data is None else "table"
        # The final fit of --tune has seen every rating, so the honest figures are the best trial's.
        self._trial_metrics = tuning["metrics"] if tuning and request.val is None else {}
        # Who rated what is random in generated ratings, so nothing can be learnt from it.
        self._fits_ranking = request.ranking and request.data is not None and not request.dummy_iter
        self._ranking: RankingFactors | None = None
        self.extra_files: tuple[str, ...] = (HISTORY, RANKING) if self._fits_ranking else (HISTORY,)
        # The ratings that were held out earlier say nothing of how well the new ones are learnt.
        self._keeps_last = bool(request.update) and request.val is None
        self._bounds = float(data.train.values.min()), float(data.train.values.max())

    @property
    def tolerance(self) -> float:
        return math.inf if self._keeps_last else 0.0

    def validate(self, weights: Weights) -> dict[str, float]:
        held, problem = self._data.held, self._problem
        standard = scores(weights[USER], weights[ITEM], held.users, held.items)
        predicted = np.clip(
            problem.mean + problem.scale * standard.astype(np.float64), *self._bounds
        )
        return {"rmse": errors(predicted, held.values)["rmse"]}

    def describe(self, weights: Weights) -> tuple[RatingSpec, Mapping[str, Writer]]:
        params = partial(write_params, weights=with_constants(weights))
        ranking = {RANKING: self._ranking.write} if self._ranking else {}
        return self.spec(weights), {PARAMS: params, HISTORY: self.history().write, **ranking}

    def finish(self, stop: Callable[[], bool]) -> bool:
        """Fit the ranking factors."""
        if self._fits_ranking:
            self._ranking = fit_ranking_factors(self._problem.ratings, self.settings, stop)
        return not (self._fits_ranking and stop())

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        if self._trial_metrics:
            return self._trial_metrics, {}
        model = load_factorization(ModelFolder.open(folder))
        return {"data": self._data.title, **measure_ratings(model, self._data.held)}, {}

    def model(self, weights: Weights) -> Factorization:
        """The finished model with these weights, without saving it."""
        self.finish(lambda: False)
        return RatingModel(self.spec(weights), weights, self.history(), self._ranking)

    def history(self) -> History:
        seen, trained = self._data.everything, self._problem.ratings  # `seen` begins with these
        matrix = seen.matrix(np.arange(len(seen)) < len(trained))
        users, items = (bias * np.float32(self._problem.scale) for bias in fit_biases(trained, 0.0))
        values = seen.matrix(seen.values).data
        times = None if self._data.times is None else seen.matrix(self._data.times).data
        return History(matrix.indptr, matrix.indices, users, items, matrix.data, values, times)

    def spec(self, weights: Weights) -> RatingSpec:
        seen, trained = self._data.everything, len(self._data.train)
        users, items, problem = seen.user_ids.names, seen.item_ids.names, self._problem
        sizes = {"users": len(users), "items": len(items), "factors": weights[USER].shape[1] - 1}
        arguments = {**sizes, "mean": problem.mean, "scale": problem.scale, "bounds": self._bounds}
        rmse = (self._trial_metrics or self.validate(weights))["rmse"]
        data = self._kind, self.fingerprint, trained, len(seen) - trained, "ratings"
        ranking = (self._ranking.weighting, self._ranking.rule) if self._ranking else None
        return RatingSpec(self.settings.model, arguments, users, items, rmse, *data, ranking)

    def _inherited(self, rows: np.ndarray, parent: Factorization) -> np.ndarray:
        """The rows on the scale of these ratings."""
        ratio = parent.scale / self._problem.scale
        shift = (parent.mean - self._problem.mean) / self._problem.scale
        rows[:, :-1] *= ratio**0.5
        rows[:, -1] = rows[:, -1] * ratio + shift / 2
        return rows


def _tune(
    request: RatingSettings, contexts: list[Context], data: RatingSplit
) -> tuple[RatingSettings, dict[str, Any]]:
    """The request that does best on the held-out ratings, and the content of tuning.json."""
    trials: list[dict[str, Any]] = []
    left_out: list[TuningCandidate] = []  # for lack of time
    leader: list[tuple[RatingTask, Weights]] = []  # the best trial, once there is one
    started, budget = time.perf_counter(), request.max_seconds
    first = RatingTask(request, contexts, data)
    # The final fit, on more ratings, keeps the defaults that the trials had.
    filled = {k: getattr(first.settings, k) for k, value in vars(request).items() if value is None}
    base = dataclasses.replace(request, **filled)

    def improves(candidate: TuningCandidate, is_first: bool = True) -> bool:
        if any(candidate == (one["factor_size"], one["wd"]) for one in trials):
            return False
        elapsed = time.perf_counter() - started
        if budget and trials and elapsed / budget + _TRIAL_SHARE > _SEARCH_SHARE:
            left_out.append(candidate)
            return False
        changes = {**candidate._asdict(), "max_seconds": budget and budget * _TRIAL_SHARE}
        try:
            task = RatingTask(dataclasses.replace(base, **changes), contexts, data)
        except SettingsError:  # these tables would not fit in memory
            return False
        weights, error = fit_quietly(task)
        rmse = error or 0.0
        penalty = f", `wd={candidate.wd:g}`" if candidate.wd is not None else ""
        log.info("Tuning: `factor_size=%d`%s: RMSE %.4f", candidate.factor_size, penalty, rmse)
        is_best = all(rmse < earlier["rmse"] for earlier in trials)
        if is_best:
            leader[:] = [(task, weights)]
        trials.append({**candidate._asdict(), "rmse": rmse})
        return is_best

    start, most = TuningCandidate(base.factor_size, base.wd), first.solver.most_tuned_factors
    del first
    improves(start)
    grids = [(key, grid) for key, grid in start.grids(most) if filled.get(key) is not None]
    best = dataclasses.replace(base, **coordinate_search(start, grids, improves)._asdict())
    if left_out:
        warn_of_short_search(len(trials))
    title = f"{data.title}; the best trial, before the fit on all ratings"
    task, weights = leader[0]
    metrics = {"data": title, **measure_ratings(task.model(weights), data.held)}
    return best, tuning_record(trials, metrics, time.perf_counter() - started)


def fit_ranking_factors(
    standard: Ratings, settings: Settings, stop: Callable[[], bool]
) -> RankingFactors:
    """From standardised training ratings. The search holds out some of these, and no others."""
    started, seconds = time.perf_counter(), _EXTRA_TIME * (settings.max_seconds or math.inf)

    def is_over(share: float) -> Callable[[], bool]:
        return lambda: stop() or time.perf_counter() - started > share * seconds

    log.info("Learning the ranking factors, which recommendations come from")
    weighting = first_guess(standard, seconds if math.isfinite(seconds) else None)
    threads, seed = Threads(settings.threads), settings.seed
    if 2.5 * ITERATIONS * iteration_cost(standard, weighting.factor_size) < _WORK:
        train, held, _ = at_random(standard, rng_for(seed, Stream.SPLIT, 1))
        liked = held[held.values >= 0]
        if len(liked):
            search = Search(train, liked, True, threads, seed, _WORK, is_over(0.6))
            weighting = search.run(weighting, Weighting._fields).weighting
            if search.was_stopped and not stop():
                warn_of_short_search(len(search.trials), "the settings of the ranking factors")
    return fit(standard, weighting, True, ITERATIONS, threads, seed, is_over(1))
