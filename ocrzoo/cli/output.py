"""Printing: users' text with its control characters escaped, and messages with their flags."""

import functools
import importlib
import json
import os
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
    first, *parts = message.split("`")
    while len(parts) > 1:
        flag = _as_flag(parts[0])
        first += flag + parts.pop(1) if flag else f"`{parts[0]}"
        del parts[0]
    return "`".join([first, *parts])


def _as_flag(mention: str) -> str | None:
    """None for what is no setting, such as a piece of a user's label."""
    key, _, value = mention.partition("=")
    if not key.isidentifier() or key not in _declared():
        return None
    field, value = _declared()[key], value.strip("\"'")
    if not (flag := flag_of(field)):
        return f"--set {key}={value.lower()}" if value else f"--set {key}"
    return f"{flag} {value}" if value and not isinstance(field.default, bool) else flag


@functools.cache
def _declared() -> dict[str, Field]:
    kinds = [importlib.import_module(f"ocrzoo.cli.{name}").Flags for name in _COMMANDS]
    for family in FAMILIES.values():
        kinds += [*family.flags.values(), family.settings.get()]
    fields = (field for kind in kinds for field in options_of(kind).values())
    return {field.name: field for field in fields if "positional" not in field.metadata}
