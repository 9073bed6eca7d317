"""What comes before the final fit to implicit feedback: the data, the settings and the score.

The final fit sees every event. So its score is that of an earlier fit, with a part held out.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_STEPS
from ocrzoo.ratings.data.events import SCORED_ON_TRAINING, load_events, load_update
from ocrzoo.ratings.data.returns import Returns
from ocrzoo.ratings.data.split import RatingSplit, table_reader
from ocrzoo.ratings.data.updates import Earlier
from ocrzoo.ratings.serving.evaluation import count_unknown, measure_top_k
from ocrzoo.ratings.serving.factorization import Factorization, ImplicitModel
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.als import FURTHER_ITERATIONS
from ocrzoo.ratings.solvers.problem import as_weights
from ocrzoo.ratings.training.completion import noting_overlap, with_solver
from ocrzoo.ratings.training.implicit.search import Search, first_guess
from ocrzoo.ratings.training.implicit.task import SCORED_USERS, ImplicitTask
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.folder import ModelFolder, Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.loop import fit_quietly
from ocrzoo.training.tuning import tuning_record, warn_of_short_search

log = logging.getLogger(__name__)

_WORK = 90.0  # of the search, in the seconds of `iteration_cost`
_SEARCH_SHARE, _CHECK_SHARE = 0.4, 0.25  # of a budget in seconds


def make_implicit_task(
    request: RatingSettings,
    contexts: list[Context],
    group: WorkerGroup | None,
    parent: Factorization | None,
) -> ImplicitTask:
    """`parent` is the model of --update or --init."""
    assert parent is None or isinstance(parent, ImplicitModel)
    for_gluon = request.distributed or request.use_dense or request.optimizer or request.lr
    hardware = Hardware.of(contexts)
    suits_als = hardware.one_cpu and not (for_gluon or hardware.torch or request.batch_size)
    request = with_solver(request, contexts, "als" if suits_als else "gluon", _unused(request))
    if request.data is None:
        raise SettingsError("implicit feedback needs `data`: a table of who chose what")
    if parent:
        reader = table_reader(request, request.data)
        reader = reader.with_columns_of(parent.spec.columns, parent.spec.time_column)
        request = replace(request, columns=tuple(reader.columns), time_column=reader.time_column)
    if parent and request.update:
        returns = Returns.of(ModelFolder.open(request.update))
        data = load_update(request, Earlier(parent.pairs(), parent.spec.updates, returns))
    else:
        data = load_events(request)
    if request.recency and data.everything.times is None and not request.resume:
        log.warning("recency is not used: the events have no times")
    if request.count_power and not np.ptp(data.everything.values) and not request.resume:
        log.warning("count_power is not used: all pairs have the same value")
    start = (
        parent.ranking.weighting if parent else first_guess(data.everything, request.max_seconds)
    )
    unset = {key: value for key, value in start._asdict().items() if getattr(request, key) is None}
    request = replace(request, **unset)
    stays_held_out = request.val is not None or (group is not None and not request.update)
    tuning, found = None, Weights()
    if request.resume:
        tuning = read_header(Path(request.resume))["tuning"]
    elif parent and request.update and not stays_held_out:
        tuning = tuning_record([], _score_before_update(parent, data), 0.0)
    elif not group and not (parent and stays_held_out):
        data = noting_overlap(data, parent, request.init)
        request, tuning, found = _search_and_score(
            request, contexts, data, parent, list(unset), stays_held_out
        )
    data = data if stays_held_out else data._replace(train=data.everything)
    if found:
        request = replace(request, epochs=FURTHER_ITERATIONS)
    task = ImplicitTask(request, contexts, data, parent, group, tuning)
    task.starting_weights = found
    return task


def _unused(request: RatingSettings) -> Iterator[tuple[str, str]]:
    yield "tune", "for implicit feedback, a search is the default"
    yield "ranking", "it applies only to ratings"
    if request.split == "random":
        yield "time_column", '`split="random"` reads no times'


def _search_and_score(
    request: RatingSettings,
    contexts: list[Context],
    data: RatingSplit,
    parent: Factorization | None,
    unset: list[str],
    stays_held_out: bool,
) -> tuple[RatingSettings, dict[str, Any], Weights]:
    """Search the `unset` settings. Gives the request, and tuning.json with its score.

    If the final fit is to go on from the best trial, it also gives that trial's weights.
    """
    started, seconds = time.perf_counter(), request.max_seconds
    task = ImplicitTask(request, contexts, data, parent)  # it refuses tables that are too large
    trials: list[dict[str, Any]] = []
    weights: Weights = {}
    if not parent and data.title != SCORED_ON_TRAINING:

        def is_over() -> bool:
            return bool(seconds and time.perf_counter() - started > _SEARCH_SHARE * seconds)

        threads = Threads(task.settings.threads)
        search = Search(data.train, data.held, False, threads, request.seed, _WORK, is_over, trials)
        best = search.run(task.weighting, unset)
        if search.was_stopped:
            warn_of_short_search(len(trials))
        request = replace(request, **best.weighting._asdict())
        weights = as_weights([best.users, best.items])
        del best, search
    if stays_held_out:
        return request, tuning_record(trials, {}, time.perf_counter() - started), {}
    if data.title != SCORED_ON_TRAINING:
        data = data._replace(title=f"{data.title}, before the final fit on all events")
    trial = replace(request, max_seconds=seconds and seconds * _CHECK_SHARE)
    task = ImplicitTask(trial, contexts, data, parent)
    goes_on = request.solver == "als" and not request.has_budget
    # The best trial stands for the final fit only if that is made in the same way.
    if not weights or request.solver != "als" or request.steps or request.epochs:
        log.info("Fitting without the held-out pairs, to score the model")
        task.settings = replace(task.settings, val_every=MAX_STEPS)  # so the last weights are kept
        weights, goes_on = fit_quietly(task)[0], False
    tuning = tuning_record(trials, task.measure(weights), time.perf_counter() - started)
    return request, tuning, weights if goes_on else {}


def _score_before_update(parent: Factorization, data: RatingSplit) -> dict[str, Any]:
    new = data.held.in_rows_of(parent.users, parent.items)
    title = "new pairs of known users, by the model before the update"
    pairs = data.everything.in_rows_of(parent.users, parent.items)
    scores = measure_top_k(parent, new, most_users=SCORED_USERS // 5)
    return {"data": title, **scores, **count_unknown(pairs)}
