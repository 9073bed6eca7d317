"""From a request to its task: the parent model, the solver, the data and any search."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ocrzoo.backend.types import Context
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids
from ocrzoo.ratings.data.catalogue import Catalogue, read_catalogue
from ocrzoo.ratings.data.events import load_events, load_update
from ocrzoo.ratings.data.matching import mismatch
from ocrzoo.ratings.data.returns import Returns
from ocrzoo.ratings.data.split import RatingSplit, load_data, load_updated, table_reader
from ocrzoo.ratings.data.updates import Earlier
from ocrzoo.ratings.serving.factorization import Factorization
from ocrzoo.ratings.serving.stored_catalogue import take_apart
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.choice import default_solver, make_solver
from ocrzoo.ratings.training.arrivals import ArrivalsTask
from ocrzoo.ratings.training.implicit import implicit_task, score_before_update
from ocrzoo.ratings.training.table_task import TableTask
from ocrzoo.ratings.training.tuning import tune
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.folder import ModelFolder
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.request import warn_of_unused
from ocrzoo.training.task import Task
from ocrzoo.training.tuning import tuning_record

log = logging.getLogger(__name__)

_KINDS = {"ratings": "ratings", "implicit": "implicit feedback"}


def make_task(
    request: RatingSettings, contexts: list[Context], group: WorkerGroup | None = None
) -> Task:
    """Read the data and any earlier model, run any search for the settings, and give the task."""
    if not (name := request.update or (not request.resume and request.init)):
        return _table_task(request, contexts, group)
    request = _with_parent(request, name, folder := ModelFolder.open(name))
    whole = Factorization.load(folder)
    parent, catalogue = take_apart(whole, folder)
    if not request.update:
        if catalogue and request.item_features is None:
            log.warning("`init` does not keep the model's catalogue: give it as `item_features`")
        return _table_task(request, contexts, group, parent)
    returns, catalogue = Returns.of(folder), _catalogue(request, parent.items, catalogue)
    blends = used.blends if (used := whole.spec.item_features) else {}
    if catalogue and request.data is None:
        return ArrivalsTask(request, parent, catalogue, blends, returns)
    task = _table_task(request, contexts, group, parent, returns, catalogue, whole)
    task.blends = blends
    return task


def _catalogue(request: RatingSettings, items: Ids, earlier: Catalogue | None) -> Catalogue | None:
    """That of the request, added to the `earlier` one. `items` are those that have events."""
    if request.item_features is None:
        return earlier
    names = [*([earlier.id_column] if earlier else []), *request.columns[1:2]]
    columns = earlier.columns if earlier else ()
    given = read_catalogue(request.item_features, items, names, request.skip_bad, columns)
    whole = earlier.plus(given) if earlier else given
    if sentence := mismatch(whole.ids, items, "items", "`item_features`"):
        raise DataError(
            f"{sentence}. Features are learnt from items that have events, so the table must list "
            "those too, with their ids written alike"
        )
    rows = whole.ids.rows_in(items)
    lacking = len(items) - len(np.unique(rows[rows != UNKNOWN]))
    log.info(
        f"{np.sum(rows == UNKNOWN):,} items of the catalogue have no events yet"
        + f", and {lacking:,} items with events are not in it" * bool(lacking)
    )
    return whole


def _table_task(
    request: RatingSettings,
    contexts: list[Context],
    group: WorkerGroup | None,
    parent: Factorization | None = None,
    returns: Returns | None = None,
    catalogue: Catalogue | None = None,
    updated: Factorization | None = None,
) -> TableTask:
    """`updated` is the model of --update, and `parent` that or --init's without any features."""
    if not request.feedback:
        feedback = "ratings" if request.data is None else table_reader(request).feedback()
        request = replace(request, feedback=feedback)
    request = replace(request, solver=request.solver or default_solver(request, contexts))
    solver = make_solver(request, contexts)
    solver.check()
    warn_of_unused(request, [*solver.unused(), *_unused(request)])
    if request.feedback == "implicit" and request.data is None:
        raise SettingsError("implicit feedback needs `data`: a table of who chose what")
    if parent and not parent.is_rated:
        earlier = parent.spec.data
        reader = table_reader(request).with_columns_of(earlier.columns, earlier.time_column)
        request = replace(request, columns=tuple(reader.columns), time_column=reader.time_column)
    data = _load(request, parent, returns, catalogue)
    if not request.update:
        catalogue = _catalogue(request, data.everything.item_ids, None)
    data = data._replace(catalogue=catalogue)
    tuning = read_header(Path(request.resume))["tuning"] if request.resume else None
    if request.feedback == "implicit":
        if updated and not request.resume and request.val is None:
            tuning = tuning_record([], score_before_update(updated, data), 0.0)
        return implicit_task(request, contexts, data, parent, group, tuning)
    if request.tune and not request.resume:
        request, tuning = tune(request, contexts, data)
    if request.tune and request.val is None:
        data = data._replace(train=data.everything)
    return TableTask(request, contexts, data, parent, group, tuning)


def _unused(request: RatingSettings) -> Iterator[tuple[str, str]]:
    """The settings that this kind of feedback ignores, as in `Settings.unused`."""
    if request.feedback == "ratings":
        yield "confidence count_power penalty_power recency", "it is for implicit feedback"
        return
    yield "tune", "for implicit feedback, a search is the default"
    yield "ranking", "it applies only to ratings"
    if request.split == "random":
        yield "time_column", '`split="random"` reads no times'


def _load(
    request: RatingSettings,
    parent: Factorization | None,
    returns: Returns | None,
    catalogue: Catalogue | None,
) -> RatingSplit:
    """The data, with a title that says if the model of --init has seen what is held out."""
    if parent and request.update:
        if parent.history.weights is None:
            raise SettingsError(
                f"{request.update} is from a release that did not keep the ratings: train once on "
                "all of them, with `init` to start from it"
            )
        listed = catalogue.ids if catalogue else None
        earlier = Earlier(parent.pairs(), parent.spec.data.updates, returns, listed)
        if parent.is_rated:
            return load_updated(request, earlier, parent.history.trained)
        return load_update(request, earlier)
    data = load_data(request) if request.feedback == "ratings" else load_events(request)
    if seen := parent and parent.trained_on(data.held.in_rows_of(parent.users, parent.items)).sum():
        note = f"{request.init} was trained on {seen:,}, so the score is too optimistic"
        return data._replace(title=f"{data.title}; {note}")
    return data


def _with_parent(request: RatingSettings, name: str, folder: ModelFolder) -> RatingSettings:
    """The request with what the model of --init or --update fixes."""
    flag = f"`{'update' if request.update else 'init'}` {name}"
    if folder.spec.architecture != request.model:
        raise SettingsError(f"{flag} is not an {request.model} model")
    if request.update:
        _check_update(request, folder)
    feedback, factors = folder.spec.data.feedback, folder.spec.arguments["factors"]
    if request.feedback not in (None, feedback):
        raise SettingsError(f"{flag} is a model of {_KINDS[feedback]}, and cannot learn otherwise")
    if request.tune or request.factor_size not in (None, factors):
        raise SettingsError(
            f"{flag} fixes the factors at {factors}: drop `factor_size` and `tune=True`"
        )
    if request.update and feedback == "ratings" and not request.solver:
        earlier = folder.training_settings()
        request = request.with_defaults({key: earlier.get(key) for key in ("solver", "wd")})
    return replace(request, factor_size=factors, feedback=feedback)


def _check_update(request: RatingSettings, folder: ModelFolder) -> None:
    if request.data is None and request.item_features is None:
        raise SettingsError("`update` needs `data` or `item_features`: a table of what is new")
    if request.data is None and (request.distributed or request.val is not None):
        raise SettingsError("without `data`, `update` runs on one machine, and takes no `val`")
    if request.init or request.split or request.val_size:
        raise SettingsError(
            "`update` has its own start and its own split: drop `init`, `split` and val_size"
        )
    if request.out and folder.path.resolve() == Path(request.out).resolve():
        raise SettingsError("`update` writes a new folder: give `out` another one")
