"""A whole run: from a request to a folder with a model, a report and pictures."""

import dataclasses
import os
import signal
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, cast

from ocrzoo.backend.devices import (
    backend_of,
    choose_contexts,
    context_name,
    gpu_memory_errors,
    sharing_threads,
)
from ocrzoo.errors import DataError
from ocrzoo.registry.architectures import architecture
from ocrzoo.store.checkpoint import fingerprint_may_differ, read_group, read_header
from ocrzoo.store.folder import Weights
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.system.machine import default_threads
from ocrzoo.system.spare_cores import SpareCores
from ocrzoo.training.cores import CoreWatch
from ocrzoo.training.distributed.cluster import ROLE, Place, joined
from ocrzoo.training.distributed.workers import Leader, WorkerGroup, WorkerLearner, follow
from ocrzoo.training.learners.optimizer_kernels import one_blas_thread
from ocrzoo.training.loop import Loop, Record, feeding
from ocrzoo.training.output.files import Output
from ocrzoo.training.output.report import make_report, note_the_wait
from ocrzoo.training.output.workspace import workspace
from ocrzoo.training.settings.options import unused_settings
from ocrzoo.training.settings.request import MAY_CHANGE, Request
from ocrzoo.training.signals import Interrupted, deferred_signals, stop_deadline
from ocrzoo.training.stopwatch import Stopwatch
from ocrzoo.training.task import WHOLE, Learner, Task
from ocrzoo.training.watching import Callback
from ocrzoo.wording import logger

log = logger(__name__)


def run(
    request: Request,
    bar: bool = False,
    callback: Callback | None = None,
    started: float | None = None,
) -> dict[str, Any]:
    """Train, save and score a model, and give its report.

    Of several workers only rank 0 does all that. The others give their `rank` and their `steps`.
    `started` is the time, by `perf_counter`, at which the user asked for the run.
    """
    watch = Stopwatch(started)
    request, cores = _without_lost_workers(request), CoreWatch(children=True)
    contexts = choose_contexts(request.gpus, request.devices, request.backend, request.mxnet_only)
    if not request.resume:  # a resumed run's defaults are filled in, and would look like choices
        for sentence in unused_settings(dataclasses.replace(request, backend=backend_of(contexts))):
            log.warning("%s", sentence)
    make_task = architecture(request.model).family.make_task
    full_gpu = gpu_memory_errors("lower --batch-size or the size of the model")
    with stop_deadline(), full_gpu, one_blas_thread(), ExitStack() as job:
        job.enter_context(sharing_threads(contexts, request.threads or default_threads()))
        group = None
        if request.distributed:
            group = WorkerGroup(job.enter_context(joined(request.kvstore)), Place.of())
            if not group.leads:
                task = make_task(dataclasses.replace(request, out=None), contexts, group)
                return _follow(task, group)
        spare = SpareCores(0 if group else (request.threads or default_threads()) - 1)
        with workspace(request) as folder, closing(spare):
            task = make_task(dataclasses.replace(request, out=str(folder)), contexts, group)
            output = Output(folder, task, watch)
            task.work_ahead(spare)
            report, signals = _train(task, group, output, request, contexts, cores, bar, callback)
            job.close()
            return _finish(output, report, signals)


def _without_lost_workers(request: Request) -> Request:
    """A distributed run may be resumed as one process."""
    if request.resume and request.distributed and ROLE not in os.environ:
        log.info("This run had several workers; without ocrzoo launch it goes on as one process")
        return dataclasses.replace(request, kvstore=Request.kvstore)
    return request


def _finish(output: Output, report: dict[str, Any], signals: list[int]) -> dict[str, Any]:
    """Score the saved model, and delete the checkpoint. Raises Interrupted for a stopped run."""
    if output.holds_own_model:
        output.score(report, quick=bool(signals) or not report["finished"])
    else:
        note_the_wait(report, output.watch.seconds)
    if not report["finished"]:
        raise Interrupted(signals[0] if signals else signal.SIGTERM, report)
    (output.folder / CHECKPOINT).unlink()
    return report


def _train(
    task: Task,
    group: WorkerGroup | None,
    output: Output,
    request: Request,
    contexts: list[Any],
    cores: CoreWatch,
    bar: bool,
    callback: Callback | None,
) -> tuple[dict[str, Any], list[int]]:
    """Run the loop and save the model. Gives the report, still without metrics, and the signals."""
    learner, record, best = _start(task, group)
    leader, resumed_from = Leader(group, learner) if group else None, record.step
    loop = Loop(task, leader or learner, record, best, group.shard if group else WHOLE, cores)
    devices, backend = list(map(context_name, contexts)), backend_of(contexts)
    where = ", ".join(devices) + (" with PyTorch" if backend == "torch" else "")
    log.info("Training %s on %s, into %s", task.settings.model, where, output.folder)
    with deferred_signals(patient=bool(group)) as signals:
        if not task.settings.resume:
            output.save_checkpoint(loop)
        output.watch.lap("setting_up")
        output.watch.move(0 if request.resume else task.tuning_seconds, "setting_up", "searching")
        stop = partial(_stopping, signals, leader)
        finished = loop.run(partial(output.save_checkpoint, loop), stop, bar, callback=callback)
        output.watch.lap("training")
        waits = leader.dismiss() if leader else []
        if finished and not task.finish(lambda: bool(signals)):
            output.save_checkpoint(loop)
            finished = False
        best = loop.best
        del loop, learner, leader, stop  # frees the optimizer's arrays
        report = make_report(task, record, request, devices, backend, resumed_from, finished, waits)
        output.save_model(best, report)
        output.watch.lap("finishing")
    return report, signals


def _stopping(signals: list[int], leader: Leader | None) -> bool:
    return bool(signals or (leader and leader.asked_to_stop))


def _follow(task: Task, group: WorkerGroup) -> dict[str, Any]:
    learner, record, _ = _start(task, group)
    with deferred_signals(patient=True) as signals, feeding(task, record.step, group.shard) as feed:
        steps = follow(group, learner, feed, lambda: bool(signals))
    return {"rank": group.shard.rank, "steps": record.step + steps}


def _start(task: Task, group: WorkerGroup | None) -> tuple[Learner, Record, Weights]:
    """A learner that is ready for its next step, what it has done, and its best weights so far."""
    settings, learner, record = task.settings, task.learner(), Record()
    best: Weights = {}
    if settings.resume:
        folder = Path(settings.resume)
        header = read_header(folder)
        if header["fingerprint"] != task.fingerprint:
            data = header["settings"]["data"] or "the generator's fonts or text"
            if in_memory := header.get("in_memory"):
                raise DataError(
                    f"a resumed run keeps its data, but `{'` or `'.join(in_memory)}` has changed"
                    + "; a generator must draw from its `rng` alone" * ("generator" in in_memory)
                )
            if not fingerprint_may_differ(header):
                raise DataError(
                    f"a resumed run keeps its data, but {data} changed since the checkpoint"
                )
            log.warning(
                f"{data} has changed since the checkpoint, or this version of ocrzoo reads it "
                "differently. The run goes on with the data as they are read now, so it may "
                "validate on samples that it has trained on"
            )
        record = Record(**header["record"])
        if task.holds_weights:
            if state := read_group(folder, "state"):
                learner.restore(state, record.step)
            best = read_group(folder, "best")
        log.info("Resuming from step %d", record.step)
    if group:
        weights = cast(WorkerLearner, learner).connect()
        fixed = {key: own for key, own in settings.stored.items() if key not in MAY_CHANGE}
        facts = {
            "settings": repr([settings.kvstore, fixed]),
            "data": task.fingerprint,
            "checkpoint": str(record.step),
            "starting weights": weights,
        }
        group.refuse_differences(facts)
    return learner, record, best
