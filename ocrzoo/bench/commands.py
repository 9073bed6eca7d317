"""Timing a whole command of ocrzoo, from its start to its end. It works with any release."""

import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence

from ocrzoo.bench import reference
from ocrzoo.bench.environments import CannotRun, Environment, started
from ocrzoo.bench.job import Job
from ocrzoo.bench.results import Measurement
from ocrzoo.errors import SettingsError, last_words

_OUTPUT_FLAGS = ("--out", "--report")
_REFERENCE_STEPS = 30


def command_words(text: str) -> tuple[str, ...]:
    """The words after `ocrzoo`. It runs in another folder, so inputs get their absolute paths."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise SettingsError(f"--run cannot be split into words: {error}") from error
    words = words[1:] if words[:1] == ["ocrzoo"] else words
    for place in range(1, len(words)):
        flag, equals, value = words[place].rpartition("=")
        path = os.path.expanduser(value)
        if (flag or words[place - 1]) not in _OUTPUT_FLAGS and os.path.exists(path):
            words[place] = flag + equals + os.path.abspath(path)
    return tuple(words)


def repeat_command(
    environments: Sequence[Environment], measurements: Sequence[Measurement]
) -> None:
    """Run the command once on each side. A side's first repeat follows a run that is not timed."""
    job = measurements[0].job
    for environment, measurement in zip(environments, measurements, strict=True):
        if not measurement.environment:
            with started(environment, Job("ops")) as worker:
                measurement.environment = worker.receive()["environment"]
            _seconds(environment, job)
    for environment, measurement in zip(environments, measurements, strict=True):
        found = {"part": "command", "seconds": _seconds(environment, job)}
        if len(environments) == 1:  # sides that take turns are each other's reference
            steps = [reference.step_seconds() for _ in range(_REFERENCE_STEPS)]
            found["reference"] = statistics.median(steps)
        measurement.begin_repeat()
        measurement.add({job.command[0] + " cold" * job.cold: found})
        measurement.reference.append(reference.product_seconds())


def _seconds(environment: Environment, job: Job) -> float:
    with tempfile.TemporaryDirectory(prefix="ocrzoo-bench-") as scratch:
        no_kernels = {"NUMBA_CACHE_DIR": os.path.join(scratch, ".kernels")} if job.cold else {}
        begun = time.perf_counter()
        run = subprocess.run(
            [environment.python, "-m", "ocrzoo", *job.command],
            cwd=scratch,
            env={**os.environ, **environment.variables, **no_kernels},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        seconds = time.perf_counter() - begun
    if run.returncode:
        cause = last_words(run.stderr.decode(errors="replace")) or f"status {run.returncode}"
        raise CannotRun(f"{environment.title} cannot run the command: {cause}")
    return seconds
