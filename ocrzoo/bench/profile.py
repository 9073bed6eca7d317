"""The time of each operator in a model's real step, from its back end's profiler."""

import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import nodes_of
from ocrzoo.bench.job import TRACE_MARK, Case
from ocrzoo.bench.targets import Target, Unavailable
from ocrzoo.bench.workloads import SLICE_SECONDS, Workload, graph_call, name_of, stepper, timed
from ocrzoo.io.results import claim

_TRACE = Path("trace.json")


def model_workload(target: Target, case: Case) -> Workload:
    """The worker's environment turns bulk execution off; it would merge the operators."""
    step, net, arrays = _step(target, case)
    shapes = operator_shapes(net, [array.shape for array in arrays])
    facts = {"batch": len(arrays[0]), "hybridized": case.hybridize}
    facts |= {"devices": case.devices} if case.devices else {}
    steps = math.ceil(SLICE_SECONDS / next(timed(target, step)))

    def run(count: int) -> None:
        for _ in range(count):
            step()
        target.wait()

    profiler = _torch_spans if target.backend == "torch" else _mxnet_spans
    while True:
        run(1)
        spans = profiler(partial(run, steps))
        if target.job.trace:
            text = json.dumps({"traceEvents": spans})
            path = Path(target.job.trace)
            with claim([path], mark=TRACE_MARK, flag="--trace") as claimed:
                claimed.write(path, partial(Path.write_text, data=text))
        micros = defaultdict(list)
        for span in spans:
            micros[span["name"]].append(span["dur"])
        # The total is judged too: an operator that only one side runs has no result to meet.
        total = {"part": "total", "seconds": sum(span["dur"] for span in spans) / steps / 1e6}
        yield {name_of("all operators", facts): total} | {
            name_of(f"model/{title_of(operator)}", facts): {
                "part": "model",
                "seconds": sum(runs) / steps / 1e6,
                "calls": len(runs) / steps,
                "shapes": shapes.get(operator.removeprefix("_backward_"), []),
            }
            for operator, runs in micros.items()
            if sum(runs) > 0
        }


def _step(target: Target, case: Case) -> tuple[Callable[[], object], Any, list[Any]]:
    """What to profile, the block that it runs, and that block's inputs."""
    if target.job.inference:
        inputs = target.example(case.batch_size or 1)
        return graph_call(target, case, inputs), target.net(mx.cpu()), list(inputs.values())
    training = target.training(case)
    learner, batch = training.learner(), training.source.make(0)
    if not hasattr(learner, "net"):
        raise Unavailable("this solver runs no MXNet operators")
    arrays = list(batch[: len(target.example(1))])
    return stepper(learner, itertools.repeat(batch)), learner.net, arrays


def _mxnet_spans(work: Callable[[], None]) -> list[dict[str, Any]]:
    kinds = {"symbolic": True, "imperative": True, "memory": False, "api": False}
    profiled = {f"profile_{kind}": wanted for kind, wanted in kinds.items()}
    mx.profiler.set_config(filename=str(_TRACE), continuous_dump=False, **profiled)
    mx.profiler.set_state("run")
    work()
    mx.profiler.set_state("stop")
    mx.profiler.dump(finished=False)
    return operator_spans(_TRACE.read_text())


def _torch_spans(work: Callable[[], None]) -> list[dict[str, Any]]:
    """PyTorch's outermost operators, each as long as its kernels on a GPU, or else as its call."""
    from torch import profiler

    with profiler.profile() as profile:
        work()
    calls = [event for event in profile.events() if _is_outermost_operator(event)]
    on_gpu = any(event.device_time_total for event in calls)
    return [
        {
            "name": event.name,
            "ph": "X",
            "ts": event.time_range.start,
            "dur": event.device_time_total if on_gpu else event.cpu_time_total,
            "pid": 1,
            "tid": event.thread,
        }
        for event in calls
    ]


def _is_outermost_operator(event: Any) -> bool:
    parent = event.cpu_parent
    while parent and not parent.name.startswith("aten::"):
        parent = parent.cpu_parent
    return event.name.startswith("aten::") and not parent


def title_of(operator: str) -> str:
    if operator.startswith("aten::"):  # PyTorch uses the same ones forwards and backwards
        return operator.removeprefix("aten::")
    if operator.startswith("_backward_"):
        return f"{operator.removeprefix('_backward_')} backward"
    return f"{operator} forward"


def operator_spans(dump: str) -> list[dict[str, Any]]:
    """Each operator's run as one event of a Chrome trace, from what the profiler wrote.

    Viewers cannot take that as it is: its thread ids are 64-bit hashes, and after the first dump
    it starts its list with a comma.
    """
    events = json.loads(re.sub(r"\[\s*,", "[", dump, count=1))["traceEvents"]
    events = [one for one in events if one.get("cat") == "operator" and one["ph"] in ("B", "E")]
    events = [one for one in events if one["name"] != "WaitForVar"]  # no work: it wakes Python
    origin, spans = min((one["ts"] for one in events), default=0), []
    threads: dict[int, int] = {}
    for begin, end in zip(events[::2], events[1::2], strict=True):
        thread = threads.setdefault(begin["tid"], len(threads) + 1)
        times = {"ts": begin["ts"] - origin, "dur": end["ts"] - begin["ts"]}
        spans.append({**begin, "ph": "X", **times, "pid": begin["pid"] + 1, "tid": thread})
    return sorted(spans, key=lambda span: span["ts"])


def operator_shapes(net: Any, inputs: list[tuple[int, ...]]) -> dict[str, list[list[list[int]]]]:
    """For each operator of a network, the shapes of the first two inputs of each of its uses."""
    names = [f"input{number}" for number in range(len(inputs))]
    out = net(*map(mx.sym.var, names))
    inner = (mx.sym.Group(out) if isinstance(out, list) else out).get_internals()
    known = {name: value.shape for name, value in net.collect_params().items()}
    known |= dict(zip(names, inputs, strict=True))
    _, shapes, _ = inner.infer_shape_partial(**{n: known[n] for n in inner.list_inputs()})
    by_output = dict(zip(inner.list_outputs(), shapes, strict=True))
    nodes, found = nodes_of(inner)["nodes"], defaultdict(list)
    for node in nodes:
        sources = [nodes[source[0]]["name"] for source in node["inputs"][:2]]
        taken = [by_output.get(name) or by_output.get(f"{name}_output") for name in sources]
        found[node["op"]].append([list(shape) for shape in taken if shape])
    return found
