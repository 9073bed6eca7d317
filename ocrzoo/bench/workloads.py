"""The timed work. A workload is set up once, and then times one short slice of time on demand."""

import functools
import itertools
import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.graph import fold_batch_norm, trace
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.onnx import onnx_runner
from ocrzoo.bench.job import Case
from ocrzoo.bench.targets import Target, Training, Unavailable
from ocrzoo.errors import InstallError, first_line
from ocrzoo.store.spec import Inputs, Shape, Signature
from ocrzoo.system.machine import default_threads
from ocrzoo.system.parallel import queue_length
from ocrzoo.training.feeding import prefetch
from ocrzoo.training.task import Batch, Learner

SLICE_SECONDS = 0.05
WARM_UP_SECONDS = 0.15
_CYCLE = 8
_LR_SCALE = 0.1  # of the peak learning rate: weights that blow up would change the timings

Slice = dict[str, dict[str, Any]]  # by name: `seconds` for one iteration, and facts about it
Workload = Generator[Slice, None, None]


def timed(
    target: Target,
    iteration: Callable[[], object],
    lead_in: int = 1,
    multiple: int = 1,
    least: int = 1,
) -> Iterator[float]:
    """The seconds of one iteration, for slice after slice, each timed until the devices are idle.

    `lead_in` iterations before each slice are not timed: they bring back the caches that the
    other side has used meanwhile, and empty the queues that have filled.
    """

    def run(seconds: float, least: int, multiple: int) -> float:
        started, count = time.perf_counter(), 0
        while count < least or count % multiple or time.perf_counter() - started < seconds:
            iteration()
            count += 1
        target.wait()
        return (time.perf_counter() - started) / count

    run(0, 1, 1)
    slow = run(WARM_UP_SECONDS, 1, multiple) > 1
    while True:
        if lead_in > 1 or not slow:
            run(0, lead_in, 1)
        yield run(SLICE_SECONDS, least, multiple)


def training_workload(target: Target, case: Case) -> Workload:
    """Input alone, compute alone, or both."""
    training = target.training(case)
    if case.part != "compute" and not training.real_input:
        raise Unavailable("it has no data of its own, so only compute is timed")
    batches = [training.source.make(number) for number in range(_CYCLE)]
    # Where batches differ in shape, every slice must hold the same mix of them.
    cycle = _CYCLE if len({batch[0].shape for batch in batches}) > 1 else 1
    samples = float(np.mean([len(batch[0]) for batch in batches]))
    facts = describe(target, case, training, max(len(batch[0]) for batch in batches))
    source = training.source
    if cycle > 1:
        source = source._replace(make=functools.partial(_cyclic, source.make))
    with closing(prefetch(source, 0, training.workers)) as made:
        feed = itertools.cycle(batches) if case.part == "compute" else made
        queued = 0 if case.part == "compute" else queue_length(training.workers)
        work = (lambda: next(feed)) if case.part == "input" else stepper(training.learner(), feed)
        for seconds in timed(target, work, max(1, queued), cycle, max(1, 3 * queued)):
            found = {"seconds": seconds, "samples": samples, **facts, "advice": source.advice}
            yield {name_of(case.part, facts): found}


def stepper(learner: Learner, feed: Iterator[Batch]) -> Callable[[], None]:
    """A step as the training loop takes it: it waits only for the loss of the step before."""
    pending: list[Callable[[], float]] = []

    def step() -> None:
        pending.append(learner.step(next(feed), _LR_SCALE))
        if len(pending) > 1:
            pending.pop(0)()

    return step


def describe(target: Target, case: Case, training: Training, size: int) -> dict[str, Any]:
    facts: dict[str, Any] = {"part": case.part, "batch": size}
    if case.part in ("input", "end_to_end"):
        facts["workers"] = training.workers
    if case.part != "input":
        facts |= {"devices": len(target.contexts(case.devices)), "hybridized": case.hybridize}
    return facts


def name_of(title: str, facts: dict[str, Any]) -> str:
    words = [f"{key}={facts[key]}" for key in ("batch", "workers", "devices") if key in facts]
    return " ".join([title, *words, *([] if facts.get("hybridized", True) else ["imperative"])])


def inference_workload(target: Target, case: Case) -> Workload:
    """From NumPy arrays to NumPy arrays, one call at a time."""
    inputs = target.example(case.batch_size or 1)
    call = onnx_call(target, inputs) if case.part == "onnx" else graph_call(target, case, inputs)
    part = "onnx" if case.part == "onnx" else target.backend
    facts = {"part": part, "batch": case.batch_size, "hybridized": case.hybridize}
    shapes = [list(array.shape) for array in inputs.values()]
    latencies: list[float] = []

    def iteration() -> None:
        started = time.perf_counter()
        call()
        latencies.append(time.perf_counter() - started)

    for seconds in timed(target, iteration):
        kept = latencies[1:] or latencies[:]  # without the lead-in
        found = {"seconds": seconds, "samples": case.batch_size, "latencies": kept}
        yield {name_of(part, facts): {**found, **facts, "shapes": shapes}}
        latencies.clear()


def graph_call(target: Target, case: Case, inputs: Inputs) -> Callable[[], object]:
    context = target.contexts(1)[0]
    if target.backend == "torch":
        from ocrzoo.backend.pytorch.graph import TorchRunner

        graph = trace(target.net(mx.cpu()), inputs)
        runner = TorchRunner(json_of(graph.symbol), graph.arrays, context)
        return lambda: [output.cpu() for output in runner.outputs(inputs)]
    net = target.net(context)
    net.hybridize(case.hybridize, static_alloc=True, static_shape=True)

    def call() -> object:
        out = net(*(to_device(array, context) for array in inputs.values()))
        return [array.asnumpy() for array in (out if isinstance(out, list) else [out])]

    return call


def onnx_call(target: Target, inputs: Inputs) -> Callable[[], object]:
    folder = target.onnx_folder
    try:
        path = folder.onnx_network if folder else _converted(target, inputs)
        run = onnx_runner(path, default_threads())
    except InstallError as error:
        raise Unavailable(str(error)) from error
    return lambda: run(inputs)


def _converted(target: Target, inputs: Inputs) -> Path:
    from ocrzoo.export.formats import onnx_files

    path = Path(f"{os.getpid()}.onnx")
    if not path.exists():
        net, first = target.net(mx.cpu()), next(iter(inputs.values()))
        shapes: dict[str, Shape] = {
            name: ("batch", *array.shape[1:]) for name, array in inputs.items()
        }
        out = net(*(to_device(array[:1], mx.cpu()) for array in inputs.values()))
        if isinstance(out, list):
            raise Unavailable("the network has several outputs")
        output = tuple(f"size{axis}" for axis in range(out.ndim))
        signature = Signature(shapes, np.int64 if first.ndim == 1 else np.float32, output)
        try:
            graph = fold_batch_norm(trace(net, inputs))
            for write in onnx_files(graph, signature).values():
                write(path)
        except InstallError:
            raise
        except Exception as error:  # another's symbol can make tracing fail with any error
            raise Unavailable(first_line(error)) from error
    return path


def _cyclic(make: Callable[[int], Batch], number: int) -> Batch:
    return make(number % _CYCLE)
