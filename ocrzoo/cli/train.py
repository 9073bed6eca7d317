"""ocrzoo train"""

from __future__ import annotations

import argparse
import dataclasses
import os
import pkgutil
import shlex
import sys
from typing import Any

from ocrzoo.api import FAMILIES, resolve_settings, train_with
from ocrzoo.cli.common import pairs, print_json, set_threads
from ocrzoo.cli.output import print_lines, print_message
from ocrzoo.cli.summary import metric_lines
from ocrzoo.models.registry import ARCHITECTURES
from ocrzoo.training.cluster import serve, serves
from ocrzoo.training.options import spelled
from ocrzoo.training.settings import Settings
from ocrzoo.training.signals import Interrupted

_OWN = ("json", "config", "set")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"%(prog)s --model {{{','.join(ARCHITECTURES)}}} [options]"
    parser.add_argument("--config", metavar="FILE", help="a YAML recipe; flags override it")
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help="any setting by its key"
    )
    kinds = {f"{name} models": pkgutil.resolve_name(f.settings) for name, f in FAMILIES.items()}
    seen, keys = set(), []
    for title, kind in {"all models": Settings, **kinds}.items():
        group = parser.add_argument_group(title)
        for field in dataclasses.fields(kind):
            if field.name not in seen:
                seen.add(field.name)
                if spelled(field).startswith("--"):
                    group.add_argument(spelled(field), dest=field.name, **_flag(field))
                else:
                    keys.append(f"{field.name} ({field.metadata['help']})")
    parser.epilog = f"Further keys for --set and recipes: {'; '.join(keys)}."


def settings_of(args: argparse.Namespace) -> Settings:
    values = {key: value for key, value in vars(args).items() if key not in _OWN}
    values |= pairs(args.set)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # resolving may load NumPy
    return resolve_settings(values, args.config)


def run(args: argparse.Namespace) -> int:
    if serves():  # it needs none of the settings, and its host may have none of the files
        set_threads(None)
        serve()
        return 0
    settings = settings_of(args)
    settings = dataclasses.replace(settings, threads=set_threads(settings.threads))
    try:
        report, status = train_with(settings, progress=sys.stderr.isatty()), 0
    except Interrupted as stop:
        folder = shlex.quote(stop.report["out"])
        print_message(f"Stopped and saved. Continue with: ocrzoo train --resume {folder}")
        report, status = stop.report, 128 + stop.signal_number
    if "metrics" not in report:  # a worker other than the first
        return status
    if args.json:
        print_json(report, indent=1)
    else:
        print_lines(_summary(report))
    return status


def _flag(field: dataclasses.Field[Any]) -> dict[str, Any]:
    """Values stay text here: flags and recipes are converted and checked in one place."""
    rules, default = field.metadata, field.default
    if isinstance(default, bool):
        return {"action": "store_const", "const": not default, "help": rules["help"]}
    shown = "" if default in (None, ()) or field.name == "model" else f" (default: {default})"
    flag = {"help": rules["help"] + shown, "metavar": "PATH" if rules.get("path") else "X"}
    if "choices" in rules:
        flag["metavar"] = "{" + ",".join(map(str, rules["choices"])) + "}"
    if rules.get("path") and default == ():
        flag["action"] = "append"
    return flag


def _summary(report: dict[str, Any]) -> list[str]:
    wait, unit = report["input_wait"], report["unit"]
    out = os.path.relpath(report["out"])
    each = f" of each of {report['ranks']} workers" if report["ranks"] > 1 else ""
    lines = [
        f"Trained {report['model']} on {', '.join(report['devices'])}{each}: "
        f"{report['steps']:,} steps, "
        f"{report['samples']:,} {unit}, {report['seconds']:.1f} s",
        f"  speed       {report['samples_per_second']:,.0f} {unit}/s: "
        f"{wait:.0%} waiting for input, {1 - wait:.0%} compute",
        f"  {report['verdict']}",
    ]
    if not report["metrics"]:  # a stopped run has left the earlier model in place
        return lines
    place = report["out"] if out.startswith("..") else out
    scores = metric_lines(report["metrics"], details=False)
    return [*lines, *scores, f"Model, report and pictures: {place}"]
