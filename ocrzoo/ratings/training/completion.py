"""Filling in what a request leaves open (the feedback and the solver), and opening its parent."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.split import Data
from ocrzoo.ratings.data.tables.reading import Layout, find_feedback
from ocrzoo.ratings.request import RatingRequest
from ocrzoo.ratings.serving.recommender import Recommender
from ocrzoo.store.folder import ModelFolder
from ocrzoo.training.settings.options import unused_settings
from ocrzoo.training.settings.resolved import Hardware

log = logging.getLogger(__name__)

_KINDS = {"ratings": "ratings", "implicit": "implicit feedback"}


def complete(request: RatingRequest, contexts: list[Any]) -> tuple[RatingRequest, Any]:
    """The request with its feedback and solver, and the `Recommender` that it starts from, if any.

    Raises SettingsError for settings that do not go together.
    """
    parent, already_said = None, set(unused_settings(request))
    if request.update or (request.init and not request.resume):
        request, parent = _with_parent(request)
    if not request.feedback:
        table = request.data, request.columns, request.sep, request.time_column
        feedback = "ratings" if request.data is None else find_feedback(*table)
        request = replace(request, feedback=feedback)
    if not request.solver:
        for_gluon = request.distributed or request.use_dense or request.optimizer or request.lr
        is_plain = Hardware.of(contexts).one_cpu and not (for_gluon or request.batch_size)
        solver = "als" if request.feedback == "implicit" and is_plain else "gluon"
        request = replace(request, solver=solver)
    request.make_solver(contexts).check()
    for sentence in () if request.resume else unused_settings(request):
        if sentence not in already_said:
            log.warning("%s", sentence)
    return request, parent


def noting_overlap(data: Data, parent: Recommender | None, name: str | None) -> Data:
    """The data, with a title that says if the model of --init has seen what is held out."""
    seen = parent and parent.trained_on(data.held.in_rows_of(parent.users, parent.items)).sum()
    if not seen:
        return data
    note = f"{name} was trained on {seen:,}, so the score is too optimistic"
    return data._replace(title=f"{data.title}; {note}")


def _with_parent(request: RatingRequest) -> tuple[RatingRequest, Recommender]:
    name = request.update or request.init or ""
    flag, folder = f"--{'update' if request.update else 'init'} {name}", ModelFolder.open(name)
    if folder.spec.architecture != request.model:
        raise SettingsError(f"{flag} is not an {request.model} model")
    if request.update:
        _check_update(request, folder)
    if request.feedback not in (None, feedback := folder.spec.feedback):
        raise SettingsError(f"{flag} is a model of {_KINDS[feedback]}, and cannot learn otherwise")
    factors = folder.spec.arguments["factors"]
    if request.tune or request.factor_size not in (None, factors):
        raise SettingsError(f"{flag} fixes the factors at {factors}: drop --factor-size and --tune")
    if feedback == "implicit" and request.data is not None:
        earlier = Layout(folder.spec.columns, folder.spec.time_column)
        given = Layout(request.columns, request.time_column)
        request = replace(
            request, **given.filled_from(earlier, request.data, request.sep)._asdict()
        )
    return replace(request, factor_size=factors, feedback=feedback), Recommender.load(folder)


def _check_update(request: RatingRequest, folder: ModelFolder) -> None:
    if folder.spec.feedback != "implicit":
        raise SettingsError(
            f"--update takes a model of implicit feedback, and {request.update} is one of ratings: "
            "train on all the ratings, with --init to start from it"
        )
    if request.init or request.split or request.val_size:
        raise SettingsError(
            "--update holds nothing out and has its own start: drop --init, --split and val_size"
        )
    if request.out and folder.path.resolve() == Path(request.out).resolve():
        raise SettingsError("--update writes a new folder: give --out another one")
