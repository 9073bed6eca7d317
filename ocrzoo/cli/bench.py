"""ocrzoo bench"""

import argparse
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.bench.environments import CannotRun, Environment
from ocrzoo.bench.formatting import measurement_lines
from ocrzoo.bench.job import PARTS, Job, is_trace
from ocrzoo.cli.common import add_import_argument, pairs, set_threads
from ocrzoo.cli.compare import add_verdict_arguments, show
from ocrzoo.cli.output import print_json, print_message
from ocrzoo.errors import SettingsError
from ocrzoo.io.results import claim, has_mark
from ocrzoo.registry.flags import at_least, list_of, number
from ocrzoo.training.settings.recipes import read_recipe
from ocrzoo.training.settings.request import BACKENDS
from ocrzoo.user_models import is_file_name

CANNOT_TELL = 125  # makes `git bisect run` skip a commit
_HYBRIDIZE = {"yes": (True,), "no": (False,), "both": (True, False)}
_PATHS = ("data", "val", "font", "text")
_MODELS = "an architecture, a pretrained name, a folder, X-symbol.json or gluoncv:NAME"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, positive = parser.add_argument, at_least(1)
    text = "measure data loading, training, inference, the operators or a whole command"
    add("kind", choices=PARTS, help=text)
    add("--model", metavar="NAME", help=_MODELS)
    add("--out", metavar="FILE", help="write the result to this JSON file, for ocrzoo compare")
    add("--repeats", type=positive, default=5, metavar="N", help="runs to average (default: 5)")
    add("--seconds", type=number(), default=1.0, help="time for each result in a run (default: 1)")
    add("--threads", type=positive, metavar="N", help="CPU threads; by default one a core")
    add_import_argument(parser)

    add = parser.add_argument_group("what to measure; write a list as 1,8,64").add_argument
    many = partial(add, default=(), metavar="LIST")
    parts = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in PARTS.items() if names[1:])
    many("--part", type=list_of(str), help=f"measure only these parts ({parts})")
    many("--batch-size", type=list_of(positive), help="the batch sizes to try")
    many("--workers", type=list_of(at_least(0)), help="the numbers of data-loading workers to try")
    many("--gpus", type=list_of(at_least(0)), help="ids of the GPUs to use")
    many("--devices", type=list_of(str), help="the exact devices to use, as in cpu:0,cpu:1")
    many("--device-count", type=list_of(positive), help="the numbers of those devices to try")
    many("--shape", type=list_of(positive), metavar="C,H,W", help="the shape of one input")
    text = "whose kernels run the network; by default mxnet on a CPU, and torch on a GPU"
    add("--backend", choices=BACKENDS, type=str.lower, help=text)
    add("--hybridize", choices=_HYBRIDIZE, default="yes", help="compile the graph (default: yes)")
    add("--no-hybridize", dest="hybridize", action="store_const", const="no", help="run eagerly")
    add("--inference", action="store_true", help="with ops: profile inference, not training")
    add("--trace", metavar="FILE", help="with ops: the trace for Perfetto (default: beside --out)")
    add("--data", metavar="PATH", help="the training data, as for ocrzoo train")
    add("--config", metavar="FILE", help="a recipe, as for ocrzoo train")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="any setting of train")
    add("--run", metavar="COMMAND", help='with command: what to time, as in "read scan.pdf"')
    add("--cold", action="store_true", help="with command: start without compiled kernels")

    group = parser.add_argument_group("comparing two environments, which take turns in one run")
    add, many = group.add_argument, partial(group.add_argument, action="append", default=[])
    many("--against", metavar="PYTHON|NAME=VALUE", help="the old environment; repeatable")
    many("--with", dest="own", metavar="PYTHON|NAME=VALUE", help="the new one (default: this)")
    add("--max-seconds", type=number(), default=120.0, help="the time limit (default: 120)")
    add("--skip-inconclusive", action="store_true", help="exit 125 if the result is inconclusive")
    add_verdict_arguments(group)


def run(args: argparse.Namespace) -> int:
    set_threads(args.threads)
    if not all(map(is_file_name, args.imports)):  # workers must find modules in this folder too
        os.environ["PYTHONPATH"] = os.pathsep.join([os.getenv("PYTHONPATH", ""), os.getcwd()])
    job = _job(args)
    job.cases(1)  # refuses what makes no sense before any process starts
    inputs = list(filter(None, [args.config, args.data, job.model, *job.imports]))
    with claim([Path(job.trace)] if job.trace else [], inputs, is_own=is_trace, flag="--trace"):
        pass  # a worker writes the trace, and claims it then
    targets = [Path(args.out)] if args.out else []

    def save(content: dict[str, Any]) -> None:
        for path in targets:
            claimed.write(path, partial(Path.write_text, data=json.dumps(content) + "\n"))

    with claim(targets, inputs, is_own=partial(has_mark, b'"job": {')) as claimed:
        return _measure(args, job, save)


def _measure(args: argparse.Namespace, job: Job, save: Callable[[dict[str, Any]], None]) -> int:
    from ocrzoo.bench.runner import measure, measure_against

    if not args.against:
        content = measure(job, Environment.parse("bench", args.own), args.repeats, args.seconds)
        save(content)
        if args.json or args.format == "json":
            print_json(content, indent=1)
        else:
            print("\n".join(measurement_lines(content)))
        if job.trace and os.path.exists(job.trace):
            print_message(f"Open {os.path.relpath(job.trace)} in Perfetto")
        return 0
    try:
        environments = (
            Environment.parse("the old environment", args.against),
            Environment.parse("the new environment", args.own),
        )
        content = measure_against(
            job, *environments, args.seconds, args.threshold / 100, args.max_seconds
        )
    except CannotRun as error:
        print_message(f"error: {error}")
        return CANNOT_TELL
    save(content)
    show(content, content["comparison"], args)
    verdict = content["comparison"]["verdict"]
    worst = max(result["change"] for result in content["comparison"]["results"])
    if verdict == "inconclusive" and (args.skip_inconclusive or worst >= args.threshold / 100):
        return CANNOT_TELL
    return int(verdict == "slower")


def _job(args: argparse.Namespace) -> Job:
    """Workers run in another folder, so every path is made absolute."""
    from ocrzoo.bench.commands import command_words  # it loads NumPy, after the threads are set

    settings = {**(read_recipe(args.config) if args.config else {}), **pairs(args.set)}
    settings |= {"data": args.data} if args.data else {}
    for key in settings.keys() & _PATHS:
        many = isinstance(settings[key], list)
        settings[key] = list(map(_absolute, settings[key])) if many else _absolute(settings[key])
    model = args.model or settings.get("model")
    settings.pop("model", None)
    backend = settings.pop("backend", None)
    backend = args.backend or backend
    if model and (os.path.isfile(model) or os.path.isfile(f"{model}/model.json") or "/" in model):
        model = _absolute(model)
    if (args.trace or args.inference) and args.kind != "ops":
        raise SettingsError("--trace and --inference apply only to bench ops")
    trace = args.trace
    if args.kind == "ops" and model and args.out and not trace:
        trace = f"{args.out.removesuffix('.json')}.trace.json"
    lists = args.part, args.batch_size, args.workers, args.device_count, _HYBRIDIZE[args.hybridize]
    imports = tuple(_absolute(name) if is_file_name(name) else name for name in args.imports)
    rest = args.inference, settings, trace and _absolute(trace), imports, backend
    command = command_words(args.run or ""), args.cold
    return Job(args.kind, model, *lists, args.gpus, args.devices, args.shape, *rest, *command)


def _absolute(path: Any) -> str:
    return os.path.abspath(os.path.expanduser(str(path)))
