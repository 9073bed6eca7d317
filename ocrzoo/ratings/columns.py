"""Which columns of a table hold the user, the item and the rating."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ocrzoo.errors import DataError, SettingsError, suggest

ROLES = ("user", "item", "rating")
_USUAL = {
    "user": r"(user|customer|cust|reviewer|member|client|person|u)(id|name|idx)?",
    "item": r"(item|movie|film|product|book|song|track"
    r"|anime|game|business|article|i)(id|idx)?|isbn|asin",
    "rating": r"(book|user|movie|item|star)?ratings?|score|stars|overall|rate|value",
    "other": r"(unix)?(time|timestamp|date|datetime|ts)|index|unnamed\d+|",
}


def role_of(name: str) -> str | None:
    plain = re.sub(r"[\W_]", "", name.lower())
    return next((role for role, usual in _USUAL.items() if re.fullmatch(usual, plain)), None)


def choose_columns(
    source: str, header: Sequence[str], given: Sequence[str], roles: Sequence[str]
) -> list[int]:
    """The positions of `roles` in a table with this header: as `given`, or by their names."""
    if given:
        return given_columns(source, header, len(header), given, roles)
    found = [role_of(name) for name in header]
    unnamed = [i for i, role in enumerate(found) if role is None]
    open_roles = [role for role in roles if role not in found]
    if len(unnamed) == len(open_roles):
        for position, role in zip(unnamed, open_roles, strict=True):
            found[position] = role
    for role in roles:
        if found.count(role) != 1:
            raise DataError(
                f"{source}: cannot tell which of the columns {', '.join(map(repr, header))} is the "
                f"{role}: pass --columns {','.join(roles).upper()}"
            )
    return [found.index(role) for role in roles]


def given_columns(
    source: str, header: Sequence[str], count: int, given: Sequence[str], roles: Sequence[str]
) -> list[int]:
    if not len(roles) <= len(given) <= len(ROLES):
        raise SettingsError(f"--columns takes {','.join(roles).upper()}")
    names = [name.strip().lower() for name in header]
    chosen = []
    for name in (str(name).strip().lower() for name in given[: len(roles)]):
        if names.count(name) > 1:
            raise DataError(f"{source} has several columns {name!r}: give --columns their numbers")
        if name in names:
            chosen.append(names.index(name))
        elif name.isdecimal() and 1 <= int(name) <= count:
            chosen.append(int(name) - 1)
        else:
            hint = (
                suggest(name, header)
                if header
                else f"it has no header: use numbers from 1 to {count}"
            )
            raise DataError(f"{source} has no column {name!r}; {hint}")
    if len(set(chosen)) < len(chosen):
        raise SettingsError("--columns names one column twice")
    return chosen
