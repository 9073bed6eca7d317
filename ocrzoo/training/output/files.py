"""What a run writes into its folder, and when it may replace what is there."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.errors import SettingsError, StoreError
from ocrzoo.io.atomic import Writer, write_files
from ocrzoo.io.results import claim_folder
from ocrzoo.settings import Settings
from ocrzoo.store.checkpoint import read_header, save_checkpoint
from ocrzoo.store.folder import DESCRIPTION, PARAMS, REPORT, Weights, model_files, write_json
from ocrzoo.store.ownership import CHECKPOINT, CURVES, TUNING, refuse_foreign_files
from ocrzoo.training.loop import Loop
from ocrzoo.training.output.report import draw_curves, note_the_wait
from ocrzoo.training.stopwatch import Stopwatch
from ocrzoo.training.task import Task

log = logging.getLogger(__name__)


class Output:
    """The locked folder of one run. An earlier run's model stays until this run is finished."""

    def __init__(self, folder: Path, task: Task, watch: Stopwatch) -> None:
        self.folder, self._task, self.watch = folder, task, watch
        own = refuse_foreign_files(folder, [*task.extra_files, *([TUNING] if task.tuning else [])])
        self._keeps_model = DESCRIPTION in own and (
            not task.settings.resume or read_header(folder)["keeps_model"]
        )
        self.holds_own_model = False

    def save_checkpoint(self, loop: Loop) -> None:
        task = self._task
        header = {
            "settings": task.settings.stored,
            "in_memory": task.settings.in_memory,
            "fingerprint": task.fingerprint,
            "record": dataclasses.asdict(loop.record),
            "keeps_model": self._keeps_model,
            "tuning": task.tuning,
        }
        # Before the first step the seed gives the weights, unless they came from elsewhere.
        has_state = loop.record.step or task.settings.init or task.starting_weights
        state = loop.learner.state() if has_state else {}
        save_checkpoint(self.folder, header, state=state, best=loop.best)

    def save_model(self, weights: Weights, report: dict[str, Any]) -> None:
        """Replace the folder's model and all that describes it, as one change."""
        if self._keeps_model and not report["finished"]:
            log.info("The earlier model in %s stays until this run is finished", self.folder)
            return
        spec, own_files = self._task.describe(weights)
        files = model_files(spec.to_json(), own_files)
        files[REPORT] = partial(write_json, content=report)
        if self._task.tuning:
            files[TUNING] = partial(write_json, content=self._task.tuning)
        earlier = refuse_foreign_files(self.folder, files)
        write_files(self.folder, files, remove=earlier - files.keys() - {CHECKPOINT})
        self.holds_own_model = True

    def score(self, report: dict[str, Any], quick: bool) -> None:
        """Add the saved model's metrics to `report`, and write it with its pictures."""
        report["metrics"], own_pictures = self._task.score(self.folder, quick)
        self.watch.lap("scoring")
        pictures: dict[str, Writer] = {**own_pictures, CURVES: partial(draw_curves, report=report)}
        report["pictures"] = [name for name in pictures if self._draw(name, pictures)]
        self.watch.lap("drawing")
        note_the_wait(report, self.watch.seconds)
        write_files(self.folder, {REPORT: partial(write_json, content=report)})

    def _draw(self, name: str, pictures: Mapping[str, Writer]) -> bool:
        """A picture that cannot be written gets a warning, so that the report is still saved."""
        try:
            if (self.folder / name).exists():  # the earlier ones went with their model
                raise StoreError(f"a file {self.folder / name} has appeared during the run")
            write_files(self.folder, {name: pictures[name]})
        except StoreError as error:
            log.warning("There is no picture %s: %s", name, error)
            return False
        return True


@contextmanager
def workspace(request: Settings) -> Iterator[Path]:
    """Make and lock the run's folder. A new folder is removed again if it stays empty."""
    named = request.resume or request.out
    try:
        made = not (named and Path(named).exists())
        folder = Path(named) if named else _new_folder(request.model)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write to {named or 'runs/'}: {error.strerror}") from error
    try:
        with claim_folder(folder):
            own = refuse_foreign_files(folder, (DESCRIPTION, PARAMS, REPORT, CURVES, CHECKPOINT))
            if not (request.resume or request.overwrite):
                _refuse_earlier_work(folder, own)
            yield folder
    finally:
        if made:
            with suppress(OSError):
                folder.rmdir()


def _refuse_earlier_work(folder: Path, own: set[str]) -> None:
    if CHECKPOINT in own:
        raise SettingsError(
            f"{folder} holds an unfinished run: continue it with `resume` {folder}, "
            "or start again with `overwrite=True`"
        )
    if DESCRIPTION in own:
        raise SettingsError(f"{folder} holds a model: choose another `out`, or `overwrite=True`")


def _new_folder(model: str) -> Path:
    for number in itertools.count(1):
        folder = Path("runs", f"{model}-{number}").absolute()
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder
