"""Which columns of a table hold the user, the item and the rating."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ocrzoo.errors import DataError, SettingsError, suggest
from ocrzoo.ratings.data.arrays import number

PARQUET = (".parquet", ".pq")  # the suffixes of tables that are not text
ROLES = ("user", "item", "rating")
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
COUNTS = re.compile(
    r"(num|n|total)?(quantity|qty|weight|count|(click|play|view|visit|listen|purchase)(s|count))"
)
TIMES = re.compile(r"(unix|event)?(time|timestamp|date|datetime|ts|day)")
MAYBE_TIMES = re.compile(r".*(time|date).*|.*edat|created|when")  # or durations, as in playtime
IDS = re.compile(r"(?!.*(paid|bid)$).*(id|no|number|key|code)")
LEAST_TIMESTAMP = 1e7  # below a date like 20240331, and above any count


@dataclass(frozen=True)
class Head:
    """The beginning of a table, and the columns to read."""

    name: str  # of the file
    count: int  # of columns
    header: list[str]  # empty if there is none
    body: list[list[str]]  # the first rows
    chosen: list[int]  # the columns of the user, the item and any value
    time: int | None

    def title(self, column: int) -> str:
        return self.header[column] if self.header else f"column {column + 1}"

    def cells(self, column: int) -> list[str]:
        """The first cells of a column, without the empty ones."""
        return [row[column] for row in self.body if column < len(row) and row[column]]

    def most(self, column: int, test: Callable[[str], object]) -> bool:
        """Whether most of a column's first cells pass the test."""
        cells = self.cells(column)
        return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)

    def counts_rows(self, column: int) -> bool:
        """Whether a column goes up by one in each row or, as after a filter, in most of many."""
        steps = [b - a for a, b in itertools.pairwise(map(number, self.cells(column)))]
        if len(steps) < 3 or not all(step >= 1 and step.is_integer() for step in steps):
            return False
        return max(steps) == 1 or len(steps) >= 20


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def role_of(name: str, names: Mapping[str, str] = _USUAL) -> str | None:
    plain = plain_name(name)
    return next((role for role, usual in names.items() if re.fullmatch(usual, plain)), None)


def roles_of(header: Sequence[str]) -> list[str | None]:
    usual = list(map(role_of, header))
    rarer = {role: names for role, names in _RARER.items() if role not in usual}
    assigned = [role or role_of(name, rarer) for role, name in zip(usual, header, strict=True)]
    return assigned if assigned.count("user") == assigned.count("item") == 1 else usual


def choose_columns(
    file_name: str, header: Sequence[str], given: Sequence[str], roles: Sequence[str]
) -> list[int]:
    """The positions of `roles` in a table with this header: as `given`, or by their names."""
    if given:
        return given_columns(file_name, header, len(header), given, roles)
    assigned = roles_of(header)
    unnamed = [i for i, role in enumerate(assigned) if role is None]
    open_roles = [role for role in roles if role not in assigned]
    if len(unnamed) == len(open_roles):
        for position, role in zip(unnamed, open_roles, strict=True):
            assigned[position] = role
    for role in roles:
        if assigned.count(role) != 1:
            raise DataError(
                f"{file_name}: cannot tell which of the columns {_some(header)} is the {role}: "
                f"pass {columns_flag(roles)}"
            )
    return [assigned.index(role) for role in roles]


def columns_flag(roles: Sequence[str]) -> str:
    value = ",RATING" if len(roles) == len(ROLES) else "[,VALUE]"
    return f'`columns="USER,ITEM{value}"`'


def given_columns(
    file_name: str, header: Sequence[str], count: int, given: Sequence[str], roles: Sequence[str]
) -> list[int]:
    if not len(roles) <= len(given) <= len(ROLES):
        raise SettingsError(f"`columns` takes {','.join(roles).upper()}")
    chosen = [column_named(file_name, header, count, name) for name in given[: len(roles)]]
    if len(set(chosen)) < len(chosen):
        raise SettingsError("`columns` names one column twice")
    return chosen


def column_named(file_name: str, header: Sequence[str], count: int, name: str) -> int:
    """The position of the column with this name, or with this number from 1."""
    names, name = [cell.strip().lower() for cell in header], str(name).strip().lower()
    if names.count(name) > 1:
        raise DataError(f"{file_name} has several columns {name!r}: give `columns` their numbers")
    if name in names:
        return names.index(name)
    if name.isdecimal() and 1 <= int(name) <= count:
        return int(name) - 1
    hint = suggest(name, header) if header else f"it has no header: use 1 to {count}"
    raise DataError(f"{file_name} has no column {name!r}; {hint}")


def refuse_matrix(file_name: str, rows: Sequence[Sequence[str]]) -> None:
    """Raise if the rows are users and the columns items, as in a pivot table.

    In a matrix each user has one row, and all columns but the first hold numbers on one scale.
    """
    width = max(map(len, rows), default=0)
    if width < 4 or len(rows) < 3:
        return
    gaps = ("", "na", "nan", "?", "-")
    columns = [
        [number(row[i]) for row in rows if i < len(row) and row[i].lower() not in gaps]
        for i in range(1, width)
    ]
    columns = [column for column in columns if column]
    values = [value for column in columns for value in column]
    if len(columns) < 3 or any(map(math.isnan, values)):
        return
    # In a list of ratings, the items or the times reach far above the ratings.
    tops = sorted(max(map(abs, column)) for column in columns)
    one_scale = tops[-1] <= 2.5 * tops[len(tops) // 2] and tops[-1] <= max(10, 5 * tops[0])
    firsts = [row[0] for row in rows]
    if width > 50 or (one_scale and (len(set(firsts)) == len(rows) or width > 5)):
        raise DataError(
            f"{file_name} looks like a matrix, with users as rows and items as columns: "
            "give one row for each rating instead, as in user,item,rating (pandas' melt makes "
            "that); or, if it has such rows, name the columns with `columns`"
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (", ..." if names[12:] else "")
