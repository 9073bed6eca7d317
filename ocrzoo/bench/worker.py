"""The process that is timed. It answers one line of JSON for each that it reads.

The first line is the job, and each later one a case, for which it runs one slice. Another release
of ocrzoo may be at the other end, so keys are only ever added.
"""

import dataclasses
import json
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from ocrzoo.backend.environment import environment
from ocrzoo.bench.job import Case, Job
from ocrzoo.errors import OcrzooError, first_line
from ocrzoo.system.machine import default_threads
from ocrzoo.user_models import import_models


def answers(requests: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    from ocrzoo.backend.devices import context_name, torch_threads
    from ocrzoo.backend.mxnet import mx
    from ocrzoo.bench import profile, reference, suite, targets, workloads

    asked = next(requests)
    job = Job(**{key.name: asked[key.name] for key in dataclasses.fields(Job) if key.name in asked})
    import_models(job.imports)
    mx.random.seed(0)
    target = targets.open_target(job) if job.model else targets.Target(job)
    makers = dict.fromkeys(("mxnet", "onnx"), workloads.inference_workload)
    makers |= {"model": profile.model_workload, "suite": suite.suite_workload}
    devices = [context_name(context) for context in target.contexts(None)]
    yield {"environment": {**environment(), "devices": devices, "backend": target.backend}}
    current, workload, threads = None, None, ExitStack()
    for request in requests:
        if request.get("reference"):
            yield {"reference": reference.product_seconds()}
            continue
        case = Case(**{key: request[key] for key in Case._fields if key in request})
        if workload is None or case != current:
            if workload is not None:
                workload.close()
            make = makers.get(case.part, workloads.training_workload)
            current, workload = case, make(target, case)
            threads.close()
            # As in a run, where the replicas have a thread each.
            count = 1 if target.job.kind == "train" else default_threads()
            threads.enter_context(torch_threads(target.contexts(case.devices), count))
        try:
            found = next(workload)
            beside = (
                {"reference": reference.step_seconds()} if request.get("with_reference") else {}
            )
            yield {"slice": {name: one | beside for name, one in found.items()}}
        except targets.Unavailable as reason:
            yield {"unavailable": str(reason)}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    logging.basicConfig(level=logging.WARNING, format="warning: %(message)s")
    # Libraries print too, so the answers get the real standard output to themselves.
    with os.fdopen(os.dup(1), "w") as out:
        os.dup2(2, 1)
        try:
            for answer in answers(map(json.loads, sys.stdin)):
                print(json.dumps(answer), file=out, flush=True)
        except (OcrzooError, OSError) as error:
            print(json.dumps({"error": str(error)}), file=out, flush=True)
        except RuntimeError as error:  # MXNet's, as for a --shape that does not fit
            print(json.dumps({"error": first_line(error)}), file=out, flush=True)


if __name__ == "__main__":
    main()
