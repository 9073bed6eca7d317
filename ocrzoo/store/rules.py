"""Rules for the values that an entry of `model.json` may hold."""

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Rule(NamedTuple):
    """A test of a value, what it expects in words, and whether the entry must be present."""

    holds: Callable[[Any], bool]
    expected: str
    required: bool = True


def whole(least: int, most: int = 2**31) -> Rule:
    return Rule(
        lambda value: type(value) is int and least <= value <= most,
        f"a whole number from {least} to {most:,}",
    )


def number(least: float = -1e30, most: float = 1e30) -> Rule:
    return Rule(
        lambda value: type(value) in (int, float) and least <= value <= most,
        f"a number from {least:g} to {most:g}",
    )


def one_of(*choices: object) -> Rule:
    return Rule(
        lambda value: any(type(value) is type(one) and value == one for one in choices),
        " or ".join(map(repr, choices)),
    )


def list_of(item: Rule, least: int = 0, most: float = math.inf) -> Rule:
    count = "" if most == math.inf else f" {least}" if least == most else f" {least} to {most}"
    return Rule(
        lambda value: (
            isinstance(value, list) and least <= len(value) <= most and all(map(item.holds, value))
        ),
        f"a list of{count} entries, each {item.expected}",
    )


def names_with(item: Rule) -> Rule:
    return Rule(
        lambda value: (
            isinstance(value, dict)
            and all("/" not in name and item.holds(one) for name, one in value.items())
        ),
        f"names without a /, each with {item.expected}",
    )


def optional(rule: Rule) -> Rule:
    return rule._replace(required=False)


def or_null(rule: Rule) -> Rule:
    return Rule(lambda value: value is None or rule.holds(value), f"{rule.expected}, or null")


TEXT = Rule(lambda value: isinstance(value, str), "text")


def check(content: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Raise KeyError for a missing entry, and ValueError for one that breaks its rule.

    A key such as "data.kind" names an entry inside another.
    """
    for key, rule in rules.items():
        group, _, name = key.rpartition(".")
        entries = content[group] if group else content
        if not isinstance(entries, dict):
            raise ValueError(f"{group!r} must be an object, not {reprlib.repr(entries)}")
        if name not in entries:
            if rule.required:
                raise KeyError(key)
        elif not rule.holds(entries[name]):
            raise ValueError(f"{key!r} must be {rule.expected}, not {reprlib.repr(entries[name])}")
