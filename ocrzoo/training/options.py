"""Turning recipes, flags and keyword arguments into checked settings."""

from __future__ import annotations

import dataclasses
import math
import operator
import os
import typing
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar

import yaml

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.training.settings import Settings, key_of

S = TypeVar("S", bound=Settings)

_BOUNDS = {
    "least": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "most": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


class _RecipeLoader(yaml.BaseLoader):
    """Reads every value as text, as a flag is: YAML would take the charset 01234567 for octal."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := key_of(str(key.value))) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{name} is set twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_recipe(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        recipe = yaml.load(Path(path).read_bytes(), _RecipeLoader)
    except OSError as error:
        raise SettingsError(f"cannot read the recipe {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise SettingsError(f"{path}, line {line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not YAML text; save it as UTF-8") from error
    if not isinstance(recipe or {}, dict):
        raise SettingsError(f"{path}: a recipe is made of lines like 'steps: 2000'")
    return {key_of(key): value for key, value in (recipe or {}).items()}


def build_settings(kind: type[S], values: Mapping[str, Any]) -> S:
    """Settings of this kind from text or Python values; None keeps a default."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    hints = typing.get_type_hints(kind)
    converted = {}
    for key, value in values.items():
        if key not in fields:
            model = values.get("model", Settings.model)
            raise SettingsError(f"{model} has no setting {key!r}; {suggest(key, fields)}")
        if value is not None:
            converted[key] = _convert(fields[key], hints[key], value)
    return kind(**converted)


def with_defaults(settings: S, **defaults: Any) -> S:
    """Fill in the settings that the user left open."""
    unset = {key: value for key, value in defaults.items() if getattr(settings, key) is None}
    return dataclasses.replace(settings, **unset)


def as_record(settings: Settings) -> dict[str, Any]:
    """The settings as JSON can hold them. Data given as an object is not recorded."""
    record = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        plain = isinstance(value, str | int | float | tuple)
        record[field.name] = (list(value) if isinstance(value, tuple) else value) if plain else None
    return record


def spelled(field: dataclasses.Field[Any]) -> str:
    """The name that a user knows a setting by."""
    flag = field.metadata.get("flag", field.name.replace("_", "-"))
    return f"--{flag}" if flag else field.name


def _convert(field: dataclasses.Field[Any], hint: Any, value: Any) -> Any:
    if isinstance(hint, UnionType):
        (hint,) = set(typing.get_args(hint)) - {NoneType}
    if typing.get_origin(hint) is not tuple:
        return _convert_one(field, hint, value)
    if isinstance(value, str) and not field.metadata.get("path"):
        value = [part.strip() for part in value.split(",")] if value else []
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(_convert_one(field, typing.get_args(hint)[0], item) for item in items)


def _convert_one(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    rules, name = field.metadata, spelled(field)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if rules.get("path") and isinstance(value, str):
        if not value:
            raise SettingsError(f"{name} is empty")
        return os.path.abspath(os.path.expanduser(value))
    if kind is Any:
        return value
    try:
        if isinstance(value, dict | list | tuple):
            raise ValueError(value)
        value = _TRUTHS[str(value).lower()] if kind is bool else kind(str(value))
        if kind is float and not math.isfinite(value):
            raise ValueError(value)
    except (KeyError, ValueError):
        raise SettingsError(f"{name} takes {_KINDS[kind]}, not {value!r}") from None
    for rule, (holds, words) in _BOUNDS.items():
        if rule in rules and not holds(value, rules[rule]):
            raise SettingsError(f"{name} must be {words} {rules[rule]}, not {value}")
    if "choices" in rules:
        value = value.lower() if kind is str else value
        if value not in rules["choices"]:
            choices = map(str, rules["choices"])
            raise SettingsError(f"{name} cannot be {value!r}; {suggest(str(value), choices)}")
    return value
