"""ocrzoo compare"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrzoo.bench.formatting import comparison_lines
from ocrzoo.cli.output import print_json
from ocrzoo.cli.parsing import CommandFlags
from ocrzoo.errors import SettingsError
from ocrzoo.options import option


@dataclass(frozen=True)
class VerdictFlags(CommandFlags):
    threshold: float = option(
        "the smallest change of time that counts as slower or faster", 3, above=0, metavar="PERCENT"
    )
    format: str = option("how to print", "table", choices=("table", "markdown", "json"))
    markdown: bool = option("print Markdown", False)


@dataclass(frozen=True)
class Flags(VerdictFlags):
    old: str = option(
        "a file that bench --out wrote", positional=True, required=True, metavar="OLD.json"
    )
    new: str | None = option(
        "a second one, unless the first used --against", positional=True, metavar="NEW.json"
    )
    drift: float | None = option(
        "the standard deviation of the machine's speed between two runs (default: 0.75)",
        least=0,
        metavar="PERCENT",
    )


def run(args: Flags) -> int:
    from ocrzoo.bench.comparison import compare
    from ocrzoo.bench.results import read_results

    first, threshold = read_results(Path(args.old)), args.threshold / 100
    if args.new:
        drift: dict[str, Any] = {} if args.drift is None else {"drift": args.drift / 100}
        comparison = compare(first, read_results(Path(args.new)), threshold, **drift)
    elif "against" in first:
        comparison = compare(first["against"], first, threshold, paired=True)
    else:
        raise SettingsError(f"{args.old} holds only one measurement: give a second file")
    show(comparison, comparison, args)
    return int(comparison["verdict"] == "slower")


def show(content: dict[str, Any], comparison: dict[str, Any], args: VerdictFlags) -> None:
    if args.json or args.format == "json":
        print_json(content, indent=1)
    else:
        print("\n".join(comparison_lines(comparison, args.markdown or args.format == "markdown")))
