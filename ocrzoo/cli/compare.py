"""ocrzoo compare"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ocrzoo.cli.common import number, print_json
from ocrzoo.cli.tables import comparison_lines
from ocrzoo.errors import SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD.json", help="a result of bench")
    parser.add_argument(
        "new", metavar="NEW.json", nargs="?", help="another; none for a result of bench --against"
    )
    add_verdict_arguments(parser)
    parser.add_argument(
        "--drift",
        type=number(zero=True),
        metavar="PERCENT",
        help="the least deviation of the machine between two runs (default: 0.75)",
    )


def add_verdict_arguments(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    parser.add_argument(
        "--threshold",
        type=number(),
        default=3.0,
        metavar="PERCENT",
        help="the least change that matters (default: 3)",
    )
    parser.add_argument("--format", choices=("table", "markdown", "json"), default="table")
    parser.add_argument(
        "--markdown", dest="format", action="store_const", const="markdown", help="the same"
    )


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
        raise SettingsError(f"{args.old} holds one side only: give a second file")
    show(comparison, comparison, args)
    return int(comparison["verdict"] == "slower")


def show(content: dict[str, Any], comparison: dict[str, Any], args: argparse.Namespace) -> None:
    if args.json or args.format == "json":
        print_json(content, indent=1)
    else:
        print("\n".join(comparison_lines(comparison, args.format == "markdown")))
