"""Printing: users' text with its control characters escaped, and messages with their flags."""

import functools
import importlib
import json
import os
import re
import sys
from typing import Any

from ocrzoo.io.controls import escaped
from ocrzoo.options import Field, flag_of, options_of
from ocrzoo.registry import FAMILIES, Family

_LINE_IN_A_LIST = "\n  "  # how a message goes on, when it lists several faults

_COMMANDS = ("evaluate", "export", "read", "recommend")  # with flags that the library mentions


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
    print_lines(family.summary.get()(metrics, details))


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


def with_flags(message: str) -> str:
    """`batch_size` becomes --batch-size, and `solver="als"` becomes --solver als."""
    if "`" not in message:  # then the commands need not be imported
        return message
    return re.sub(rf"`({'|'.join(_declared())})(?:=([^`]*))?`", _as_flag, message)


def _as_flag(mention: re.Match[str]) -> str:
    field, value = _declared()[mention[1]], (mention[2] or "").strip("\"'")
    if not (flag := flag_of(field)):
        return f"--set {field.name}={value.lower()}" if value else f"--set {field.name}"
    return f"{flag} {value}" if value and not isinstance(field.default, bool) else flag


@functools.cache
def _declared() -> dict[str, Field]:
    kinds = [importlib.import_module(f"ocrzoo.cli.{name}").Flags for name in _COMMANDS]
    for family in FAMILIES.values():
        kinds += [*family.flags.values(), family.settings.get()]
    fields = (field for kind in kinds for field in options_of(kind).values())
    return {field.name: field for field in fields if "positional" not in field.metadata}
