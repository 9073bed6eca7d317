"""Whether a table holds ratings or events, and where the events' values and times are."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.limits import MAX_RATING
from ocrzoo.ratings.data.arrays import number
from ocrzoo.ratings.data.tables.columns import (
    COUNTS,
    IDS,
    LEAST_TIMESTAMP,
    MAYBE_TIMES,
    ROLES,
    TIMES,
    Head,
    column_named,
    plain_name,
    role_of,
)
from ocrzoo.ratings.data.tables.guesses import BadGuessError
from ocrzoo.ratings.data.tables.times import is_date

FindHead = Callable[[Sequence[str]], Head]  # with columns for these roles; raises DataError


def has_ratings(find: FindHead, columns: Sequence[str], time_column: str | None) -> bool:
    """False for a table without a column of values. Raises DataError where that is in doubt."""
    if columns:
        return len(columns) > 2
    rated = _with_three_columns(find)
    if isinstance(rated, Head) and _holds_values(rated, time_column, MAX_RATING):
        return True
    pairs = _attempt(find, ROLES[:2])
    if isinstance(pairs, DataError):
        raise rated if isinstance(rated, BadGuessError) else pairs
    time = time_of(pairs, time_column)
    possible_values = [
        column for column in _others(pairs) if column != time and _may_be_value(pairs, column)
    ]
    if possible_values and isinstance(rated, DataError):
        raise DataError(f'{rated}; or, for clicks or orders, `feedback="implicit"`')
    return bool(possible_values)  # if so, reading it as ratings names the faulty cell


def event_columns(find: FindHead, columns: Sequence[str], time_column: str | None) -> Head:
    """The user, the item, and the value if there is one."""
    if columns:
        return find(ROLES[: max(2, len(columns))])
    rated = _with_three_columns(find)
    if isinstance(rated, Head) and _holds_values(rated, time_column, LEAST_TIMESTAMP):
        return rated
    pairs = find(ROLES[:2])
    counts = [at for at in _others(pairs) if COUNTS.fullmatch(plain_name(pairs.title(at)))]
    if counts[1:]:
        names = " or ".join(repr(pairs.title(at)) for at in counts)
        raise DataError(
            f'{pairs.name}: the value could be {names}: pass `columns="USER,ITEM,VALUE"`'
        )
    return replace(pairs, chosen=pairs.chosen + counts)


def time_of(head: Head, given: str | None) -> int | None:
    """The column that is named, or else the first that looks like times by its name and cells."""
    if given is not None:
        column = column_named(head.name, head.header, head.count, given)
        if column in head.chosen:
            raise SettingsError(f"`time_column` {given} is also the user, the item or the value")
        return column
    for column in _others(head):
        name = plain_name(head.header[column]) if head.header else None
        least = -math.inf if name and TIMES.fullmatch(name) else LEAST_TIMESTAMP
        if (name is None or least < 0 or MAYBE_TIMES.fullmatch(name)) and _holds_times(
            head, column, least
        ):
            return column
    return None


def unread_times(head: Head) -> list[int]:
    """For a table without times: its columns that are filled, and named as if they held them."""
    named = (
        at for at in _others(head) if head.header and TIMES.fullmatch(plain_name(head.header[at]))
    )
    return [at for at in named if head.cells(at)]


def _holds_times(head: Head, column: int, least: float) -> bool:
    return head.most(column, lambda cell: number(cell) >= least or is_date(cell))


def _holds_values(head: Head, time_column: str | None, below: float) -> bool:
    column = head.chosen[2]
    if time_column and column == column_named(head.name, head.header, head.count, time_column):
        return False
    if head.header and role_of(head.header[column]) == "rating":
        return True
    return not _is_label(head, column) and head.most(column, lambda cell: number(cell) < below)


def _may_be_value(head: Head, column: int) -> bool:
    if not head.header:
        return head.most(column, bool)
    name = head.header[column]
    if role_of(name) or _is_label(head, column):
        return role_of(name) == "rating"
    return head.most(column, lambda cell: re.match(r"[-+]?\.?\d", cell) and not is_date(cell))


def _is_label(head: Head, column: int) -> bool:
    """Whether a column with a header holds ids, as of sessions, or the numbers of the rows."""
    if not head.header:
        return False
    is_id = IDS.fullmatch(plain_name(head.header[column]))
    return bool(is_id) or (column == 0 and head.counts_rows(column))


def _others(head: Head) -> list[int]:
    return [column for column in range(head.count) if column not in head.chosen]


def _with_three_columns(find: FindHead) -> Head | DataError:
    """A title of three words does not make a table of pairs into one with values."""
    rated, pairs = _attempt(find, ROLES), _attempt(find, ROLES[:2])
    if isinstance(rated, DataError) or isinstance(pairs, DataError) or pairs.count > 2:
        return rated
    is_title = 2 * len(rated.body) < len(pairs.body)
    return DataError(f"{pairs.name} has only two columns") if is_title else rated


def _attempt(find: FindHead, roles: Sequence[str]) -> Head | DataError:
    try:
        return find(roles)
    except DataError as error:
        return error
