"""Running a job: repeats in fresh processes, in one environment or in two that take turns."""

import itertools
import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ocrzoo.bench.commands import repeat_command
from ocrzoo.bench.comparison import compare
from ocrzoo.bench.environments import CannotRun, Environment, Worker, started
from ocrzoo.bench.job import Case, Job
from ocrzoo.bench.results import Measurement
from ocrzoo.errors import DataError
from ocrzoo.system.machine import usable_cores

log = logging.getLogger(__name__)

FIRST_LOOK = 4  # fewer repeats can agree by luck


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
