"""ocrzoo compare"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ocrzoo.bench.formatting import comparison_lines
from ocrzoo.cli.output import print_json
from ocrzoo.errors import SettingsError
from ocrzoo.registry.flags import number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD.json", help="a file that bench --out wrote")
    add("new", metavar="NEW.json", nargs="?", help="a second one, unless the first used --against")
    add_verdict_arguments(parser)
    text = "the standard deviation of the machine's speed between two runs (default: 0.75)"
    add("--drift", type=number(zero=True), metavar="PERCENT", help=text)


def add_verdict_arguments(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    add, formats = parser.add_argument, ("table", "markdown", "json")
    text = "the smallest change of time that counts as slower or faster (default: 3)"
    add("--threshold", type=number(), default=3.0, metavar="PERCENT", help=text)
    add("--format", choices=formats, default="table", help="how to print (default: table)")
    add("--markdown", dest="format", action="store_const", const="markdown", help="print Markdown")


def run(args: argparse.Namespace) -> int:
    from ocrzoo.bench.comparison import compare
    from ocrzoo.bench.results import read_results

    first, threshold = read_results(Path(args.old)), args.threshold / 100
    if args.new:
        drift = {} if args.drift is None else {"drift": args.drift / 100}
        comparison = compare(first, read_results(Path(args.new)), threshold, **drift)
    elif "against" in first:
        comparison = compare(first["against"], first, threshold, paired=True)
    else:
        raise SettingsError(f"{args.old} holds only one measurement: give a second file")
    show(comparison, comparison, args)
    return int(comparison["verdict"] == "slower")


def show(content: dict[str, Any], comparison: dict[str, Any], args: argparse.Namespace) -> None:
    if args.json or args.format == "json":
        print_json(content, indent=1)
    else:
        print("\n".join(comparison_lines(comparison, args.format == "markdown")))
