"""A whole run: from a request to a folder with a model, a report and pictures."""

import dataclasses
import logging
import os
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, cast

from ocrzoo.backend.devices import (
    backend_of,
    choose_contexts,
    context_name,
    gpu_memory_errors,
    torch_threads,
)
from ocrzoo.errors import DataError
from ocrzoo.registry import architecture
from ocrzoo.settings import Settings
from ocrzoo.store.checkpoint import FORMAT_VERSION, read_group, read_header
from ocrzoo.store.folder import Weights
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.system.machine import default_threads, one_blas_thread, others_cpu_seconds
from ocrzoo.training.deferred import in_idle_time
from ocrzoo.training.distributed.cluster import ROLE, WorkerPlace, joined, own_cards
from ocrzoo.training.distributed.workers import Leader, WorkerGroup, WorkerLearner, follow
from ocrzoo.training.feeding import feeding
from ocrzoo.training.loop import Loop, RunRecord
from ocrzoo.training.output.files import Output, workspace
from ocrzoo.training.output.report import make_report, note_the_wait
from ocrzoo.training.progress import Callback
from ocrzoo.training.request import warn_of_unused
from ocrzoo.training.signals import Interrupted, deferred_signals, stop_deadline
from ocrzoo.training.stopwatch import Stopwatch
from ocrzoo.training.task import WHOLE, Learner, Task

log = logging.getLogger(__name__)


def run(
    request: Settings,
    bar: bool = False,
    callback: Callback | None = None,
    started: float | None = None,
) -> dict[str, Any]:
    """Train, save and score a model, and give its report.

    Of several workers only rank 0 does all that. The others give their `rank` and their `steps`.
    `started` is the time, by `perf_counter`, at which the user asked for the run.
    """
    watch = Stopwatch(started)
    request = _without_lost_workers(request)
    gpus, devices = request.gpus, request.devices
    if request.distributed:
        gpus, devices = own_cards(gpus), own_cards(devices) if _are_cards(devices) else devices
    eager = None if request.hybridize else "`hybridize=False`"
    contexts = choose_contexts(gpus, devices, request.wanted_backend, eager)
    warn_of_unused(request, request.unused())
    make_task = architecture(request.model).family.make_task.get()
    full_gpu = gpu_memory_errors("lower `batch_size` or the size of the model")
    with stop_deadline(), full_gpu, one_blas_thread(), ExitStack() as job:
        threads = request.threads or default_threads()
        job.enter_context(torch_threads(contexts, threads if request.replicas == 0 else 1))
        group = None
        if request.distributed:
            group = WorkerGroup(job.enter_context(joined(request.kvstore)), WorkerPlace.of())
            if not group.leads:
                task = make_task(dataclasses.replace(request, out=None), contexts, group)
                return _follow(task, group)
        with workspace(request) as folder, ExitStack() as helpers:
            task = make_task(dataclasses.replace(request, out=str(folder)), contexts, group)
            output = Output(folder, task, watch)
            helpers.enter_context(in_idle_time(task.later, 0 if group else threads - 1))
            report, signals = _train(task, group, output, request, contexts, bar, callback)
            job.close()
            return _finish(output, report, signals)


def _are_cards(devices: Sequence[str]) -> bool:
    return all(name.lower().startswith("gpu") for name in devices)


def _without_lost_workers(request: Settings) -> Settings:
    """A distributed run may be resumed as one process."""
    if request.resume and request.distributed and ROLE not in os.environ:
        log.info("This run had several workers; without ocrzoo launch it goes on as one process")
        return dataclasses.replace(request, kvstore=Settings.kvstore)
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
    request: Settings,
    contexts: list[Any],
    bar: bool,
    callback: Callback | None,
) -> tuple[dict[str, Any], list[int]]:
    """Run the loop and save the model. Gives the report, still without metrics, and the signals."""
    learner, record, best = _start(task, group)
    leader, resumed_from = Leader(group, learner) if group else None, record.step
    loop = Loop(task, leader or learner, record, best, group.shard if group else WHOLE)
    devices, backend = list(map(context_name, contexts)), backend_of(contexts)
    where = ", ".join(devices) + (" with PyTorch" if backend == "torch" else "")
    log.info("Training %s on %s, into %s", task.settings.model, where, output.folder)
    with deferred_signals(ignore_repeats=bool(group)) as signals:
        if not task.settings.resume:
            output.save_checkpoint(loop)
        output.watch.lap("setting_up")
        output.watch.move(0 if request.resume else task.tuning_seconds, "setting_up", "searching")
        stop = partial(_stopping, signals, leader)
        began, others = time.perf_counter(), others_cpu_seconds()
        finished = loop.run(partial(output.save_checkpoint, loop), stop, bar, callback=callback)
        output.watch.lap("training")
        # The system counts in hundredths of a second, so a shorter run would show mere noise.
        taken = max(0.0, others_cpu_seconds() - others) / max(1.0, time.perf_counter() - began)
        waits = leader.dismiss() if leader else []
        if finished and not task.finish(lambda: bool(signals)):
            output.save_checkpoint(loop)
            finished = False
        best = loop.best
        del loop, learner, leader, stop  # frees the optimizer's arrays
        report = make_report(
            task, record, request, devices, backend, resumed_from, finished, waits, taken
        )
        output.save_model(best, report)
        output.watch.lap("finishing")
    return report, signals


def _stopping(signals: list[int], leader: Leader | None) -> bool:
    return bool(signals or (leader and leader.asked_to_stop))


def _follow(task: Task, group: WorkerGroup) -> dict[str, Any]:
    learner, record, _ = _start(task, group)
    with (
        deferred_signals(ignore_repeats=True) as signals,
        feeding(task, record.step, group.shard) as feed,
    ):
        steps = follow(group, learner, feed, lambda: bool(signals))
    return {"rank": group.shard.rank, "steps": record.step + steps}


def _start(task: Task, group: WorkerGroup | None) -> tuple[Learner, RunRecord, Weights]:
    """A learner that is ready for its next step, what it has done, and its best weights so far."""
    settings, learner, record = task.settings, task.learner(), RunRecord()
    best: Weights = {}
    if settings.resume:
        folder = Path(settings.resume)
        header = read_header(folder)
        groups = ("state", "best") if task.holds_weights else ()
        arrays: dict[str, Weights] | None = {name: read_group(folder, name) for name in groups}
        if header["fingerprint"] != task.fingerprint:
            _accept_other_data(header)
            arrays = task.carried_over(arrays or {}, learner, header)
        if arrays is not None:
            record, best = RunRecord(**header["record"]), arrays.get("best", {})
            if arrays.get("state"):
                learner.restore(arrays["state"], record.step)
        log.info("Resuming from step %d", record.step)
    if group:
        weights = cast(WorkerLearner, learner).connect()
        fixed = [settings.stored[key] for key in settings.fixed]
        facts = {
            "settings": repr([settings.kvstore, fixed]),
            "data": task.fingerprint,
            "checkpoint": str(record.step),
            "starting weights": weights,
        }
        group.refuse_differences(facts)
    return learner, record, best


def _accept_other_data(header: dict[str, Any]) -> None:
    """Only the files of an earlier release's run may give other samples than they gave."""
    data = header["settings"]["data"]
    if in_memory := header.get("in_memory"):
        raise DataError(
            f"a resumed run keeps its data, but `{'` or `'.join(in_memory)}` has changed"
            + "; a generator must draw from its `rng` alone" * ("generator" in in_memory)
        )
    if not data or header["format_version"] == FORMAT_VERSION:
        name = data or "the generator's fonts or text"
        raise DataError(f"a resumed run keeps its data, but {name} changed since the checkpoint")
    log.warning(
        f"{data} has changed since the checkpoint, or this version of ocrzoo reads it "
        "differently. The run goes on with the data as they are read now, so it may "
        "validate on samples that it has trained on"
    )
