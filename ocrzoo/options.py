"""Declaring a setting once, as a field of a dataclass, and checking the values that it is given.

Its flag, its key in a recipe, its argument in Python and its help all come from that field.
"""

import ast
import dataclasses
import json
import math
import operator
import os
import reprlib
import typing
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar

from ocrzoo.errors import SettingsError, suggest

Options = TypeVar("Options")
Field = dataclasses.Field[Any]

_BOUNDS = {
    "least": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "most": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def option(help: str, default: Any = None, **rules: Any) -> Any:
    """A field with its help text. A field of type bool is a switch, and a tuple takes a list.

    The rules are:
        least, above, most, below: Bounds on a number.
        choices: The allowed values.
        path: The value names a file or a folder, and is made absolute.
        or_paths, or_function: From Python, it may also be a list of paths, or a function.
        repeatable: The values of a list come with a flag each, and not with commas between them.
        several: They follow one flag, as separate words.
        flag: The flag, if it is not the field's name. With None, only `--set` reaches the field.
        metavar: What the help calls the value.
        positional: It has no flag, and is known by its place among a command's words.
        required: A command cannot do without it.
        may_change: A resumed run may have another value.
    """
    return dataclasses.field(default=default, metadata={"help": help, **rules})


def options_of(kind: Any) -> dict[str, Field]:
    """The fields of a dataclass that were declared with `option`."""
    return {field.name: field for field in dataclasses.fields(kind) if field.metadata}


def key_of(name: str) -> str:
    """The key of a flag or a recipe's line: `--Batch-Size` gives `batch_size`."""
    return name.strip().lower().lstrip("-").replace("-", "_")


def flag_of(field: Field) -> str | None:
    flag = field.metadata.get("flag", "no-" * (field.default is True) + field.name)
    return None if flag is None or "positional" in field.metadata else f"--{flag.replace('_', '-')}"


def mention(field: Field) -> str:
    """How a message names a setting. The commands print what is in backticks as its flag."""
    if flag_of(field) is None:
        return field.name
    is_switch = isinstance(field.default, bool)
    return f"`{field.name}={not field.default}`" if is_switch else f"`{field.name}`"


def checked(kind: type[Options], values: Mapping[str, Any]) -> Options:
    """An instance of a dataclass, from text or Python values. None keeps a default."""
    fields, hints = options_of(kind), typing.get_type_hints(kind)
    for key in values.keys() - fields.keys():
        raise SettingsError(f"{values['model']} has no setting {key!r}; {suggest(key, fields)}")
    given = {key: value for key, value in values.items() if value is not None}
    return kind(**{key: _convert(fields[key], hints[key], given[key]) for key in given})


def _convert(field: Field, hint: Any, value: Any) -> Any:
    if isinstance(hint, UnionType):
        (hint,) = set(typing.get_args(hint)) - {NoneType}
    if typing.get_origin(hint) is dict:
        return _convert_mapping(mention(field), value)
    if callable(value) and field.metadata.get("or_function"):
        return value
    if typing.get_origin(hint) is not tuple:
        return _convert_one(field, hint, value)
    if isinstance(value, str) and not field.metadata.get("repeatable"):
        value = [part.strip() for part in value.split(",")] if value else []
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(_convert_one(field, typing.get_args(hint)[0], item) for item in items)


def _convert_mapping(name: str, value: Any) -> dict[str, Any]:
    """From a mapping, or from words like `dropout=0.3`. It must be fit to be stored as JSON."""
    try:
        if not isinstance(value, Mapping):
            pairs = (word.split("=", 1) for word in ([value] if isinstance(value, str) else value))
            value = {key.strip(): _literal(text.strip()) for key, text in pairs}
        return dict(json.loads(json.dumps(dict(value), allow_nan=False, default=_plain)))
    except (TypeError, ValueError, AttributeError):
        raise SettingsError(
            f"{name} takes names with numbers, text, truth values or lists of them, "
            f"as in dropout=0.3; not {reprlib.repr(value)}"
        ) from None


def _plain(number_or_array: Any) -> Any:
    return number_or_array.tolist()


def _literal(text: str) -> Any:
    """The value that Python would read, and otherwise the text itself."""
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text


def _convert_one(field: Field, kind: Any, value: Any) -> Any:
    rules, name = field.metadata, mention(field)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if rules.get("path") and isinstance(value, str):
        if not value or "\0" in value:
            raise SettingsError(f"{name} is empty" if not value else f"{name} is not a path")
        return os.path.abspath(os.path.expanduser(value))
    if kind is Any:  # data in memory
        has_paths = isinstance(value, list | tuple) and any(isinstance(v, str) for v in value[:1])
        if has_paths and not rules.get("or_paths"):
            raise SettingsError(f"{name} takes one path, not {reprlib.repr(value)}")
        return value
    try:
        if isinstance(value, dict | list | tuple):
            raise ValueError(value)
        if rules.get("metavar") == "PERCENT":
            value = str(value).removesuffix("%")
        value = _TRUTHS[str(value).lower()] if kind is bool else kind(str(value))
        if kind is float and not math.isfinite(value):
            raise ValueError(value)
    except (KeyError, ValueError):
        raise SettingsError(
            f"{name} takes {_KINDS.get(kind, 'a path')}, not {reprlib.repr(value)}"
        ) from None
    for rule, (holds, words) in _BOUNDS.items():
        if rule in rules and not holds(value, rules[rule]):
            raise SettingsError(f"{name} must be {words} {rules[rule]:,}, not {value}")
    if "choices" in rules:
        value = value.lower() if kind is str else value
        if value not in rules["choices"]:
            choices = map(str, rules["choices"])
            raise SettingsError(f"{name} cannot be {value!r}; {suggest(str(value), choices)}")
    return value
