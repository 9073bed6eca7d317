"""Completing a request with its solver, and with what the model of --init or --update fixes."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.split import RatingSplit
from ocrzoo.ratings.serving.factorization import Factorization
from ocrzoo.ratings.serving.recommender import load_factorization
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.choice import make_solver
from ocrzoo.store.folder import ModelFolder
from ocrzoo.training.request import warn_of_unused

log = logging.getLogger(__name__)

_KINDS = {"ratings": "ratings", "implicit": "implicit feedback"}


def with_solver(
    request: RatingSettings,
    contexts: list[Context],
    default: str,
    unused: Iterable[tuple[str, str]],
) -> RatingSettings:
    """Check the solver, and warn of what it ignores and of `unused`, as in `Settings.unused`."""
    request = replace(request, solver=request.solver or default)
    solver = make_solver(request, contexts)
    solver.check()
    warn_of_unused(request, [*solver.unused(), *unused])
    return request


def noting_overlap(
    data: RatingSplit, parent: Factorization | None, name: str | None
) -> RatingSplit:
    """The data, with a title that says if the model of --init has seen what is held out."""
    seen = parent and parent.trained_on(data.held.in_rows_of(parent.users, parent.items)).sum()
    if not seen:
        return data
    note = f"{name} was trained on {seen:,}, so the score is too optimistic"
    return data._replace(title=f"{data.title}; {note}")


def with_parent(request: RatingSettings) -> tuple[RatingSettings, Factorization]:
    """The request with the factor size and the feedback of its parent model, and that model."""
    name = request.update or request.init or ""
    flag, folder = f"`{'update' if request.update else 'init'}` {name}", ModelFolder.open(name)
    if folder.spec.architecture != request.model:
        raise SettingsError(f"{flag} is not an {request.model} model")
    if request.update:
        _check_update(request, folder)
    feedback = folder.spec.feedback
    if request.feedback not in (None, feedback):
        raise SettingsError(f"{flag} is a model of {_KINDS[feedback]}, and cannot learn otherwise")
    factors = folder.spec.arguments["factors"]
    if request.tune or request.factor_size not in (None, factors):
        raise SettingsError(
            f"{flag} fixes the factors at {factors}: drop `factor_size` and `tune=True`"
        )
    parent, earlier = load_factorization(folder), folder.training_settings()
    if request.update and parent.history.weights is None:
        raise SettingsError(
            f"{name} is from a release that did not keep the ratings: train once on all of them, "
            "with `init` to start from it"
        )
    if request.update and feedback == "ratings" and not request.solver:
        wd = earlier.get("wd") if request.wd is None else request.wd
        request = replace(request, solver=earlier.get("solver"), wd=wd)
    return replace(request, factor_size=factors, feedback=feedback), parent


def _check_update(request: RatingSettings, folder: ModelFolder) -> None:
    if request.data is None:
        raise SettingsError("`update` needs `data`: a table of what is new")
    if request.init or request.split or request.val_size:
        raise SettingsError(
            "`update` has its own start and its own split: drop `init`, `split` and val_size"
        )
    if request.out and folder.path.resolve() == Path(request.out).resolve():
        raise SettingsError("`update` writes a new folder: give `out` another one")
