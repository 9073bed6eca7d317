"""Implicit feedback as the training loop sees it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.types import Context
from ocrzoo.io.atomic import Writer
from ocrzoo.ratings.data.returns import RETURNS
from ocrzoo.ratings.data.split import RatingSplit, table_reader
from ocrzoo.ratings.serving.evaluation import measure_top_k
from ocrzoo.ratings.serving.factorization import Factorization, ImplicitModel
from ocrzoo.ratings.serving.history import HISTORY, History
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.problem import ImplicitProblem, with_constants
from ocrzoo.ratings.spec import RatingSpec
from ocrzoo.ratings.training.table_task import TableTask
from ocrzoo.ratings.weighting import Weighting, weigh
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.training.distributed.workers import WorkerGroup

SCORED_USERS = 5000  # for a report
_VALIDATED_USERS = 2000


class ImplicitTask(TableTask):
    """Trains on `data.train`. The request holds every field of `Weighting`.

    If `tuning` has metrics, they are those of an earlier fit, and `data.held` is not scored.
    """

    unit = "pairs"
    extra_files: tuple[str, ...] = (HISTORY, RETURNS)

    def __init__(
        self,
        request: RatingSettings,
        contexts: list[Context],
        data: RatingSplit,
        parent: Factorization | None = None,
        group: WorkerGroup | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        self.weighting = Weighting(*(getattr(request, key) for key in Weighting._fields))
        problem = ImplicitProblem(data.train, 0.0, 1.0, weigh(data.train, self.weighting))
        super().__init__(request, contexts, data, problem, parent, group, tuning)
        self._rule = problem.weighted.rule
        self._columns = table_reader(request, request.data).column_names()
        self._earlier_metrics = (tuning or {}).get("metrics")

    def validate(self, weights: Weights) -> dict[str, float]:
        if self._earlier_metrics:
            return {}
        return {"1 - NDCG": 1 - self.measure(weights, _VALIDATED_USERS)["ndcg"]}

    def describe(self, weights: Weights) -> tuple[RatingSpec, Mapping[str, Writer]]:
        params = partial(write_params, weights=with_constants(weights))
        files: dict[str, Writer] = {PARAMS: params, HISTORY: self._history().write}
        if self._data.returns is not None and self._data.everything.times is not None:
            files[RETURNS] = self._data.returns.write
        return self._spec(), files

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        if self._earlier_metrics:
            return self._earlier_metrics, {}
        users = _VALIDATED_USERS if quick else SCORED_USERS
        return self.measure(ModelFolder.open(folder).weights(), users), {}

    def measure(self, weights: Weights, users: int = SCORED_USERS) -> dict[str, Any]:
        """The metrics of these weights on the held-out pairs."""
        model = ImplicitModel(self._spec(), weights, self._history(), threads=self.settings.threads)
        return {"data": self._data.title, **measure_top_k(model, self._data.held, most_users=users)}

    def _history(self) -> History:
        pairs = self._data.everything  # sorted by user and then item
        starts = np.append(0, pairs.counts()[0].cumsum())
        biases = (np.zeros(len(counts), np.float32) for counts in pairs.counts())
        trained = pairs.are_in(self._data.train.matrix())
        events = pairs.values, pairs.times
        return History(starts, pairs.items, next(biases), next(biases), trained, *events)

    def _spec(self) -> RatingSpec:
        pairs, trained = self._data.everything, len(self._data.train)
        users, items = pairs.user_ids.names, pairs.item_ids.names
        sizes = {"users": len(users), "items": len(items), "factors": self.settings.factor_size}
        arguments = {**sizes, "mean": 0.0, "scale": 1.0}
        data = "table", self.fingerprint, trained, len(pairs) - trained, "implicit"
        rest = (self.weighting, self._rule), *self._columns, self._data.updates
        return RatingSpec(self.settings.model, arguments, users, items, None, *data, *rest)
