"""What comes before the final fit to implicit feedback: the settings and the score.

The final fit sees every event. So its score is that of an earlier fit, with a part held out.
"""

import logging
import time
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import to_builtins

from ocrzoo.backend.types import Context
from ocrzoo.limits import MAX_STEPS
from ocrzoo.ratings.data.split import RatingSplit
from ocrzoo.ratings.serving.evaluation import count_unknown, measure
from ocrzoo.ratings.serving.factorization import Factorization
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.als import FURTHER_ITERATIONS
from ocrzoo.ratings.solvers.problem import as_weights
from ocrzoo.ratings.training.search import Search, first_guess
from ocrzoo.ratings.training.table_task import TableTask
from ocrzoo.ratings.weighting import Weighting
from ocrzoo.store.folder import Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.loop import fit_quietly
from ocrzoo.training.tuning import tuning_record, warn_of_short_search

log = logging.getLogger(__name__)

_WORK = 90.0  # of the search, in the seconds of `iteration_cost`
_SEARCH_SHARE, _CHECK_SHARE = 0.4, 0.25  # of a budget in seconds
_USERS_BEFORE_UPDATE = 1000  # on whom the earlier model is scored


def implicit_task(
    request: RatingSettings,
    contexts: list[Context],
    data: RatingSplit,
    parent: Factorization | None,
    group: WorkerGroup | None,
    tuning: dict[str, Any] | None,
) -> TableTask:
    """`parent` is the model of --update or --init. An update or a resumed run brings `tuning`."""
    if request.recency and data.everything.times is None and not request.resume:
        log.warning("recency is not used: the events have no times")
    if request.count_power and not np.ptp(data.everything.values) and not request.resume:
        log.warning("count_power is not used: all pairs have the same value")
    unset = [key for key in Weighting._fields if getattr(request, key) is None]
    if parent and parent.ranking:
        request = request.with_defaults(parent.ranking.weighting._asdict())
    request = request.with_defaults(first_guess(data.everything, request.max_seconds)._asdict())
    stays_held_out = request.val is not None or (group is not None and not request.update)
    found = Weights()
    if not (request.resume or request.update or group or (parent and stays_held_out)):
        request, tuning, found = _search_and_score(request, contexts, data, parent, unset)
    data = data if stays_held_out else data._replace(train=data.everything)
    if found:
        request = replace(request, epochs=FURTHER_ITERATIONS)
    task = TableTask(request, contexts, data, parent, group, tuning)
    task.starting_weights = found
    return task


def _search_and_score(
    request: RatingSettings,
    contexts: list[Context],
    data: RatingSplit,
    parent: Factorization | None,
    unset: list[str],
) -> tuple[RatingSettings, dict[str, Any], Weights]:
    """Search the `unset` settings. Gives the request, and tuning.json with its score.

    If the final fit is to go on from the best trial, it also gives that trial's weights.
    """
    started, seconds = time.perf_counter(), request.max_seconds
    task = TableTask(request, contexts, data, parent)  # it refuses tables that are too large
    trials: list[dict[str, Any]] = []
    weights: Weights = {}
    if not parent and data.held is not data.train:

        def is_over() -> bool:
            return bool(seconds and time.perf_counter() - started > _SEARCH_SHARE * seconds)

        threads = Threads(task.settings.threads)
        search = Search(data.train, data.held, False, threads, request.seed, _WORK, is_over, trials)
        best = search.run(Weighting.of(request), unset)
        if search.was_stopped:
            warn_of_short_search(len(trials))
        request = replace(request, **best.weighting._asdict())
        weights = as_weights([best.users, best.items])
        del best, search
    if request.val is not None:
        return request, tuning_record(trials, {}, time.perf_counter() - started), {}
    if data.held is not data.train:
        data = data._replace(title=f"{data.title}, before the final fit on all events")
    trial = replace(request, max_seconds=seconds and seconds * _CHECK_SHARE)
    task = TableTask(trial, contexts, data, parent)
    goes_on = request.solver == "als" and not request.has_budget
    # The best trial stands for the final fit only if that is made in the same way.
    if not weights or request.solver != "als" or request.steps or request.epochs:
        log.info("Fitting without the held-out pairs, to score the model")
        task.settings = replace(task.settings, val_every=MAX_STEPS)  # so the last weights are kept
        weights, goes_on = fit_quietly(task)[0], False
    model = task.with_features(task.model(weights))
    tuning = tuning_record(trials, task.measure(model), time.perf_counter() - started)
    if model.spec.item_features:  # the final fit has no pairs left to choose these by
        tuning["blends"] = to_builtins(model.spec.item_features.blends)
    return request, tuning, weights if goes_on else {}


def score_before_update(parent: Factorization, data: RatingSplit) -> dict[str, Any]:
    new = data.held.in_rows_of(parent.users, parent.items)
    title = "new pairs of known users, by the model before the update"
    pairs = data.everything.in_rows_of(parent.users, parent.items)
    return measure(parent, new, title, most_users=_USERS_BEFORE_UPDATE) | count_unknown(pairs)
