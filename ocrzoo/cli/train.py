"""ocrzoo train"""

import argparse
import dataclasses
import os
import re
import shlex
import sys
import time
from typing import Any

from ocrzoo.cli.common import add_import_argument, pairs, set_threads
from ocrzoo.cli.output import print_json, print_lines, print_message, print_metrics, print_row
from ocrzoo.registry.architectures import ARCHITECTURES, FAMILIES
from ocrzoo.training.distributed.cluster import serve, serves
from ocrzoo.training.settings.options import flag_name, make_request, merge_values
from ocrzoo.training.settings.request import Request
from ocrzoo.training.signals import Interrupted
from ocrzoo.user_models import import_models

_OWN = ("json", "config", "set", "imports")
_METAVARS = {"int": "N", "float": "X", "tuple": "LIST", "dict": "KEY=VALUE"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"%(prog)s --model {{{','.join(ARCHITECTURES)}}} [options]"
    parser.add_argument("--config", metavar="FILE", help="a YAML recipe; flags override it")
    text = "any setting by its key, including those listed at the end; repeatable"
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help=text)
    add_import_argument(parser)
    kinds = {f"for models of {name}": family.request.get() for name, family in FAMILIES.items()}
    seen, keys = set(), ["further keys for --set and for recipes:"]
    for title, kind in {"for all models": Request, **kinds}.items():
        group = parser.add_argument_group(title)
        for field in [field for field in dataclasses.fields(kind) if field.name not in seen]:
            seen.add(field.name)
            if flag_name(field).startswith("--"):
                group.add_argument(flag_name(field), dest=field.name, **_flag(field))
            else:
                keys.append(f"  {field.name:22}{_flag(field)['help']}")
    parser.epilog, parser.formatter_class = "\n".join(keys), argparse.RawDescriptionHelpFormatter


def request_of(args: argparse.Namespace) -> Request:
    values = {key: value for key, value in vars(args).items() if key not in _OWN}
    values |= pairs(args.set)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # reading a checkpoint loads NumPy
    if args.imports:  # they load MXNet, which fixes its number of threads
        set_threads(merge_values(values, args.config).get("threads"))
        import_models(args.imports)
    return make_request(values, args.config)


def run(args: argparse.Namespace) -> int:
    if serves():  # it needs none of the settings, and its host may have none of the files
        set_threads(None)
        serve()
        return 0
    started, request = time.perf_counter(), request_of(args)
    if request.adapt_threads is None:
        request = dataclasses.replace(request, adapt_threads=request.threads is None)
    request = dataclasses.replace(request, threads=set_threads(request.threads))
    from ocrzoo.training.run import run as train

    try:
        report, status = train(request, bar=sys.stderr.isatty(), started=started), 0
    except Interrupted as stop:
        words = ["--resume", stop.report["out"], *(f"--import={name}" for name in args.imports)]
        print_message(f"Stopped and saved. Continue with: ocrzoo train {shlex.join(words)}")
        report, status = stop.report, 128 + stop.signal_number
    if "metrics" not in report:  # a worker other than the first
        return status
    print_json(report, indent=1) if args.json else _print_summary(report)
    return status


def _flag(field: dataclasses.Field[Any]) -> dict[str, Any]:
    """Values stay text here: flags and recipes are converted and checked in one place."""
    rules, default = field.metadata, field.default
    if isinstance(default, bool):
        return {"action": "store_const", "const": not default, "help": rules["help"]}
    shown = "" if default in (None, ()) or field.name == "model" else f" (default: {default})"
    kind = _METAVARS.get(re.split(r"\W", str(field.type))[0], "TEXT")
    flag = {"help": rules["help"] + shown, "metavar": "PATH" if rules.get("path") else kind}
    if "choices" in rules:
        flag["metavar"] = "{" + ",".join(map(str, rules["choices"])) + "}"
    if (rules.get("path") and default == ()) or kind == "KEY=VALUE":
        flag["action"] = "append"
    return flag


def _wait_in_words(seconds: dict[str, float]) -> str:
    total = sum(seconds.values())
    notable = {part.replace("_", " "): own for part, own in seconds.items() if own >= total / 20}
    return f"{total:.1f} s: " + ", ".join(f"{part} {own:.1f}" for part, own in notable.items())


def _print_summary(report: dict[str, Any]) -> None:
    wait, unit = report["input_wait"], report["unit"]
    out = os.path.relpath(report["out"])
    each = f" of each of {report['ranks']} workers" if report["ranks"] > 1 else ""
    kernels = " with PyTorch" if report["backend"] == "torch" else ""
    lines = [
        f"Trained {report['model']} on {', '.join(report['devices'])}{each}{kernels}: "
        f"{report['steps']:,} steps, "
        f"{report['samples']:,} {unit}, {report['seconds']:.1f} s",
        f"  speed       {report['samples_per_second']:,.0f} {unit}/s: "
        f"{wait:.0%} waiting for input, {1 - wait:.0%} compute",
        f"  in all      {_wait_in_words(report['wait_seconds'])}",
        f"  {report['verdict']}",
    ]
    print_lines(lines)
    if report["metrics"]:  # a stopped run may have left the earlier model in place
        print_metrics(ARCHITECTURES[report["model"]].family, report["metrics"], details=False)
        print_row(f"Model, report and pictures: {report['out'] if out.startswith('..') else out}")
