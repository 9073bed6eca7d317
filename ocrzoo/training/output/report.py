"""What a run reports: its figures, its bottleneck and its curves."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ocrzoo.backend.environment import environment
from ocrzoo.backend.numba_kernels import is_cached
from ocrzoo.settings import Settings
from ocrzoo.store.ownership import PICTURE_MARK
from ocrzoo.training.loop import RunRecord
from ocrzoo.training.stopwatch import PARTS, bottleneck
from ocrzoo.training.task import Task

FORMAT_VERSION = 1
_NOTABLE = 0.2  # the verdict mentions what takes this fraction of a run
_NOTICED_SECONDS = 8
_MEASURABLE_SECONDS = 0.2  # of training; in less, merely starting the input takes a large share
_NOTABLE_CORES = 0.5  # that the run's threads lacked


def make_report(
    task: Task,
    record: RunRecord,
    request: Settings,
    devices: list[str],
    backend: str,
    resumed_from: int,
    finished: bool,
    other_waits: Sequence[float] = (),
    cores_taken: float = 0.0,
) -> dict[str, Any]:
    """`other_waits`: the seconds that each other worker waited for input. The worst counts."""
    shares = [min(1.0, seconds / (record.timed_seconds or 1)) for seconds in other_waits]
    input_wait = max([record.input_wait, *shares])
    sentence = busy_verdict(task, input_wait, devices, cores_taken)
    sentence = sentence or verdict(task, input_wait, devices, backend)
    checker = task.label_checker
    is_measurable = record.timed_seconds >= _MEASURABLE_SECONDS
    if not (is_measurable or task.settings.dummy_iter):
        sentence = "Training was too short to have a bottleneck."
    return {
        "format_version": FORMAT_VERSION,
        "model": task.settings.model,
        "out": task.settings.out,
        "finished": finished,
        "stopped_by_callback": record.stopped_by_callback,
        "devices": devices,
        "backend": backend,
        "ranks": 1 + len(other_waits),
        "steps": record.step,
        "resumed_from_step": resumed_from,
        "best_step": record.best_step,
        "unit": task.unit,
        "samples": record.samples,
        "seconds": record.seconds,
        "validation_seconds": record.validation_seconds,
        "tuning_seconds": task.tuning_seconds,
        "samples_per_second": record.samples_per_second,
        "input_wait": input_wait,
        "bottleneck": bottleneck(input_wait if is_measurable else 0.0),
        "cores_taken": cores_taken,
        "verdict": without_given_settings(sentence, request),
        "metrics": {},
        **({"suspect_labels": checker.suspects(record.misses)} if checker else {}),
        "pictures": [],
        "settings": task.settings.stored,
        "in_memory": task.settings.in_memory,
        "environment": environment(),
        "validations": record.validations,
        "losses": record.losses,
    }


def note_the_wait(report: dict[str, Any], seconds: dict[str, float]) -> None:
    """Add the parts of the whole wait. The verdict names one that matters beside training."""
    report["wait_seconds"], report["compile_seconds"] = dict(seconds), seconds["compiling"]
    longest, first = max(seconds, key=seconds.__getitem__), ""
    if seconds["compiling"] > max(1.0, _NOTABLE * report["seconds"]):
        when = (
            "only a first run does that" if is_cached() else "ocrzoo doctor says how to keep them"
        )
        first = f"Compiling kernels took {seconds['compiling']:.0f} s beyond the budget; {when}. "
    if longest not in ("training", "compiling") and seconds[longest] > _NOTICED_SECONDS:
        first += f"The longest part of the wait was {PARTS[longest]}. "
    report["verdict"] = first + report["verdict"]


def busy_verdict(task: Task, input_wait: float, devices: list[str], taken: float) -> str | None:
    """A sentence about other programs, if they held the run back. A cluster's own do not count."""
    cores, settings = len(os.sched_getaffinity(0)), task.settings
    lacking = min(settings.threads, cores) - (cores - taken)
    feeds_gpu = devices[0].startswith("gpu") and bottleneck(input_wait) != "input"
    if lacking < _NOTABLE_CORES or feeds_gpu or settings.distributed:
        return None
    found = f"A busy machine is the bottleneck: other programs used {taken:.1f} of its cores"
    if settings.replicas == 0:  # OpenMP's threads wait for each other
        return f"{found}; stop them, or use fewer threads (`threads`)."
    return f"{found}."


def verdict(task: Task, input_wait: float, devices: list[str], backend: str = "mxnet") -> str:
    """A sentence that names the bottleneck and what helps. Settings stand in brackets."""
    settings = task.settings
    if settings.dummy_iter:
        return "This is the speed without data loading; a run on one batch gives no usable model."
    if bottleneck(input_wait) == "input":
        return f"Input is the bottleneck: {task.source.advice} would help."
    if settings.distributed:
        return "Compute or the network is the bottleneck: a larger batch (`batch_size`) sends less."
    if not settings.hybridize:
        advice = "a hybridized graph, which is the default,"
    elif devices[0].startswith("gpu"):
        advice = "a larger batch (`batch_size`) or more GPUs (`gpus`)"
    elif backend == "torch" and settings.precision == "float32":
        advice = "MXNet's kernels, which are the default on a CPU, or a GPU (`gpus=0`)"
    elif len(devices) > 1:
        advice = "one CPU context for each core, as each has one thread,"
    elif settings.replicas and settings.replicas < settings.threads:
        advice = "a larger batch (`batch_size`), which keeps more threads busy,"
    else:
        advice = task.compute_advice
    return f"Compute is the bottleneck: {advice} would help."


def without_given_settings(sentence: str, request: Settings) -> str:
    """The sentence without the settings in brackets that the user gave already."""
    values = vars(request).items()
    given = {key for key, value in values if isinstance(value, str | int | tuple) and value != ()}
    for key in given:
        sentence = re.sub(rf" \(`{key}\b[^)]*\)", "", sentence)
    return sentence


def draw_curves(path: Path, report: dict[str, Any]) -> None:
    """The training loss and each validation figure, against seconds."""
    from matplotlib.figure import Figure  # not pyplot, which would choose a global backend

    validations, losses = report["validations"], report["losses"]
    names = [name for name in validations[0] if name not in ("step", "seconds")]
    figure = Figure(figsize=(4 * max(1.5, 1 + len(names)), 3.4), layout="constrained")
    first, *others = figure.subplots(1, 1 + len(names), squeeze=False)[0]
    first.plot([point["seconds"] for point in losses], [point["loss"] for point in losses])
    first.set(title="training loss", xlabel="seconds")
    if losses and min(point["loss"] for point in losses) > 0:
        first.set_yscale("log")
    for axes, name in zip(others, names, strict=True):
        seconds = [point["seconds"] for point in validations]
        axes.plot(seconds, [point[name] for point in validations], marker=".")
        for point in validations:
            if point["step"] == report["best_step"]:
                axes.plot(point["seconds"], point[name], "o", label=f"kept: {point[name]:.4f}")
                axes.legend()
        axes.set(title=f"validation {name}", xlabel="seconds")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    speed = f"{report['samples_per_second']:,.0f} {report['unit']}/s"
    figure.suptitle(f"{report['model']} on {', '.join(report['devices'])}, {speed}")
    figure.savefig(path, format="png", dpi=90, metadata=PICTURE_MARK)
