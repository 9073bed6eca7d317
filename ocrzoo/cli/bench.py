"""ocrzoo bench"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.bench.environments import CannotRun, Environment
from ocrzoo.bench.formatting import measurement_lines
from ocrzoo.bench.job import PARTS, TRACE_MARK, Job
from ocrzoo.cli.common import ImportFlags, pairs, set_threads
from ocrzoo.cli.compare import VerdictFlags, show
from ocrzoo.cli.output import print_json, print_message, with_flags
from ocrzoo.errors import SettingsError
from ocrzoo.io.results import claim
from ocrzoo.options import option
from ocrzoo.settings import BACKENDS
from ocrzoo.training.request import read_recipe
from ocrzoo.user_models import is_file_name

CANNOT_TELL = 125  # makes `git bisect run` skip a commit
_HYBRIDIZE = {"yes": (True,), "no": (False,), "both": (True, False)}
_PATHS = ("data", "val", "font", "text", "texture")
_PARTS = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in PARTS.items() if names[1:])
_MODELS = "an architecture, a pretrained name, a folder, X-symbol.json or gluoncv:NAME"


@dataclass(frozen=True)
class Flags(VerdictFlags, ImportFlags):
    epilog = "Write a list as 1,8,64. With --against, two environments take turns in one run."

    kind: str = option(
        "measure data loading, training, inference, the operators or a whole command",
        positional=True,
        required=True,
        choices=PARTS,
    )
    model: str | None = option(_MODELS, metavar="NAME")
    out: str | None = option(
        "write the result to this JSON file, for ocrzoo compare", metavar="FILE"
    )
    repeats: int = option("runs to average", 5, least=1)
    seconds: float = option("time for each result in a run", 1.0, above=0)
    threads: int | None = option("CPU threads; by default one a core", least=1)

    part: tuple[str, ...] = option(f"measure only these parts ({_PARTS})", ())
    batch_size: tuple[int, ...] = option("the batch sizes to try", (), least=1)
    workers: tuple[int, ...] = option("the numbers of data-loading workers to try", (), least=0)
    gpus: tuple[int, ...] = option("ids of the GPUs to use", (), least=0)
    devices: tuple[str, ...] = option("the exact devices to use, as in cpu:0,cpu:1", ())
    device_count: tuple[int, ...] = option("the numbers of those devices to try", (), least=1)
    shape: tuple[int, ...] = option("the shape of one input", (), least=1, metavar="C,H,W")
    backend: str | None = option("whose kernels run the network, as for train", choices=BACKENDS)
    hybridize: str = option("compile the graph", "yes", choices=_HYBRIDIZE)
    no_hybridize: bool = option("run eagerly", False)
    inference: bool = option("with ops: profile inference, not training", False)
    trace: str | None = option(
        "with ops: the trace for Perfetto (default: beside --out)", metavar="FILE"
    )
    data: str | None = option("the training data, as for ocrzoo train", metavar="PATH")
    config: str | None = option("a recipe, as for ocrzoo train", metavar="FILE")
    set: tuple[str, ...] = option("any setting of train", (), metavar="KEY=VALUE", repeatable=True)
    run: str = option('with command: what to time, as in "read scan.pdf"', "", metavar="COMMAND")
    cold: bool = option("with command: start without compiled kernels", False)

    against: tuple[str, ...] = option(
        "the old environment", (), metavar="PYTHON|NAME=VALUE", repeatable=True
    )
    own: tuple[str, ...] = option(
        "the new one, by default this",
        (),
        flag="with",
        metavar="PYTHON|NAME=VALUE",
        repeatable=True,
    )
    max_seconds: float = option("the time limit of a comparison", 120, above=0)
    skip_inconclusive: bool = option("exit 125 if the result is inconclusive", False)


def run(args: Flags) -> int:
    set_threads(args.threads)
    if not all(map(is_file_name, args.imports)):  # workers must find modules in this folder too
        os.environ["PYTHONPATH"] = os.pathsep.join([os.getenv("PYTHONPATH", ""), os.getcwd()])
    job = _job(args)
    job.cases(1)  # refuses what makes no sense before any process starts
    inputs = list(filter(None, [args.config, args.data, job.model, *job.imports]))
    with claim([Path(job.trace)] if job.trace else [], inputs, mark=TRACE_MARK, flag="--trace"):
        pass  # a worker writes the trace, and claims it then
    targets = [Path(args.out)] if args.out else []

    def save(content: dict[str, Any]) -> None:
        for path in targets:
            claimed.write(path, partial(Path.write_text, data=json.dumps(content) + "\n"))

    with claim(targets, inputs, mark=rb'"job": \{') as claimed:
        return _measure(args, job, save)


def _measure(args: Flags, job: Job, save: Callable[[dict[str, Any]], None]) -> int:
    from ocrzoo.bench.runner import measure, measure_against

    if not args.against:
        content = measure(job, Environment.parse("bench", args.own), args.repeats, args.seconds)
        save(content)
        if args.json or args.format == "json":
            print_json(content, indent=1)
        else:
            print("\n".join(map(with_flags, measurement_lines(content))))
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


def _job(args: Flags) -> Job:
    """Workers run in another folder, so every path is made absolute."""
    from ocrzoo.bench.runner import command_words  # it loads NumPy, after the threads are set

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
    hybridize = _HYBRIDIZE["no" if args.no_hybridize else args.hybridize]
    lists = args.part, args.batch_size, args.workers, args.device_count, hybridize
    imports = tuple(_absolute(name) if is_file_name(name) else name for name in args.imports)
    rest = args.inference, settings, trace and _absolute(trace), imports, backend
    command = command_words(args.run), args.cold
    return Job(args.kind, model, *lists, args.gpus, args.devices, args.shape, *rest, *command)


def _absolute(path: Any) -> str:
    return os.path.abspath(os.path.expanduser(str(path)))
