"""An update that brings only a catalogue. What the events have taught stays as it is."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.io.atomic import Writer
from ocrzoo.ratings.data.catalogue import Catalogue
from ocrzoo.ratings.data.returns import RETURNS, Returns
from ocrzoo.ratings.serving.evaluation import measure
from ocrzoo.ratings.serving.factorization import RANKING, Factorization
from ocrzoo.ratings.serving.history import HISTORY
from ocrzoo.ratings.serving.stored_catalogue import CATALOGUE
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.spec import Blend, RatingSpec
from ocrzoo.ratings.training.item_features import with_catalogue
from ocrzoo.ratings.training.table_task import files_of
from ocrzoo.store.folder import ModelFolder, Weights
from ocrzoo.system.machine import default_threads
from ocrzoo.training.task import Batch, Learner, Source, Task


class ArrivalsTask(Task):
    """Its one step fits the features. It is its own learner, and has no weights to checkpoint."""

    unit, epoch_steps, extra_files = "items", 1, (HISTORY, RANKING, RETURNS, CATALOGUE)

    def __init__(
        self,
        request: RatingSettings,
        plain: Factorization,
        catalogue: Catalogue,
        blends: Mapping[str, Blend],
        returns: Returns | None,
    ) -> None:
        fixed: dict[str, Any] = {"steps": 1, "epochs": None, "max_seconds": None, "decay": 0.0}
        threads = request.threads or default_threads()
        self.settings = replace(request, **fixed, workers=0, threads=threads)
        self._plain, self._catalogue, self._blends, self._returns = (
            plain,
            catalogue,
            blends,
            returns,
        )
        self.fingerprint, self._model = plain.spec.data.fingerprint, plain
        self.source = Source(lambda _: (np.zeros(len(catalogue.ids), bool),))
        self._held = plain.pairs()[~plain.history.trained]

    def learner(self) -> Learner:
        return self

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        self._fit()
        return float

    def wait(self) -> None:
        """A step is done when it returns."""

    def weights(self) -> Weights:
        return {}

    state = weights

    def restore(self, state: Weights, step: int) -> None:
        """There is nothing to restore."""

    def validate(self, weights: Weights) -> dict[str, float]:
        return {}

    def describe(self, weights: Weights) -> tuple[RatingSpec, Mapping[str, Writer]]:
        if self._model is self._plain:  # the run was stopped before its step, or resumed after it
            self._fit()
        return files_of(self._model, self._returns, (self._catalogue, self._plain))

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        model = Factorization.load(ModelFolder.open(folder), self.settings.threads)
        unit = "ratings" if model.is_rated else "pairs"
        return measure(model, self._held, f"{unit} that the first run held out"), {}

    def _fit(self) -> None:
        self._model = with_catalogue(
            self._plain, self._catalogue, self._held, self._blends, self.settings.seed
        )
