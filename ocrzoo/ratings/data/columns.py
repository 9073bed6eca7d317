"""Which columns of a table hold the user, the item, the value and the time."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.formats.tables.numbers import number, plain_value
from ocrzoo.formats.tables.table import Table, plain_name
from ocrzoo.formats.tables.times import LEAST_TIMESTAMP, is_date

_USUAL = {
    "user": r"(user|customer|cust|reviewer|member|client|person|u)(id|name|idx)?",
    "item": r"(item|movie|film|product|book|song|track"
    r"|anime|game|business|article|i)(id|idx)?|isbn|asin",
    "rating": r"(book|user|movie|item|star)?ratings?|score|stars|overall|rate|value",
    "other": r"(unix)?(time|timestamp|date|datetime|ts)|index|unnamed\d+|",
}
_RARER = {  # these count only if they settle both roles, where the usual names do not
    "user": r"(user|customer|visitor|account|buyer|reader|listener)(id|no|number|key|code)?",
    "item": r"(item|stock|product|article|paper|video|artist|post)(id|no|number|key|code)|sku",
}
# The names of other columns, as `plain_name` gives them.
QUANTITIES = re.compile(
    r"(num|n|total)?(quantity|qty|weight|count|(click|play|view|visit|listen|purchase)(s|count))"
)
TIMES = re.compile(r"(unix|event)?(time|timestamp|date|datetime|ts|day)")
_MAYBE_TIMES = re.compile(r".*(time|date).*|.*edat|created|when")  # or durations, as in playtime
_IDS = re.compile(r"(?!.*(paid|bid)$).*(id|no|number|key|code)")
_UNIX_TIME = re.compile(r"1[2-9]\d{8}(\d{3}|\.\d+)?")  # seconds or milliseconds, 2008 to 2033
_FLAG = '`columns="USER,ITEM[,VALUE]"`, by name or by number from 1'
ROW_NUMBERS = "it seems that it only counts the rows"


class Roles(NamedTuple):
    """The positions of columns. `value` is the one that is named or placed as a rating would be."""

    user: int
    item: int
    value: int | None = None
    time: int | None = None


def role_of(name: str, names: Mapping[str, str] = _USUAL) -> str | None:
    plain = plain_name(name)
    return next((role for role, usual in names.items() if re.fullmatch(usual, plain)), None)


def roles_of(header: Sequence[str]) -> list[str | None]:
    usual = list(map(role_of, header))
    rarer = {role: names for role, names in _RARER.items() if role not in usual}
    assigned = [role or role_of(name, rarer) for role, name in zip(usual, header, strict=True)]
    return assigned if assigned.count("user") == assigned.count("item") == 1 else usual


def count_names(cells: list[str], given: Sequence[str] = ()) -> int:
    """For `Hints`. A word such as "book" does not count alone, as it may be an item itself."""
    names = {cell.lower().lstrip("# ") for cell in cells if len(cell) > 1}
    wanted = {name.strip().lower() for name in given if not name.strip().isdecimal()}
    roles = {*roles_of(list(names))} & {"user", "item", "rating"}
    if len(roles) > 1 or (wanted and wanted <= {cell.lower() for cell in cells}):
        return 2
    items = (name for name in names if role_of(name) == "item")
    return int("user" in roles or any(name.endswith(("id", "item")) for name in items))


def find_roles(table: Table, given: Sequence[str], time_column: str | None) -> Roles:
    """As `given`, by the names in the header, or else by position."""
    if given:
        if not 2 <= len(given) <= 3:
            raise SettingsError("`columns` takes USER,ITEM or USER,ITEM,VALUE")
        roles = Roles(*map(table.column_named, given))
        if len({*roles} - {None}) < len(given):
            raise SettingsError("`columns` names one column twice")
    else:
        roles = _guessed_roles(table)
    is_sure = given or (roles.value is not None and role_of(table.title(roles.value)) == "rating")
    others = _others(table, roles if is_sure else roles._replace(value=None))
    if time_column is None:
        time = next((column for column in others if _holds_times(table, column)), None)
    elif (time := table.column_named(time_column)) not in others:
        raise SettingsError(f"`time_column` {time_column} is also the user, the item or the value")
    is_value = is_sure or roles.value is None or _may_be_value(table, roles.value)
    return roles._replace(
        value=roles.value if is_value and roles.value != time else None, time=time
    )


def check_no_value(table: Table, roles: Roles) -> None:
    """Raise DataError unless a table without a column of values surely holds only events."""
    if any(_may_be_value(table, column) for column in _others(table, roles)):
        raise DataError(f'{no_rating(table)}; or, for clicks or orders, `feedback="implicit"`')


def no_rating(table: Table) -> DataError:
    if table.header:
        return _unknown(table, "rating")
    return DataError(
        f"{table.name} has no header, and of its {table.width} columns the third does not hold "
        'ratings: pass `columns` with their numbers, as in `columns="1,2,4"`'
    )


def quantity_column(table: Table, roles: Roles) -> int | None:
    """For a table of events: its column of values, or else the one that is named as a quantity."""
    value = roles.value
    if value is not None and (
        role_of(table.title(value)) == "rating" or table.holds_numbers(value, LEAST_TIMESTAMP)
    ):
        return value
    others = _others(table, roles._replace(value=None))
    named = [at for at in others if QUANTITIES.fullmatch(plain_name(table.title(at)))]
    if named[1:]:
        names = " or ".join(repr(table.title(at)) for at in named)
        raise DataError(f"{table.name}: the quantity could be {names}: pass {_FLAG}")
    return named[0] if named else None


def may_count_rows(table: Table, role: str, column: int) -> bool:
    """Whether a column was taken by its place as the first, and the others would be enough."""
    filled = table.filled_columns()
    return role not in roles_of(table.header) and len(filled) > 2 and column == filled[0]


def bad_guess(table: Table, role: str, column: int, objection: str) -> DataError:
    title = table.title(column)
    return DataError(f"{table.name}: {title} would be the {role}, but {objection}: pass {_FLAG}")


def _guessed_roles(table: Table) -> Roles:
    named = roles_of(table.header)
    if not {"user", "item"} <= set(named):
        _refuse_matrix(table)
    unnamed = [at for at, role in enumerate(named) if role is None]
    unnamed = unnamed if table.header else table.filled_columns()[:3]
    ids, guesses = [], []
    for role in ("user", "item"):
        if named.count(role) > 1 or not (role in named or unnamed):
            raise _unknown(table, role)
        ids.append(named.index(role) if role in named else unnamed.pop(0))
        guesses += [] if role in named else [(role, ids[-1])]
    values = [at for at, role in enumerate(named) if role == "rating"] or unnamed
    # Only one column may be left over, and only if it can be nothing but the value or the time.
    if guesses and unnamed and table.header:
        is_plain = table.holds_numbers(unnamed[0]) or table.most(unnamed[0], is_date)
        if "rating" in named or unnamed[1:] or not is_plain or _is_label(table, unnamed[0]):
            raise _unknown(table, guesses[0][0])
    for role, column in guesses:
        if objection := _objection(table, role, column):
            raise bad_guess(table, role, column, objection)
    return Roles(ids[0], ids[1], values[0] if len(values) == 1 else None)


def _unknown(table: Table, role: str) -> DataError:
    names = ", ".join(map(repr, table.header[:12])) + (", ..." if table.header[12:] else "")
    return DataError(
        f"{table.name}: cannot tell which of the columns {names} is the {role}: pass {_FLAG}"
    )


def _objection(table: Table, role: str, column: int) -> str | None:
    """Why a column that was taken by its place holds no ids."""
    name, cells = plain_name(table.title(column)), table.cells(column)
    is_stamp = _MAYBE_TIMES.fullmatch(name) and _holds_times(table, column)
    if is_stamp or table.most(column, is_date):
        return "it holds times"
    if role == "item" and cells and all(map(_UNIX_TIME.fullmatch, cells)):
        return "it seems to hold times"
    if QUANTITIES.fullmatch(name) or name.endswith(("price", "amount", "duration")):
        return "it holds amounts"
    is_counter = may_count_rows(table, role, column) and table.counts_rows(column)
    return ROW_NUMBERS if is_counter else None


def _others(table: Table, roles: Roles) -> list[int]:
    return [column for column in range(table.width) if column not in roles]


def _holds_times(table: Table, column: int) -> bool:
    """By its cells, and by its name if it has one."""
    name = plain_name(table.title(column))
    least = -math.inf if TIMES.fullmatch(name) else LEAST_TIMESTAMP
    may_be = not table.header or least < 0 or _MAYBE_TIMES.fullmatch(name)
    return bool(may_be) and table.most(
        column, lambda cell: number(plain_value(cell)) >= least or is_date(cell)
    )


def _may_be_value(table: Table, column: int) -> bool:
    if not table.header:
        return table.most(column, bool)
    role = role_of(table.header[column])
    if role or _is_label(table, column):
        return role == "rating"
    return table.most(column, lambda cell: re.match(r"[-+(]?\.?\d", cell) and not is_date(cell))


def _is_label(table: Table, column: int) -> bool:
    """Whether a column holds ids, as of sessions, or the numbers of the rows."""
    is_id = _IDS.fullmatch(plain_name(table.title(column)))
    return bool(is_id) or (column == 0 and table.counts_rows(column))


def _refuse_matrix(table: Table) -> None:
    """In a pivot table each user has one row, and all other columns hold numbers on one scale."""
    gaps = ("na", "nan", "?", "-")
    others = (table.cells(at) for at in range(1, table.width))
    columns = [[number(cell) for cell in cells if cell.lower() not in gaps] for cells in others]
    columns = [column for column in columns if column]
    if len(table.head) < 3 or len(columns) < 3 or any(math.isnan(sum(one)) for one in columns):
        return
    # In a list of ratings, the items or the times reach far above the ratings.
    tops = sorted(max(map(abs, column)) for column in columns)
    one_scale = tops[-1] <= 2.5 * tops[len(tops) // 2] and tops[-1] <= max(10, 5 * tops[0])
    has_one_row_each = len({cells[0] for cells in table.head}) == len(table.head)
    if table.width > 50 or (one_scale and (has_one_row_each or table.width > 5)):
        raise DataError(
            f"{table.name} looks like a matrix, with users as rows and items as columns: "
            "give one row for each rating instead, as in user,item,rating (pandas' melt makes "
            "that); or, if it has such rows, name the columns with `columns`"
        )
