"""A whole run: from settings to a folder with a model, a report and pictures."""

from __future__ import annotations

import dataclasses
import logging
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, cast

from ocrzoo.errors import DataError
from ocrzoo.models.gpu import gpu_memory_errors
from ocrzoo.store.folder import Weights
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.training.checkpoint import (
    fixed_values,
    read_group,
    read_header,
)
from ocrzoo.training.cluster import ROLE, Place, joined
from ocrzoo.training.devices import choose_contexts, context_name
from ocrzoo.training.loop import Loop, Record, feeding
from ocrzoo.training.options import unused_settings
from ocrzoo.training.output import Output
from ocrzoo.training.report import make_report
from ocrzoo.training.settings import Settings
from ocrzoo.training.signals import Interrupted, deferred_signals, stop_deadline
from ocrzoo.training.task import WHOLE, Learner, Task
from ocrzoo.training.team import Leader, Member, Team, follow
from ocrzoo.training.workspace import workspace

log = logging.getLogger(__name__)

TaskMaker = Callable[[Any, list[Any], Team | None], Task]  # from settings, contexts and the team


def run(make_task: TaskMaker, settings: Settings, bar: bool = False) -> dict[str, Any]:
    """Train, save and score a model, and give its report.

    Of several workers only rank 0 does all that. The others give their `rank` and their `steps`.
    """
    if settings.distributed and settings.resume and ROLE not in os.environ:
        log.info("This run had several workers; without ocrzoo launch it goes on as one process")
        settings = dataclasses.replace(settings, kvstore=Settings.kvstore)
    if not settings.resume:  # a resumed run's defaults are filled in, and look like choices
        for sentence in unused_settings(settings):
            log.warning("%s", sentence)
    contexts = choose_contexts(settings.gpus, settings.devices)
    devices = [context_name(context) for context in contexts]
    full_gpu = gpu_memory_errors("lower --batch-size or the size of the model")
    with stop_deadline(), full_gpu, ExitStack() as job:
        team = None
        if settings.distributed:
            team = Team(job.enter_context(joined(settings.kvstore)), Place.of())
            if not team.leads:
                task = make_task(dataclasses.replace(settings, out=None), contexts, team)
                return _follow(task, team)
        with workspace(settings) as folder:
            task = make_task(dataclasses.replace(settings, out=str(folder)), contexts, team)
            output = Output(folder, task)
            report, signals = _train(task, team, output, devices, bar)
            job.close()
            if output.holds_own_model:
                output.score(report, quick=bool(signals) or not report["finished"])
            if not report["finished"]:
                raise Interrupted(signals[0] if signals else signal.SIGTERM, report)
            (folder / CHECKPOINT).unlink()
    return report


def _train(
    task: Task, team: Team | None, output: Output, devices: list[str], bar: bool
) -> tuple[dict[str, Any], list[int]]:
    """Run the loop and save the model. Gives the report, still without metrics, and the signals."""
    learner, record, best = _start(task, team)
    leader, resumed_from = Leader(team, learner) if team else None, record.step
    loop = Loop(task, leader or learner, record, best, team.shard if team else WHOLE)
    log.info("Training %s on %s, into %s", task.settings.model, ", ".join(devices), output.folder)
    with deferred_signals(patient=bool(team)) as signals:
        if not task.settings.resume:
            output.save_checkpoint(loop)
        stop = partial(_stopping, signals, leader)
        finished = loop.run(partial(output.save_checkpoint, loop), stop, bar)
        waits = leader.dismiss() if leader else []
        best = loop.best
        del loop, learner, leader, stop  # frees the optimizer's arrays
        report = make_report(task, record, devices, resumed_from, finished, waits)
        output.save_model(best, report)
    return report, signals


def _stopping(signals: list[int], leader: Leader | None) -> bool:
    return bool(signals or (leader and leader.asked_to_stop))


def _follow(task: Task, team: Team) -> dict[str, Any]:
    learner, record, _ = _start(task, team)
    with deferred_signals(patient=True) as signals, feeding(task, record.step, team.shard) as feed:
        steps = follow(team, learner, feed, lambda: bool(signals))
    return {"rank": team.shard.rank, "steps": record.step + steps}


def _start(task: Task, team: Team | None) -> tuple[Learner, Record, Weights]:
    """A learner that is ready for its next step, what it has done, and its best weights so far."""
    settings, learner, record = task.settings, task.learner(), Record()
    best: Weights = {}
    if settings.resume:
        folder = Path(settings.resume)
        header = read_header(folder)
        if header["fingerprint"] != task.fingerprint:
            data = header["settings"]["data"] or "the generator's fonts or text"
            raise DataError(
                f"a resumed run keeps its data, but {data} changed since the checkpoint"
            )
        record = Record(**header["record"])
        if task.holds_weights:
            if state := read_group(folder, "state"):
                learner.restore(state, record.step)
            best = read_group(folder, "best")
        log.info("Resuming from step %d", record.step)
    if team:
        weights = cast(Member, learner).connect()
        facts = {
            "settings": repr([settings.kvstore, fixed_values(settings)]),
            "data": task.fingerprint,
            "checkpoint": str(record.step),
            "starting weights": weights,
        }
        team.refuse_differences(facts)
    return learner, record, best
