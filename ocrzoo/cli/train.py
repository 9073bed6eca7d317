"""ocrzoo train"""

import os
import shlex
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ocrzoo.cli.common import ImportFlags, pairs, set_threads
from ocrzoo.cli.output import (
    print_json,
    print_lines,
    print_message,
    print_metrics,
    print_row,
    with_flags,
)
from ocrzoo.options import option
from ocrzoo.registry import ARCHITECTURES, FAMILIES
from ocrzoo.settings import Settings
from ocrzoo.training.distributed.cluster import serve, serves
from ocrzoo.training.request import make_request, merge_values
from ocrzoo.training.signals import Interrupted
from ocrzoo.user_models import import_models


@dataclass(frozen=True)
class Flags(ImportFlags):
    usage = f"%(prog)s --model {{{','.join(ARCHITECTURES)}}} [options]"
    epilog = "further keys for --set and for recipes:"

    config: str | None = option("a YAML recipe; flags override it", metavar="FILE")
    set: tuple[str, ...] = option(
        "any setting by its key, including those listed at the end",
        (),
        metavar="KEY=VALUE",
        repeatable=True,
    )

    @classmethod
    def sections(cls) -> Mapping[str, type]:
        own = {f"for models of {name}": one.settings.get() for name, one in FAMILIES.items()}
        return {"for all models": Settings, **own}


def request_of(args: Flags) -> Settings:
    values = {**args.given, **pairs(args.set)}
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # reading a checkpoint loads NumPy
    if args.imports:  # they load MXNet, which fixes its number of threads
        set_threads(merge_values(values, args.config).get("threads"))
        import_models(args.imports)
    return make_request(values, args.config)


def run(args: Flags) -> int:
    if serves():  # it needs none of the settings, and its host may have none of the files
        set_threads(None)
        serve()
        return 0
    started, request = time.perf_counter(), request_of(args)
    set_threads(request.threads)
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
        f"  {with_flags(report['verdict'])}",
    ]
    print_lines(lines)
    if report["metrics"]:  # a stopped run may have left the earlier model in place
        print_metrics(ARCHITECTURES[report["model"]].family, report["metrics"], details=False)
        if suspects := report.get("suspect_labels"):
            row = "    {path}  is labelled {label!r}, and was read as {reading!r}"
            title = "  Check these labels, which were the hardest to learn; suspects.html has more:"
            print_lines([title, *map(row.format_map, suspects[:5])])
        print_row(f"Model, report and pictures: {report['out'] if out.startswith('..') else out}")
