"""Running a job or a whole command: repeats in fresh processes, in one environment or two."""

import itertools
import logging
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ocrzoo.bench import reference
from ocrzoo.bench.comparison import compare
from ocrzoo.bench.environments import CannotRun, Environment, Worker, started
from ocrzoo.bench.job import Case, Job
from ocrzoo.bench.results import Measurement
from ocrzoo.errors import DataError, SettingsError, last_words
from ocrzoo.system.machine import usable_cores

log = logging.getLogger(__name__)

FIRST_LOOK = 4  # fewer repeats can agree by luck

_OUTPUT_FLAGS = ("--out", "--report")
_REFERENCE_STEPS = 30


def measure(job: Job, environment: Environment, repeats: int, seconds: float) -> dict[str, Any]:
    """`seconds` is the time that each case gets in each repeat."""
    measurement = Measurement(job)
    for number in range(repeats):
        log.info("Repeat %d of %d", number + 1, repeats)
        _repeat([environment], [measurement], seconds)
    return measurement.content()


def measure_against(
    job: Job,
    old: Environment,
    new: Environment,
    seconds: float,
    threshold: float,
    max_seconds: float,
) -> dict[str, Any]:
    """Repeat until something is slower or all is clear, or until the time would run out."""
    environments, measurements = [old, new], [Measurement(job), Measurement(job)]
    begun = time.monotonic()
    for count in itertools.count(1):
        turn = -1 if count % 2 == 0 else 1  # neither side always starts first
        _repeat(environments[::turn], measurements[::turn], seconds)
        before, after = (measurement.content() for measurement in measurements)
        try:
            comparison = compare(before, after, threshold, paired=True)
        except DataError as error:
            raise CannotRun(str(error)) from error
        log.info("Repeat %d: %s", count, comparison["verdict"])
        clear = comparison["verdict"] != "inconclusive" and count >= FIRST_LOOK
        if clear or (time.monotonic() - begun) * (count + 1) / count > max_seconds:
            break
    return {**after, "against": before, "comparison": comparison}


def _repeat(
    environments: Sequence[Environment], measurements: Sequence[Measurement], seconds: float
) -> None:
    job = measurements[0].job
    if job.command:
        repeat_command(environments, measurements)
        return
    cases = job.cases(usable_cores())
    with ExitStack() as stack:
        workers = [stack.enter_context(started(environment, job)) for environment in environments]
        pairs = list(zip(workers, measurements, strict=True))
        for worker, measurement in pairs:
            measurement.environment = worker.receive()["environment"]
            measurement.begin_repeat()
        ran = [_run_case(case, pairs, seconds) for case in cases]
        for worker, measurement in pairs:
            measurement.reference.append(worker.ask({"reference": True})["reference"])
            for warning in worker.warnings():
                measurement.note(warning)
    if not any(ran) or (job.parts and not all(ran)):
        notes = [note for measurement in measurements for note in measurement.notes]
        raise CannotRun(next(note for note in notes if note.startswith("no ")))


def _run_case(case: Case, pairs: list[tuple[Worker, Measurement]], seconds: float) -> bool:
    # Sides that take turns are each other's reference.
    request = {**case._asdict(), "with_reference": len(pairs) == 1}
    # The first slice comes with the set-up, which the sides may do at once as it is thrown away.
    for worker, _ in pairs:
        worker.send(request)
    answers = [worker.receive() for worker, _ in pairs]
    if reasons := [answer["unavailable"] for answer in answers if "unavailable" in answer]:
        for _, measurement in pairs:
            measurement.note(f"no {case.part} result: {reasons[0]}")
        return False
    deadline, turn = time.monotonic() + seconds * len(pairs), 1
    while True:
        for worker, measurement in pairs[::turn]:  # A B, B A: a steady drift meets both alike
            measurement.add(worker.ask(request)["slice"])
        turn = -turn
        if time.monotonic() > deadline:
            return True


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
