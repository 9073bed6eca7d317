"""ocrzoo bench"""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ocrzoo.bench.job import PARTS, Job
from ocrzoo.bench.sides import Side, SideError
from ocrzoo.cli import common
from ocrzoo.cli.compare import add_verdict_arguments, show
from ocrzoo.cli.output import print_message
from ocrzoo.cli.tables import measurement_lines
from ocrzoo.errors import SettingsError
from ocrzoo.store.atomic import write_file
from ocrzoo.training.options import read_recipe

CANNOT_TELL = 125  # makes `git bisect run` skip a commit
_HYBRIDIZE = {"yes": (True,), "no": (False,), "both": (True, False)}
_PATHS = ("data", "val", "font", "text")
_MODELS = "an architecture, a model, an export, X-symbol.json or gluoncv:NAME"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, positive = parser.add_argument, common.at_least(1)
    add("kind", choices=PARTS, help="the data source, training, inference or the operators")
    add("--model", metavar="NAME", help=_MODELS)
    add("--out", metavar="FILE", help="write the result here, as JSON")
    add("--repeats", type=positive, default=5, metavar="N", help="fresh processes (default: 5)")
    add("--seconds", type=common.number(), default=1.0, help="for each result in each (default: 1)")
    add("--threads", type=positive, metavar="N", help="threads for arithmetic")

    add = parser.add_argument_group("what to measure; lists are written as 1,8,64").add_argument
    parts = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in list(PARTS.items())[1:])
    add("--part", type=_list(str), default=(), metavar="LIST", help=f"only these ({parts})")
    add("--batch-size", type=_list(positive), default=(), metavar="LIST")
    add("--workers", type=_list(common.at_least(0)), default=(), metavar="LIST")
    add("--gpus", type=_list(common.at_least(0)), default=(), metavar="LIST", help="GPU ids")
    add("--devices", type=_list(str), default=(), metavar="LIST", help="exact contexts")
    add("--device-count", type=_list(positive), default=(), metavar="LIST", help="default: all")
    add("--hybridize", choices=_HYBRIDIZE, default="yes")
    add("--no-hybridize", dest="hybridize", action="store_const", const="no", help="the same")
    add("--shape", type=_list(positive), default=(), metavar="C,H,W", help="of one input")
    add("--inference", action="store_true", help="ops: profile inference, not training")
    add("--trace", metavar="FILE", help="ops: for Perfetto (default: beside --out)")
    add("--data", metavar="PATH", help="as for train")
    add("--config", metavar="FILE", help="a recipe for train")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="a setting of train")

    group = parser.add_argument_group("two environments in turns")
    side: dict[str, Any] = {"metavar": "PYTHON|NAME=VALUE", "action": "append", "default": []}
    group.add_argument("--against", help="the old side; repeatable", **side)
    group.add_argument("--with", dest="own", help="the new side (default: this one)", **side)
    group.add_argument(
        "--max-seconds", type=common.number(), default=120.0, metavar="S", help="default: 120"
    )
    group.add_argument(
        "--skip-inconclusive", action="store_true", help="always exit 125 if time runs out"
    )
    add_verdict_arguments(group)


def run(args: argparse.Namespace) -> int:
    common.set_threads(args.threads)
    from ocrzoo.bench.runner import measure, measure_against

    job = _job(args)
    job.cases(1)  # refuses what makes no sense before any process starts
    if not args.against:
        content = measure(job, Side.parse("bench", args.own), args.repeats, args.seconds)
        _save(content, args.out)
        if args.json or args.format == "json":
            common.print_json(content, indent=1)
        else:
            print("\n".join(measurement_lines(content)))
        if job.trace and os.path.exists(job.trace):
            print_message(f"Open {os.path.relpath(job.trace)} in Perfetto")
        return 0
    try:
        sides = Side.parse("the old side", args.against), Side.parse("the new side", args.own)
        content = measure_against(job, *sides, args.seconds, args.threshold / 100, args.max_seconds)
    except SideError as error:
        print_message(f"error: {error}")
        return CANNOT_TELL
    _save(content, args.out)
    show(content, content["comparison"], args)
    verdict = content["comparison"]["verdict"]
    worst = max(result["change"] for result in content["comparison"]["results"])
    if verdict == "inconclusive" and (args.skip_inconclusive or worst >= args.threshold / 100):
        return CANNOT_TELL
    return int(verdict == "slower")


def _job(args: argparse.Namespace) -> Job:
    """Workers run in another folder, so every path is made absolute."""
    from ocrzoo.store.ownership import refuse_foreign_file

    settings = {**(read_recipe(args.config) if args.config else {}), **common.pairs(args.set)}
    settings |= {"data": args.data} if args.data else {}
    for key in settings.keys() & _PATHS:
        many = isinstance(settings[key], list)
        settings[key] = list(map(_absolute, settings[key])) if many else _absolute(settings[key])
    model = args.model or settings.get("model")
    settings.pop("model", None)
    if model and (os.path.isfile(model) or os.path.isfile(f"{model}/model.json") or "/" in model):
        model = _absolute(model)
    if (args.trace or args.inference) and args.kind != "ops":
        raise SettingsError("--trace and --inference go with bench ops")
    trace = args.trace
    if args.kind == "ops" and model and args.out and not trace:
        trace = f"{args.out.removesuffix('.json')}.trace.json"
    if args.out:
        refuse_foreign_file(Path(args.out), "--out", b'"job": {')
    if trace:
        refuse_foreign_file(Path(trace), "--trace", b'{"traceEvents": [')
    return Job(
        args.kind,
        model,
        args.part,
        args.batch_size,
        args.workers,
        args.device_count,
        _HYBRIDIZE[args.hybridize],
        args.gpus,
        args.devices,
        args.shape,
        args.inference,
        settings,
        trace and _absolute(trace),
    )


def _absolute(path: Any) -> str:
    return os.path.abspath(os.path.expanduser(str(path)))


def _save(content: dict[str, Any], out: str | None) -> None:
    if out:
        path, text = Path(out), json.dumps(content) + "\n"
        write_file(path, lambda draft: draft.write_text(text))


def _list(kind: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(kind(word.strip()) for word in text.split(","))
