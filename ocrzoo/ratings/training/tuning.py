"""The search of --tune, for the number of factors and the penalty of a model of ratings."""

import dataclasses
import logging
import time
from typing import Any, NamedTuple

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.split import RatingSplit
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.training.table_task import TableTask
from ocrzoo.store.folder import Weights
from ocrzoo.training.loop import fit_quietly
from ocrzoo.training.tuning import coordinate_search, tuning_record, warn_of_short_search

log = logging.getLogger(__name__)

# The fractions of a budget in seconds that one trial of --tune gets, and all of them together.
_TRIAL_SHARE, _SEARCH_SHARE = 1 / 16, 3 / 4


class TuningCandidate(NamedTuple):
    """The settings that --tune chooses."""

    factor_size: int
    wd: float  # None for a solver that has no penalty

    def grids(self, most_factors: int) -> list[tuple[str, list[Any]]]:
        """Around these settings: the penalty coarsely, the factors, and the penalty finely."""
        sizes = {min(max(1, round(self.factor_size * 2**n)), most_factors) for n in range(-6, 7)}
        fine = [float(f"{(self.wd or 0) * 1.6 ** (n / 2):.3g}") for n in range(-12, 13)]
        return [("wd", fine[::2]), ("factor_size", sorted(sizes)), ("wd", fine)]


def tune(
    request: RatingSettings, contexts: list[Context], data: RatingSplit
) -> tuple[RatingSettings, dict[str, Any]]:
    """The request that does best on the held-out ratings, and the content of tuning.json."""
    trials: list[dict[str, Any]] = []
    left_out: list[TuningCandidate] = []  # for lack of time
    leader: list[tuple[TableTask, Weights]] = []  # the best trial, once there is one
    started, budget = time.perf_counter(), request.max_seconds
    first = TableTask(request, contexts, data)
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
            task = TableTask(dataclasses.replace(base, **changes), contexts, data)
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
    task.finish(lambda: False)
    metrics = task.measure(task.model(weights)) | {"data": title}
    return best, tuning_record(trials, metrics, time.perf_counter() - started)
