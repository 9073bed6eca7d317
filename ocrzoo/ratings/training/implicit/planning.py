"""What comes before the final fit to implicit feedback: the data, the settings and the score.

The final fit sees every event. So its score is that of an earlier fit, with a part held out.
"""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.limits import MAX_STEPS
from ocrzoo.ratings.data.events import FLATTERING, load_events, load_update
from ocrzoo.ratings.data.split import Data, DataOptions
from ocrzoo.ratings.data.updates import Earlier
from ocrzoo.ratings.request import RatingRequest
from ocrzoo.ratings.serving.evaluation import count_unknown, measure
from ocrzoo.ratings.serving.recommender import Recommender
from ocrzoo.ratings.solvers.problem import as_weights
from ocrzoo.ratings.solvers.threads import Threads
from ocrzoo.ratings.training.completion import noting_overlap
from ocrzoo.ratings.training.implicit.search import Search, first_guess
from ocrzoo.ratings.training.implicit.task import SCORED_USERS, ImplicitTask
from ocrzoo.ratings.training.tuning import tuning_record, warn_of_short_search
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.folder import Weights
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.loop import Loop, Record

log = logging.getLogger(__name__)

_WORK = 90.0  # of the search, in the seconds of `sweep_cost`
_SEARCH_SHARE, _CHECK_SHARE = 0.4, 0.25  # of a budget in seconds


def make_implicit_task(
    request: RatingRequest, contexts: list[Any], group: WorkerGroup | None, parent: Any
) -> ImplicitTask:
    """`parent` is the `Recommender` of --update or --init, or None."""
    options = DataOptions.of(vars(request))
    if request.update:
        data = load_update(options, Earlier(parent.pairs(), parent.spec.updates))
    else:
        data = load_events(options)
    if request.recency and data.everything.times is None and not request.resume:
        log.warning("recency is not used: the events have no times")
    if request.count_power and not np.ptp(data.everything.values) and not request.resume:
        log.warning("count_power is not used: all pairs have the same value")
    start = parent.ranker.weighting if parent else first_guess(data.everything, request.max_seconds)
    open_keys = {key: own for key, own in start._asdict().items() if getattr(request, key) is None}
    request = replace(request, **open_keys)
    is_kept_out = request.val is not None or (group is not None and not request.update)
    tuning = None
    if request.resume:
        tuning = read_header(Path(request.resume))["tuning"]
    elif request.update and not is_kept_out:
        tuning = tuning_record([], _score_before_update(parent, data), 0.0)
    elif not group and not (parent and is_kept_out):
        data = noting_overlap(data, parent, request.init)
        request, tuning = _try_out(request, contexts, data, parent, list(open_keys), is_kept_out)
    data = data if is_kept_out else data._replace(train=data.everything)
    return ImplicitTask(request, contexts, data, parent, group, tuning)


def _try_out(
    request: RatingRequest,
    contexts: list[Any],
    data: Data,
    parent: Recommender | None,
    open_keys: list[str],
    is_kept_out: bool,
) -> tuple[RatingRequest, dict[str, Any]]:
    """Search the open settings. Gives the request and the content of tuning.json, with a score."""
    started, seconds = time.perf_counter(), request.max_seconds
    task = ImplicitTask(request, contexts, data, parent)  # it refuses tables that are too large
    trials: list[dict[str, Any]] = []
    weights: Weights = {}
    if not parent and data.title != FLATTERING:

        def is_over() -> bool:
            return bool(seconds and time.perf_counter() - started > _SEARCH_SHARE * seconds)

        threads = Threads(task.settings.threads)
        search = Search(data.train, data.held, False, threads, request.seed, _WORK, is_over, trials)
        best = search.run(task.weighting, open_keys)
        if search.was_stopped:
            warn_of_short_search(len(trials))
        request, weights = (
            replace(request, **best.weighting._asdict()),
            as_weights([best.users, best.items]),
        )
        del best, search
    if is_kept_out:
        return request, tuning_record(trials, {}, time.perf_counter() - started)
    if data.title != FLATTERING:
        data = data._replace(title=f"{data.title}, before the final fit on all events")
    trial = replace(request, max_seconds=seconds and seconds * _CHECK_SHARE)
    task = ImplicitTask(trial, contexts, data, parent)
    # The best trial stands for the final fit only if that is made in the same way.
    if not weights or request.solver != "als" or request.steps or request.epochs:
        log.info("Fitting without the held-out pairs, to score the model")
        weights = _fit_quietly(task)
    return request, tuning_record(trials, task.measure(weights), time.perf_counter() - started)


def _fit_quietly(task: ImplicitTask) -> Weights:
    task.settings = replace(task.settings, val_every=MAX_STEPS)  # so the last weights are kept
    loop = Loop(task, task.learner(), Record(), {})
    loop.run(lambda: None, lambda: False, quiet=True)
    return loop.best


def _score_before_update(parent: Recommender, data: Data) -> dict[str, Any]:
    new = data.held.in_rows_of(parent.users, parent.items)
    title = "new pairs of known users, by the model before the update"
    pairs = data.everything.in_rows_of(parent.users, parent.items)
    scores = measure(parent, new, most_users=SCORED_USERS // 5)
    return {"data": title, **scores, **count_unknown(pairs)}
