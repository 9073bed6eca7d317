"""Refusing a column that was taken for the user or the item by its place, and holds neither."""

import re
from collections.abc import Sequence

from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import number
from ocrzoo.ratings.data.tables.columns import (
    COUNTS,
    LEAST_TIMESTAMP,
    MAYBE_TIMES,
    ROLES,
    Head,
    columns_flag,
    plain_name,
    roles_of,
)
from ocrzoo.ratings.data.tables.times import is_date

_ROW_NUMBERS = "it seems that it only counts the rows"
_UNIX_TIME = re.compile(r"1[2-9]\d{8}(\d{3}|\.\d+)?")  # seconds or milliseconds, 2008 to 2033
_ENOUGH_ROWS = 20  # fewer may have different users by chance


class BadGuessError(DataError):
    """The table has enough columns, but not in the usual order."""


def checked_guess(head: Head) -> Head:
    """The same head, whose columns were chosen without --columns."""
    for role, column in zip(ROLES[:2], head.chosen, strict=False):
        objection = None if role in roles_of(head.header) else _objection(head, column)
        if objection:
            raise _refusal(head, role, objection)
    return head


def check_guessed_users(head: Head, users: Sequence[str], rows: int) -> None:
    """Once a table is shuffled, only the whole of a column shows that it numbers the rows."""
    is_guessed = "user" not in roles_of(head.header) and _leads_others(head, head.chosen[0])
    has_one_row_each = is_guessed and len(users) == rows >= _ENOUGH_ROWS
    if has_one_row_each and all(number(user) < 2 * rows for user in users):
        raise _refusal(head, "user", _ROW_NUMBERS)


def _refusal(head: Head, role: str, objection: str) -> BadGuessError:
    title, wanted = head.title(head.chosen[ROLES.index(role)]), ROLES[: len(head.chosen)]
    return BadGuessError(
        f"{head.name}: {title} would be the {role}, but {objection}: "
        f"pass {columns_flag(wanted)}, by name or by number from 1"
    )


def _leads_others(head: Head, column: int) -> bool:
    """Whether it is the first column, and the others would be enough for a user and an item."""
    filled = [at for at in range(head.count) if head.cells(at)]
    return len(filled) > 2 and column == filled[0]


def _objection(head: Head, column: int) -> str | None:
    name = plain_name(head.header[column]) if head.header else ""
    is_stamp = MAYBE_TIMES.fullmatch(name) and head.most(
        column, lambda cell: number(cell) >= LEAST_TIMESTAMP
    )
    if is_stamp or head.most(column, is_date):
        return "it holds times"
    cells = head.cells(column)
    if column == head.chosen[1] and cells and all(map(_UNIX_TIME.fullmatch, cells)):
        return "it seems to hold times"
    if COUNTS.fullmatch(name) or name.endswith(("price", "amount", "duration")):
        return "it holds amounts"
    return _ROW_NUMBERS if _leads_others(head, column) and head.counts_rows(column) else None
