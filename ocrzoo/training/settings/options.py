"""Turning flags, keyword arguments, a recipe and a checkpoint into one checked `Request`."""

import ast
import dataclasses
import json
import math
import operator
import os
import reprlib
import typing
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.registry.architectures import ARCHITECTURES, architecture
from ocrzoo.training.settings.recipes import read_recipe
from ocrzoo.training.settings.request import CORES, MAY_CHANGE, Request
from ocrzoo.wording import logger

log = logger(__name__)

_BOUNDS = {
    "least": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "most": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def make_request(values: Mapping[str, Any], config: str | os.PathLike[str] | None = None) -> Any:
    """The `Request` of the model's family. Raises SettingsError for a bad key or value."""
    given = merge_values(values, config)
    if given.get("resume"):
        header = _header(given["resume"])
        saved, in_memory = header["settings"], header.get("in_memory", [])
        for key in in_memory:
            if given.get(key) is None:
                raise SettingsError(
                    f"the run had its `{key}` in memory: resume it in Python, with the same `{key}`"
                )
        kind = architecture(saved["model"]).family.request.get()
        request = checked(kind, given)
        before, after = vars(checked(kind, saved)), vars(request)
        fixed = [key for key in before if key not in (*MAY_CHANGE, *in_memory)]
        changed = [key for key in fixed if before[key] != after[key]]
        if changes := "; ".join(f"{key} was {before[key]}, not {after[key]}" for key in changed):
            raise SettingsError(f"a resumed run keeps its settings: {changes}")
        return request
    parent = given.get("init") or given.get("update")
    if parent and "model" not in given:
        from ocrzoo.store.folder import ModelFolder

        given["model"] = ModelFolder.open(parent).spec.architecture
    if "model" not in given:
        raise SettingsError(f"say which model to train: --model {'|'.join(ARCHITECTURES)}")
    given["model"] = given["model"].lower()
    return checked(architecture(given["model"]).family.request.get(), given)


def merge_values(
    values: Mapping[str, Any], config: str | os.PathLike[str] | None = None
) -> dict[str, Any]:
    """`values` override the recipe `config`, which overrides the settings of a resumed run."""
    given = {key: value for key, value in values.items() if value is not None}
    given = _override(
        {} if config is None else read_recipe(config), given, {"steps", "epochs", "max_seconds"}
    )
    for key in given.keys() & {"model", "init", "resume", "out", "threads"}:  # needed first
        given[key] = getattr(checked(Request, {key: given[key]}), key)
    if not given.get("resume"):
        return given
    if given.get("out") and Path(given["out"]).resolve() != Path(given["resume"]).resolve():
        raise SettingsError("a resumed run stays in its folder: leave out --out")
    for key in sorted(given.keys() & {"init", "overwrite"}):
        log.warning("--%s is not used: a resumed run goes on from its checkpoint", key)
        del given[key]
    return _override(_header(given["resume"])["settings"], given, set(CORES))


def _override(
    base: Mapping[str, Any], given: Mapping[str, Any], *groups: set[str]
) -> dict[str, Any]:
    """A choice of devices, and each of the other `groups` of keys, is replaced as a whole."""
    gone = {key for keys in ({"gpus", "devices"}, *groups) if keys & given.keys() for key in keys}
    return {**{key: value for key, value in base.items() if key not in gone}, **given}


def _header(folder: str) -> dict[str, Any]:
    from ocrzoo.store.checkpoint import read_header

    return read_header(Path(folder))


def checked(kind: type[Request], values: Mapping[str, Any]) -> Request:
    """A request of this kind from text or Python values. None keeps a default."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    hints = typing.get_type_hints(kind)
    converted = {}
    for key, value in values.items():
        if key not in fields:
            raise SettingsError(f"{values['model']} has no setting {key!r}; {suggest(key, fields)}")
        if value is not None:
            converted[key] = _convert(fields[key], hints[key], value)
    return kind(**converted)


def unused_settings(
    request: Request, reasons: Iterable[tuple[str, str]] | None = None
) -> Iterator[str]:
    """A sentence for each setting that the user gave, and that the run will not use."""
    fields = {field.name: field for field in dataclasses.fields(request)}
    for keys, reason in request.unused() if reasons is None else reasons:
        for key in keys.split():
            if getattr(request, key) != fields[key].default:
                yield f"{flag_name(fields[key])} is not used: {reason}"


def flag_name(field: dataclasses.Field[Any]) -> str:
    """The name that a user knows a setting by."""
    flag = field.metadata.get("flag", field.name.replace("_", "-"))
    return f"--{flag}" if flag else field.name


def _convert(field: dataclasses.Field[Any], hint: Any, value: Any) -> Any:
    if isinstance(hint, UnionType):
        (hint,) = set(typing.get_args(hint)) - {NoneType}
    if typing.get_origin(hint) is dict:
        return _convert_mapping(flag_name(field), value)
    if callable(value) and field.metadata.get("or_function"):
        return value
    if typing.get_origin(hint) is not tuple:
        return _convert_one(field, hint, value)
    if isinstance(value, str) and not field.metadata.get("path"):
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


def _convert_one(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    rules, name = field.metadata, flag_name(field)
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
        value = _TRUTHS[str(value).lower()] if kind is bool else kind(str(value))
        if kind is float and not math.isfinite(value):
            raise ValueError(value)
    except (KeyError, ValueError):
        raise SettingsError(f"{name} takes {_KINDS[kind]}, not {reprlib.repr(value)}") from None
    for rule, (holds, words) in _BOUNDS.items():
        if rule in rules and not holds(value, rules[rule]):
            raise SettingsError(f"{name} must be {words} {rules[rule]:,}, not {value}")
    if "choices" in rules:
        value = value.lower() if kind is str else value
        if value not in rules["choices"]:
            choices = map(str, rules["choices"])
            raise SettingsError(f"{name} cannot be {value!r}; {suggest(str(value), choices)}")
    return value
