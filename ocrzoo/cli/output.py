"""Printing users' text, which may hold tabs, line breaks and a terminal's escapes."""

import json
import os
import sys
from typing import Any

from ocrzoo.cli.flag_names import with_flags
from ocrzoo.io.controls import escaped
from ocrzoo.registry.family import Family

_LINE_IN_A_LIST = "\n  "  # how a message goes on, when it lists several faults


def print_row(*cells: object) -> None:
    """One line of standard output, with a tab between its cells and nowhere else."""
    print("\t".join(map(escaped, cells)))


def print_lines(lines: list[str]) -> None:
    for line in lines:
        print_row(line)


def print_json(content: Any, indent: int | None = None) -> None:
    print(json.dumps(content, indent=indent))


def print_metrics(family: Family, metrics: dict[str, Any], details: bool) -> None:
    print_row(f"Scored on {metrics['samples']:,} {with_flags(metrics['data'])}:")
    print_lines(family.summary(metrics, details))


def print_message(message: str) -> None:
    """Write to standard error, above any progress bar. If nobody reads it, the work goes on."""
    from tqdm import tqdm

    text = _LINE_IN_A_LIST.join(map(escaped, with_flags(message).split(_LINE_IN_A_LIST)))
    try:
        tqdm.write(text, file=sys.stderr)
        sys.stderr.flush()
    except OSError:
        discard(sys.stderr.fileno())


def discard(descriptor: int) -> None:
    """Let all further writes to a closed pipe succeed, also those of Python's own exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
