"""The format of a text file of ratings: where its data begin, and which columns hold what."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ocrzoo.errors import DataError
from ocrzoo.io.delimited import Row, Table
from ocrzoo.ratings.data.arrays import number
from ocrzoo.ratings.data.tables.columns import (
    Head,
    choose_columns,
    given_columns,
    refuse_matrix,
    role_of,
    roles_of,
)

_MISSING = {"nan", "inf", "-inf", "na", "n/a", "null", "none", "?", "-"}
_HEADER_ROWS = 30

IsKnown = Callable[[str, str], bool]  # whether a model knows this user or this item


@dataclass(frozen=True)
class TableFormat(Head):
    table: Table  # whose quotes are not judged yet, as that may take the whole file
    start: int  # the line of the first row of data
    above: list[Row]  # a title or a header


def find_format(
    path: Path,
    sep: str | None,
    columns: Sequence[str],
    roles: Sequence[str],
    is_known: IsKnown | None,
) -> TableFormat:
    """Find the format from the first rows."""
    table = Table.open(path, lambda cells: _filled(cells) >= len(roles), sep)
    rows = [row._replace(cells=[cell.strip() for cell in row.cells]) for row in table.head()]
    if not rows:
        raise DataError(f"{path} is empty")
    wide = [row for row in rows if table.is_data(row.cells)]
    # A header need not be full: pandas gives the column of its index no name.
    long = [row for row in rows if len(row.cells) >= len(roles)]
    named = _named_header(long, columns) or _header_with_an_index(rows)
    wide = [row for row in wide if not _is_comment(row, wide[-1])]
    if not (wide or named):
        raise DataError(f"{path}: no line holds {', '.join(roles)}; if they are there, pass `sep`")
    top = named or _half_named_header(wide, is_known)
    top = top or _unnamed_header(wide, len(roles), is_known)
    below = [row for row in rows if not top or row.line > top.line]
    body = [row.cells for row in wide if row in below]
    header = [name.lstrip("#").strip() for name in top.cells] if top else []
    count = len(header) or sorted(map(len, body))[len(body) // 2]
    if not (columns or named):
        refuse_matrix(str(path), [row.cells for row in below])
    if header:
        chosen = choose_columns(str(path), header, columns, roles)
    elif columns:
        chosen = given_columns(str(path), [], count, columns, roles)
    else:
        chosen = _usual_columns(path, body, count, len(roles))

    def is_data(cells: list[str]) -> bool:
        numbers = (not math.isnan(number(cells[i].strip())) for i in chosen[2:])
        return len(cells) == count and all(numbers)

    if top:
        start = top.line + 1
        for row in rows[: rows.index(top)]:
            if body and is_data(row.cells) and _is_like(row.cells, body[0], chosen):
                raise DataError(
                    f"{path}, line {row.line} looks like data, but stands above the header "
                    f"on line {top.line}: move it below, or delete it"
                )
    else:  # a faulty first row must be reported, not skipped as a title
        sound = next((cells for cells in body if is_data(cells)), body[0])
        data = (row for row in rows if row.cells is sound or _is_row(row.cells, sound, chosen))
        start = next(data).line
    table = replace(table, is_data=is_data)
    above = [row for row in rows if row.line < start]
    return TableFormat(str(path), count, header, body, chosen, None, table, start, above)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _has_number(cells: list[str]) -> bool:
    return any(not math.isnan(number(cell)) for cell in cells)


def _has_digit(cells: list[str]) -> bool:
    return any(re.search(r"\d", cell) for cell in cells)


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))


def _is_comment(row: Row, last: Row) -> bool:
    """A line that begins with "# ", unless that is part of an id."""
    alike = len(row.cells) == len(last.cells) and _has_number(row.cells) == _has_number(last.cells)
    return bool(re.match(r"#\s", row.text)) and not (alike and row.cells[0] != "#")


def _named_header(rows: list[Row], columns: Sequence[str]) -> Row | None:
    """The row with the names that were asked for, or with two of the usual ones."""
    wanted = {name.strip().lower() for name in columns if not name.strip().isdecimal()}
    for row in rows[:_HEADER_ROWS]:
        names = {name.lower() for name in row.cells}
        usual = {*roles_of([name for name in names if len(name) > 1])} & {"user", "item", "rating"}
        if (wanted and wanted <= names) or len(usual) >= 2:
            return row
    return None


def _half_named_header(wide: list[Row], is_known: IsKnown | None) -> Row | None:
    """The first row of the table's width, if it has one telling name, as in user,page."""
    if not wide:
        return None
    width = sorted(_filled(row.cells) for row in wide)[len(wide) // 2]
    top, *body = [row for row in wide if _filled(row.cells) == width]
    if not any(map(_names_an_id, top.cells)) or _has_digit(top.cells):
        return None
    below = {cell for row in body if row.cells != top.cells for cell in row.cells if cell}
    is_data = below.intersection(top.cells) or (is_known and is_known(*top.cells[:2]))
    return None if is_data else top


def _names_an_id(cell: str) -> bool:
    """A word such as "book" does not, as it may be an item itself."""
    role = role_of(cell) if len(cell) > 1 else None
    return role == "user" or (role == "item" and cell.lower().endswith(("id", "item")))


def _header_with_an_index(rows: list[Row]) -> Row | None:
    """pandas and R write the rows' numbers first, in a column that has no name."""
    at = next((n for n, row in enumerate(rows) if len(row.cells) > 2 and all(row.cells[1:])), -1)
    top, body = rows[at], [row.cells for row in rows[at + 1 :]]
    if at < 0 or top.cells[0] or len(body) < 2:
        return None
    is_named = not _has_number(top.cells) or top.cells[1:] == list(
        map(str, range(len(top.cells) - 1))
    )
    numbers = {cells[0] for cells in body if cells[0].isdecimal()}
    return top if is_named and len(numbers) == len(body) else None


def _unnamed_header(wide: list[Row], needed: int, is_known: IsKnown | None) -> Row | None:
    """A row of words that stands above columns with digits, and does not look like data."""
    if not wide:
        return None
    counting = list(map(str, range(len(wide[0].cells))))
    if wide[0].cells == ["", *counting[:-1]]:  # pandas, with no names
        return wide[0]
    first = next((n for n, row in enumerate(wide) if _has_number(row.cells)), 0)
    if not first:
        first = next((n for n, row in enumerate(wide) if _has_digit(row.cells)), 0)
    if not first or len(wide[first - 1].cells) != len(wide[first].cells):
        return None
    top, body = wide[first - 1], [row.cells for row in wide[first:]]
    if any(len(row.cells) == len(top.cells) == _filled(row.cells) for row in wide[: first - 1]):
        return None  # several rows of words, all of the table's width
    columns = [[cells[i] for cells in body if i < len(cells)] for i in range(len(top.cells))]
    heads = [
        bool(name) and all(_has_digit([cell]) for cell in column if cell)
        for name, column in zip(top.cells, columns, strict=True)
    ]
    like_ids = any(
        name.lower() in _MISSING
        or (name and name in column)
        or (re.search(r"\d", name) and _shape(name) == _shape(column[0]))
        for name, column in zip(top.cells, columns, strict=True)
    )
    if like_ids or (is_known and is_known(*top.cells[:2])):
        return None
    # Pairs need hold no number at all: anna,Heat may stand above dora,2012.
    sure = needed == 3 or sum(heads) > 1 or any(heads[2:]) or (any(heads) and is_known)
    return top if sure else None


def _usual_columns(path: Path, body: list[list[str]], count: int, needed: int) -> list[int]:
    """User, item and rating come first, unless the values speak against that."""
    used = [i for i in range(count) if any(row[i] for row in body if i < len(row))]
    thirds = [number(row[used[2]]) for row in body if needed == 3 and len(row) > used[2]]
    if thirds and all(not value < 1e8 for value in thirds):
        raise DataError(
            f"{path} has no header, and of its {count} columns the third does not hold ratings: "
            'pass `columns` with their numbers, as in `columns="1,2,4"`'
        )
    return used[:needed]


def _is_row(cells: list[str], sound: list[str], chosen: list[int]) -> bool:
    """Whether a line above the first sound row is meant as data."""
    whole = len(cells) == len(sound) and all(cells[i] for i in chosen if i < len(cells))
    rated = any(not math.isnan(number(cells[i])) for i in chosen[2:] if i < len(cells))
    if cells[0].startswith("#") and not (rated and whole):
        return whole and cells[0] != "#" and len(chosen) == 2
    return whole or (rated and len(cells) == len(sound)) or _is_like(cells, sound, chosen)


def _is_like(cells: list[str], sound: list[str], chosen: list[int]) -> bool:
    """Whether a row's user and item look like those of a sound row."""
    ids = [i for i in chosen[:2] if i < len(cells) and cells[i]]
    alike = all(_shape(cells[i]) == _shape(sound[i]) for i in ids if i < len(sound))
    return bool(ids) and alike and (_filled(cells) > 1 or cells[ids[0]].isdecimal())
