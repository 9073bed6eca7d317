"""A whole run: from settings to a folder with a model, a report and pictures."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.errors import DataError
from ocrzoo.store.atomic import write_files
from ocrzoo.store.folder import REPORT, save_model, write_json
from ocrzoo.training.checkpoint import CHECKPOINT, read_group, read_header, save_checkpoint
from ocrzoo.training.devices import choose_contexts, context_name
from ocrzoo.training.loop import Loop, Record
from ocrzoo.training.options import as_record
from ocrzoo.training.report import draw_curves, make_report
from ocrzoo.training.settings import Settings
from ocrzoo.training.signals import Interrupted, deferred_signals
from ocrzoo.training.task import Task
from ocrzoo.training.workspace import workspace

log = logging.getLogger(__name__)

TaskMaker = Callable[[Any, list[Any]], Task]  # from settings and contexts


def run(make_task: TaskMaker, settings: Settings, bar: bool = False) -> dict[str, Any]:
    """Train, save and score a model, and give its report."""
    contexts = choose_contexts(settings.gpus, settings.devices)
    devices = [context_name(context) for context in contexts]
    with workspace(settings) as folder:
        task = make_task(dataclasses.replace(settings, out=str(folder)), contexts)
        loop = (
            _resume(task, folder) if settings.resume else Loop(task, task.learner(), Record(), {})
        )
        resumed_from = loop.record.step
        log.info("Training %s on %s, into %s", settings.model, ", ".join(devices), folder)
        with deferred_signals() as signals:
            if not settings.resume:
                _checkpoint(loop, folder)
            finished = loop.run(partial(_checkpoint, loop, folder), lambda: bool(signals), bar)
            record, best = loop.record, loop.best
            del loop  # frees the optimizer's arrays before the model is loaded again
            save_model(folder, *task.describe(best))
        report = make_report(task, record, devices, resumed_from, finished)
        report["metrics"] = task.score(folder, quick=bool(signals))
        pictures = {"curves.png": partial(draw_curves, report=report)}
        write_files(folder, {REPORT: partial(write_json, content=report), **pictures})
        if not finished:
            raise Interrupted(signals[0], report)
        (folder / CHECKPOINT).unlink()
    return report


def _checkpoint(loop: Loop, folder: Path) -> None:
    header = {
        "settings": as_record(loop.task.settings),
        "fingerprint": loop.task.fingerprint,
        "record": dataclasses.asdict(loop.record),
    }
    # Before the first step the seed says it all, unless the weights came from another model.
    state = loop.learner.state() if loop.record.step or loop.task.settings.init else {}
    save_checkpoint(folder, header, state=state, best=loop.best)


def _resume(task: Task, folder: Path) -> Loop:
    header = read_header(folder)
    if header["fingerprint"] != task.fingerprint:
        data = header["settings"]["data"] or "the generator's fonts or text"
        raise DataError(f"a resumed run keeps its data, but {data} changed since the checkpoint")
    record, learner = Record(**header["record"]), task.learner()
    if state := read_group(folder, "state"):
        learner.restore(state, record.step)
    log.info("Resuming from step %d", record.step)
    return Loop(task, learner, record, read_group(folder, "best"))
