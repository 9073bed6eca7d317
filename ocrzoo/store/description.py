"""What each entry of `model.json` may hold. A fault is a ValueError that names the key."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ocrzoo.limits import MAX_POSITIONS, MAX_STAGES, MAX_WIDTH


class Rule(NamedTuple):
    holds: Callable[[Any], bool]
    expected: str
    required: bool = True


def _whole(least: int, most: int) -> Rule:
    return Rule(
        lambda value: type(value) is int and least <= value <= most,
        f"a whole number from {least} to {most:,}",
    )


def _number(least: float = -1e30, most: float = 1e30) -> Rule:
    return Rule(
        lambda value: type(value) in (int, float) and least <= value <= most,
        f"a number from {least:g} to {most:g}",
    )


def _one_of(*choices: object) -> Rule:
    return Rule(
        lambda value: any(type(value) is type(one) and value == one for one in choices),
        " or ".join(map(repr, choices)),
    )


def _list(item: Rule, least: int = 0, most: float = math.inf) -> Rule:
    count = "" if most == math.inf else f" {least}" if least == most else f" {least} to {most}"
    return Rule(
        lambda value: (
            isinstance(value, list) and least <= len(value) <= most and all(map(item.holds, value))
        ),
        f"a list of{count} entries, each {item.expected}",
    )


def _optional(rule: Rule) -> Rule:
    return rule._replace(required=False)


def _or_null(rule: Rule) -> Rule:
    return Rule(lambda value: value is None or rule.holds(value), f"{rule.expected}, or null")


_TEXT = Rule(lambda value: isinstance(value, str), "text")
_FILES = Rule(
    lambda value: (
        isinstance(value, dict)
        and all(isinstance(digest, str) and "/" not in name for name, digest in value.items())
    ),
    "the names of files in its folder, each with its hash",
)
_CHARSET = Rule(
    lambda value: isinstance(value, str) and 0 < len(value) == len(set(value)),
    "text in which no character repeats",
)
_RANGES = Rule(
    lambda value: (
        isinstance(value, dict) and all(map(_list(_or_null(_number()), 2, 2).holds, value.values()))
    ),
    "names, each with its lowest and its highest value",
)
_CHANNELS, _HEIGHT, _ROWS = _one_of(1, 3), _whole(16, 256), _whole(1, 2**31)

_COMMON = {"export": _optional(_one_of("mxnet", "onnx")), "files": _FILES}
_RULES = {
    "text": {
        "charset": _CHARSET,
        "channels": _CHANNELS,
        "height": _HEIGHT,
        "width": _or_null(_whole(1, MAX_WIDTH)),
        "stretch": _number(0.1, 16),
        "step": _whole(4, 1024),
        "right_to_left": _optional(_one_of(True, False)),
        "calibration.slope": _number(0.001, 1000),
        "calibration.intercept": _number(-1000, 1000),
        "usual": _optional(_RANGES),
        "arguments.classes": _optional(_whole(1, 0x110000)),
        "arguments.channels": _optional(_CHANNELS),
        "arguments.height": _optional(_HEIGHT),
        "arguments.width": _optional(_whole(1, MAX_WIDTH)),
        "arguments.positions": _optional(_whole(1, MAX_POSITIONS)),
        "arguments.widths": _optional(_list(_whole(1, 2048), 2, MAX_STAGES)),
        "arguments.hidden": _optional(_whole(1, 2048)),
        "arguments.layers": _optional(_whole(1, 8)),
        "arguments.stem": _optional(_one_of(2, 4)),
        "arguments.backbone": _optional(_or_null(_TEXT)),
        "data.kind": _one_of("captchas", "lines", "files"),
        "data.length": _optional(_TEXT),
        "data.charset": _optional(_CHARSET),
        "data.fonts": _optional(_list(_TEXT)),
        "data.text": _optional(_list(_TEXT)),
        "data.samples": _optional(_ROWS),
        "data.held_out": _optional(_list(_TEXT)),
    },
    "ratings": {
        "users": _list(_TEXT),
        "items": _list(_TEXT),
        "rmse": _number(0),
        "arguments.users": _ROWS,
        "arguments.items": _ROWS,
        "arguments.factors": _whole(1, 4096),
        "arguments.mean": _number(),
        "arguments.scale": _number(1e-45),
        "arguments.bounds": _list(_number(), 2, 2),
        "data.kind": _one_of("planted", "table"),
        "data.fingerprint": _TEXT,
    },
}


def check_description(description: Mapping[str, Any], family: str) -> None:
    """Raise a KeyError for a missing entry, and a ValueError for a senseless one."""
    for key, rule in (_COMMON | _RULES[family]).items():
        group, _, name = key.rpartition(".")
        entries = description[group] if group else description
        if not isinstance(entries, dict):
            raise ValueError(f"{group!r} must be an object, not {reprlib.repr(entries)}")
        if name not in entries:
            if rule.required:
                raise KeyError(key)
        elif not rule.holds(entries[name]):
            raise ValueError(f"{key!r} must be {rule.expected}, not {reprlib.repr(entries[name])}")
