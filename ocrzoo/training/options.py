"""Turning recipes, flags and keyword arguments into checked settings."""

from __future__ import annotations

import dataclasses
import math
import operator
import os
import reprlib
import typing
from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar

import yaml

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.limits import MAX_RECIPE_BYTES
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

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Refuse nesting at once: deep brackets or layers of aliases would take for ever."""
        mark, self.depth = self.peek_event().start_mark, self.depth + 1
        node = super().compose_node(parent, index) if self.depth <= 3 else None
        self.depth -= 1
        is_value = self.depth == 1 and index is not None and isinstance(node, yaml.SequenceNode)
        if not (self.depth == 0 or is_value or isinstance(node, yaml.ScalarNode)):
            problem = "a recipe is made of lines like 'steps: 2000' and 'gpus: [0, 1]'"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := key_of(key.value)) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{name} is set twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_recipe(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_RECIPE_BYTES + 1)
        if len(content) > MAX_RECIPE_BYTES:
            raise SettingsError(
                f"{path} is over the limit of {MAX_RECIPE_BYTES:,} bytes for a recipe"
            )
        recipe = yaml.load(content, _RecipeLoader)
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


def unused_settings(settings: Settings) -> Iterator[str]:
    """A sentence for each setting that the user gave, and that the run will not use."""
    fields = {field.name: field for field in dataclasses.fields(settings)}
    for keys, reason in settings.idle():
        for key in keys.split():
            if getattr(settings, key) != fields[key].default:
                yield f"{spelled(fields[key])} is not used: {reason}"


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
        if not value or "\0" in value:
            raise SettingsError(f"{name} is empty" if not value else f"{name} is not a path")
        return os.path.abspath(os.path.expanduser(value))
    if kind is Any:  # a DataFrame
        if isinstance(value, list | tuple | dict):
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
