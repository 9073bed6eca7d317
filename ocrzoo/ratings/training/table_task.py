"""What training on ratings and on implicit feedback share: a solver and its starting tables."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.types import Context
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids
from ocrzoo.ratings.data.split import RatingSplit
from ocrzoo.ratings.serving.factorization import ITEM, USER, Factorization
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.choice import make_solver
from ocrzoo.ratings.solvers.problem import Problem
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import DESCRIPTION, ModelFolder, Weights
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.task import Learner, Source, Task

log = logging.getLogger(__name__)


class TableTask(Task):
    """The part of a task that fits a table of users and one of items."""

    settings: RatingSettings

    def __init__(
        self,
        request: RatingSettings,
        contexts: list[Context],
        data: RatingSplit,
        problem: Problem,
        parent: Factorization | None,
        group: WorkerGroup | None,
        tuning: dict[str, Any] | None,
    ) -> None:
        self._data, self._problem, self._parent = data, problem, parent
        self.tuning, self.fingerprint = tuning, data.fingerprint
        self.holds_weights = not group or group.leads or group.fills
        self.solver = make_solver(request, contexts, group)
        if not request.use_dense:
            self.compute_advice = self.solver.compute_advice
        self.settings = self.solver.settings(problem)
        if self.holds_weights:
            rows = len(data.train.user_ids), len(data.train.item_ids)
            self.solver.check_memory(self.settings, *rows)
        batches = self.solver.batches(problem, self.settings)
        self.source, self.epoch_steps = Source(batches), float(batches.epoch_steps)

    def learner(self) -> Learner:
        if self.starting_weights:
            return self.solver.learner(self._problem, self.starting_weights, self.settings)
        rng, pairs = rng_for(self.settings.seed, Stream.WEIGHTS), self._data.train
        start = self._problem.start(self.settings.factor_size, rng) if self.holds_weights else {}
        parent = self._parent
        if parent and start:
            for name, table, rows in (
                (USER, parent.user_table, parent.users.rows(pairs.user_ids.names)),
                (ITEM, parent.item_table, parent.items.rows(pairs.item_ids.names)),
            ):
                start[name][rows != UNKNOWN] = self._inherited(table[rows[rows != UNKNOWN]], parent)
        self._parent = None  # its tables are no longer needed
        return self.solver.learner(self._problem, start, self.settings)

    def carried_over(
        self, groups: dict[str, Weights], learner: Learner, header: Mapping[str, Any]
    ) -> dict[str, Weights] | None:
        """Each row goes to its id. Only the model that a stopped run has saved names those."""
        folder, pairs = Path(str(self.settings.resume)), self._data.train
        saved = ModelFolder.open(folder).spec if (folder / DESCRIPTION).is_file() else None
        if saved and saved.fingerprint == header["fingerprint"]:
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

    def _inherited(self, rows: np.ndarray, parent: Factorization) -> np.ndarray:
        """A copy of some of the parent's rows, as this task's tables should begin with them."""
        return rows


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
