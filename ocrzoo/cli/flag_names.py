"""Naming flags in the library's messages, which name arguments in backticks."""

import functools
import importlib

from ocrzoo.options import Field, flag_of, options_of
from ocrzoo.registry.architectures import FAMILIES

_COMMANDS = ("evaluate", "export", "read", "recommend")  # with flags that the library mentions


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
