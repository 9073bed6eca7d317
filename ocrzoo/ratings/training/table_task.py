"""Ratings or implicit feedback as the training loop sees them: a solver, and the two tables."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from msgspec import convert

from ocrzoo.backend.types import Context
from ocrzoo.io.atomic import Writer
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids
from ocrzoo.ratings.data.catalogue import Catalogue
from ocrzoo.ratings.data.returns import RETURNS, Returns
from ocrzoo.ratings.data.split import RatingSplit
from ocrzoo.ratings.serving.evaluation import RANKED_USERS, errors, measure
from ocrzoo.ratings.serving.factorization import ITEM, RANKING, USER, Factorization, scores
from ocrzoo.ratings.serving.history import HISTORY, History
from ocrzoo.ratings.serving.stored_catalogue import CATALOGUE, catalogue_arrays
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.choice import make_solver
from ocrzoo.ratings.solvers.problem import ImplicitProblem, Problem, with_constants
from ocrzoo.ratings.spec import Blend, RatingSpec, TrainingData
from ocrzoo.ratings.training.item_features import with_catalogue
from ocrzoo.ratings.training.search import fit_ranking_factors
from ocrzoo.ratings.weighting import RankingFactors, Weighting, weigh
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import (
    DESCRIPTION,
    PARAMS,
    ModelFolder,
    Weights,
    write_arrays,
    write_params,
)
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.task import Learner, Source, Task

log = logging.getLogger(__name__)

_SCORED_USERS, _VALIDATED_USERS = 5000, 2000  # of implicit feedback, for a report and on the way


class TableTask(Task):
    """Trains on `data.train`. For implicit feedback, the request holds every field of `Weighting`.

    After a search without --val, the fit has seen all of `data.held`. The honest metrics are then
    those of the earlier fit, which `tuning` holds.
    """

    settings: RatingSettings
    blends: Mapping[str, Blend] = MappingProxyType({})  # of the model that is updated

    def __init__(
        self,
        request: RatingSettings,
        contexts: list[Context],
        data: RatingSplit,
        parent: Factorization | None = None,
        group: WorkerGroup | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        self._data, self._parent, self._is_rated = data, parent, request.feedback == "ratings"
        self.tuning, self.fingerprint = tuning, data.fingerprint
        self._earlier_metrics = tuning["metrics"] if tuning and request.val is None else {}
        self._bounds = float(data.train.values.min()), float(data.train.values.max())
        self._ranking: RankingFactors | None = None
        if self._is_rated:
            self.unit, self._problem = "ratings", Problem.of(data.train)
            # Who rated what is random in generated ratings, so nothing can be learnt from it.
            ranks = request.ranking and request.data is not None and not request.dummy_iter
            self.extra_files = (HISTORY, RANKING) if ranks else (HISTORY,)
        else:
            weighted = weigh(data.train, Weighting.of(request))
            self.unit, self._problem = "pairs", ImplicitProblem(data.train, 0.0, 1.0, weighted)
            self.extra_files = HISTORY, RETURNS
        self.extra_files += (CATALOGUE,) * bool(data.catalogue)
        self._is_finished = False
        self.holds_weights = not group or group.leads or group.fills
        self.solver = make_solver(request, contexts, group)
        if not request.use_dense:
            self.compute_advice = self.solver.compute_advice
        self.settings = self.solver.settings(self._problem)
        if self.holds_weights:
            items = max(len(data.train.item_ids), len(data.catalogue.ids) if data.catalogue else 0)
            self.solver.check_memory(self.settings, len(data.train.user_ids), items)
        batches = self.solver.batches(self._problem, self.settings)
        self.source, self.epoch_steps = Source(batches), float(batches.epoch_steps)

    @property
    def tolerance(self) -> float:
        """The ratings that were held out earlier say nothing of how well new ones are learnt."""
        keeps_last = self._is_rated and self.settings.update and self.settings.val is None
        return math.inf if keeps_last else 0.0

    def learner(self) -> Learner:
        start = self.starting_weights or self._start()
        return self.solver.learner(self._problem, start, self.settings)

    def validate(self, weights: Weights) -> dict[str, float]:
        held, problem = self._data.held, self._problem
        if self._is_rated:
            standard = scores(weights[USER], weights[ITEM], held.users, held.items)
            predicted = problem.mean + problem.scale * standard.astype(np.float64)
            return {"rmse": errors(predicted.clip(*self._bounds), held.values)["rmse"]}
        if self._earlier_metrics:
            return {}
        return {"1 - NDCG": 1 - self.measure(self.model(weights), quick=True)["ndcg"]}

    def finish(self, stop: Callable[[], bool]) -> bool:
        """Fit the ranking factors."""
        if RANKING in self.extra_files:
            self._ranking = fit_ranking_factors(self._problem.ratings, self.settings, stop)
        self._is_finished = RANKING not in self.extra_files or not stop()
        return self._is_finished

    def describe(self, weights: Weights) -> tuple[RatingSpec, Mapping[str, Writer]]:
        """A run that was stopped has no time left for the catalogue."""
        data, plain = self._data, self.model(weights)
        returns = data.returns if data.everything.times is not None else None
        if not (data.catalogue and self._is_finished):
            return files_of(plain, returns)
        return files_of(self.with_features(plain), returns, (data.catalogue, plain))

    def with_features(self, plain: Factorization) -> Factorization:
        """The model with the items of any catalogue."""
        data = self._data
        if not data.catalogue:
            return plain
        held = data.held if data.val is None else data.val
        is_trained = data.held.are_in(data.train.matrix()).any()
        earlier = convert((self.tuning or {}).get("blends", {}), dict[str, Blend]) or self.blends
        return with_catalogue(
            plain, data.catalogue, None if is_trained else held, earlier, self.settings.seed
        )

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        if self._earlier_metrics:
            return self._earlier_metrics, {}
        model = Factorization.load(ModelFolder.open(folder), self.settings.threads)
        return self.measure(model, quick), {}

    def measure(self, model: Factorization, quick: bool = False) -> dict[str, Any]:
        """The metrics on what is held out."""
        users = RANKED_USERS if self._is_rated else _VALIDATED_USERS if quick else _SCORED_USERS
        data = self._data
        held = data.held_among(model.items) if model.spec.item_features else data.held
        return measure(model, held, data.title, most_users=users)

    def model(self, weights: Weights) -> Factorization:
        """The model with these weights, without saving it."""
        spec, threads = self.spec(weights), self.settings.threads
        return Factorization(spec, weights, self._history(), self._ranking, threads)

    def spec(self, weights: Weights) -> RatingSpec:
        data, problem, settings = self._data, self._problem, self.settings
        users, items = data.train.user_ids.names, data.train.item_ids.names
        arguments: dict[str, Any] = {"users": len(users), "items": len(items)}
        arguments["factors"] = weights[USER].shape[1] - 1
        arguments |= {"mean": problem.mean, "scale": problem.scale}
        rmse, ranking = None, None
        if isinstance(problem, ImplicitProblem):
            ranking = Weighting.of(settings), problem.weighted.rule
        else:
            arguments["bounds"] = self._bounds
            rmse = (self._earlier_metrics or self.validate(weights))["rmse"]
            ranking = (self._ranking.weighting, self._ranking.rule) if self._ranking else None
        counts = len(data.train), len(data.everything) - len(data.train)
        trained_on = TrainingData(
            "planted" if settings.data is None else "table",
            self.fingerprint,
            *counts,
            "ratings" if self._is_rated else "implicit",
            *data.columns,
            data.updates,
        )
        return RatingSpec(settings.model, arguments, users, items, rmse, trained_on, ranking)

    def carried_over(
        self, groups: dict[str, Weights], learner: Learner, header: Mapping[str, Any]
    ) -> dict[str, Weights] | None:
        """Each row goes to its id. Only the model that a stopped run has saved names those."""
        folder, pairs = Path(str(self.settings.resume)), self._data.train
        saved = ModelFolder.open(folder).spec if (folder / DESCRIPTION).is_file() else None
        if saved and saved.data.fingerprint == header["fingerprint"]:
            rows = (
                pairs.user_ids.rows_in(Ids(saved.users)),
                pairs.item_ids.rows_in(Ids(saved.items)),
            )
            fresh = learner.state()
            return {
                group: {name: _by_id(name, old, fresh, rows) for name, old in arrays.items()}
                for group, arrays in groups.items()
            }
        state, counts = groups.get("state"), {USER: len(pairs.user_ids), ITEM: len(pairs.item_ids)}
        if not state or all(len(state[name]) == counts[name] for name in counts):
            return groups
        log.warning(
            "Its users or items are others now, so the run starts again from its first step"
        )
        return None

    def _start(self) -> Weights:
        """Random tables, with the rows of a parent model on the scale of these ratings."""
        if not self.holds_weights:
            return {}
        problem, pairs = self._problem, self._data.train
        start = problem.start(
            self.settings.factor_size, rng_for(self.settings.seed, Stream.WEIGHTS)
        )
        parent, self._parent = self._parent, None  # its tables are not needed again
        if parent:
            ratio = parent.scale / problem.scale
            shift = (parent.mean - problem.mean) / problem.scale
            for name, table, rows in (
                (USER, parent.user_table, parent.users.rows(pairs.user_ids.names)),
                (ITEM, parent.item_table, parent.items.rows(pairs.item_ids.names)),
            ):
                known = table[rows[rows != UNKNOWN]]
                known[:, :-1] *= ratio**0.5
                known[:, -1] = known[:, -1] * ratio + shift / 2
                start[name][rows != UNKNOWN] = known
        return start

    def _history(self) -> History:
        return History.of(self._data.everything, self._data.train, self._problem.biases())


def files_of(
    model: Factorization,
    returns: Returns | None,
    made_of: tuple[Catalogue, Factorization] | None = None,
) -> tuple[RatingSpec, Mapping[str, Writer]]:
    """`made_of` is its catalogue, and the model as the events alone gave it."""
    groups = {HISTORY: model.history._asdict()}
    if model.is_rated and model.ranking:
        groups[RANKING] = {"users": model.ranking.users, "items": model.ranking.items}
    if returns is not None:
        groups[RETURNS] = returns._asdict()
    if made_of:
        groups[CATALOGUE] = catalogue_arrays(*made_of, model.items)
    files = {name: partial(write_arrays, arrays=arrays) for name, arrays in groups.items()}
    weights = with_constants({USER: model.user_table, ITEM: model.item_table})
    return model.spec, {PARAMS: partial(write_params, weights=weights), **files}


def _by_id(name: str, old: np.ndarray, fresh: Weights, rows: Sequence[np.ndarray]) -> np.ndarray:
    """A stored array with its `rows` of the users or of the items. New ids get `fresh` ones."""
    sides = [
        name.endswith(table) or name.startswith(f"optimizer.{n}.")
        for n, table in enumerate((USER, ITEM))
    ]
    if not any(sides):
        return old
    own = rows[sides.index(True)]
    new = fresh[name].copy() if name in fresh else np.zeros((len(own), old.shape[1]), old.dtype)
    new[own != UNKNOWN] = old[own[own != UNKNOWN]]
    return new
