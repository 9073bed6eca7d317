"""Finding the separator, the title and the header of a text file, from its first rows."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.formats.tables.dialect import Dialect
from ocrzoo.formats.tables.numbers import is_number
from ocrzoo.formats.tables.table import HEAD_ROWS, Row
from ocrzoo.formats.tables.text import TextTable
from ocrzoo.io.text_files import read_lines

_SEPARATORS = ("::", "\t", ";", ",", "|", " ")  # the least likely by chance comes first
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_MISSING = {"nan", "inf", "-inf", "na", "n/a", "null", "none", "?", "-"}
_TITLE_ROWS = 30
_MANY_ROWS = 3  # under a word, so many numbers are no chance


class Hints(NamedTuple):
    """What a caller knows of its kind of table.

    Attributes:
        names: The number of a row's cells that are usual names of columns. Two make a header.
        is_data: Whether a row is surely one of data. Others may be so too.
        least: The number of cells that a row needs.
    """

    names: Callable[[list[str]], int]
    is_data: Callable[[list[str]], bool] = lambda cells: False
    least: int = 2


def probe(path: Path, hints: Hints, separator: str | None = None) -> TextTable:
    """Raises DataError if the file has no rows of several cells, or data above its header."""
    filled = (line for line in read_lines(path) if line[1].strip())
    lines = list(itertools.islice(filled, HEAD_ROWS))
    if not lines:
        return TextTable(path, ",", [], 0, [], 1, hints.is_data)
    tried = {one: list(Dialect(one, one != " ").rows(lines)) for one in _separators(separator)}
    separator = _best_separator(tried, hints)
    rows = tried[separator]
    wide = [row for row in rows if _is_wide(row, hints) and not _is_comment(row, rows[-1])]
    header = _find_header(rows, wide, hints)
    body = [row.cells for row in wide if not header or row.number > header.number]
    if not (body or header):
        raise DataError(f"{path}: no line has several columns; if they are there, pass `sep`")
    names = Dialect(separator, separator != " ").split(header.text.lstrip("# ")) if header else []
    width = len(names) or median_high(map(len, body))
    usual = (cells for cells in body if len(cells) == width)
    sound = next(filter(hints.is_data, body), None) or next(usual, [])

    def is_like_data(cells: list[str]) -> bool:
        return hints.is_data(cells) or _begins_alike(cells, sound)

    def is_row(cells: list[str]) -> bool:
        is_whole = len(cells) == width and _filled(cells) >= _filled(sound)
        return hints.is_data(cells) or (is_whole and _begins_alike(cells, sound))

    if header:
        start = header.number + 1 + header.text.count("\n")
        for row in rows[: rows.index(header)]:
            if is_row(row.cells) and not _is_comment(row, rows[-1]):
                raise DataError(
                    f"{path}, line {row.number} looks like data, but stands above the header "
                    f"on line {header.number}: move it below, or delete it"
                )
    else:  # a faulty first row must be reported, not skipped as a title
        data = (row for row in rows if not _is_comment(row, rows[-1]))
        start = next(r.number for r in data if is_like_data(r.cells) or _fills(r.cells, body))

    above = [row for row in rows if row.number < start]
    return TextTable(path, separator, names, width, above, start, is_row)


def _separators(given: str | None) -> tuple[str, ...]:
    if given is None:
        return _SEPARATORS
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if not 1 <= len(separator.encode()) <= 4 or set(separator) & set('"\r\n'):
        raise SettingsError(f"`sep` takes up to four characters, tab or space; not {given!r}")
    return (separator,)


def _best_separator(tried: dict[str, list[Row]], hints: Hints) -> str:
    """Of those that make most rows into data, or else into several cells, the likeliest."""
    tests: tuple[Callable[[Row], bool], ...] = (
        lambda row: _is_wide(row, hints) and hints.is_data(row.cells),
        lambda row: _filled(row.cells) > 1,
    )
    for test in tests:
        counts = {separator: sum(map(test, rows)) for separator, rows in tried.items()}
        if any(counts.values()):
            break
    likely = [one for one, count in counts.items() if count >= 0.6 * max(counts.values())]

    def merit(separator: str) -> tuple[bool, ...] | tuple[bool, bool, int]:
        rows = [row.cells for row in tried[separator]] or [[]]
        has_header = any(hints.names(cells) > 1 for cells in rows[:_TITLE_ROWS] if cells[1:])
        if separator == " " and not all(map(is_number, rows[-1])):  # as in titles and dates
            return has_header, False, 0
        return has_header, separator in _SEPARATORS[:2], sorted(map(len, rows))[len(rows) // 4]

    return max(likely, key=merit)


def _find_header(rows: list[Row], wide: list[Row], hints: Hints) -> Row | None:
    """The row with usual names, or else the last of the first rows that is unlike those below."""
    for row in rows[:_TITLE_ROWS]:
        if len(row.cells) >= hints.least and hints.names(row.cells) > 1:
            return row
    header = None
    for at, row in enumerate(wide[:_TITLE_ROWS]):
        below = [other.cells for other in wide[at + 1 :] if other.cells != row.cells]
        if not (below and _fills(row.cells, below)):
            continue
        if row.cells == ["", *map(str, range(len(row.cells) - 1))]:  # pandas, without names
            return row
        columns = [_column(n, below) for n in range(len(row.cells))]
        if hints.is_data(row.cells) or any(map(_belongs, row.cells, columns)):
            break
        if _is_header(row.cells, columns, below, hints):
            header = row
    return header


def _belongs(cell: str, column: list[str]) -> bool:
    """Whether a cell is like those of data in its column."""
    is_alike = _kind(cell) and _shape(cell) in map(_shape, column)
    return bool(is_alike) or cell in column or cell.lower() in _MISSING


def _is_header(
    top: list[str], columns: list[list[str]], below: list[list[str]], hints: Hints
) -> bool:
    """Whether it has names where numbers or codes follow."""
    telling = [
        at
        for at, (name, column) in enumerate(zip(top, columns, strict=True))
        if not name[:1].isdigit()
        and sum(_kind(cell) > _kind(name) for cell in column) > 0.9 * len(column)
    ]
    # A table of pairs need hold no number at all: anna,Heat may stand above dora,2012.
    is_sure = any(at >= 2 or len(below) >= _MANY_ROWS or not top[at] for at in telling)
    has_only_data_below = sum(map(hints.is_data, below)) > 0.9 * len(below)
    return is_sure or len(telling) + has_only_data_below > 1 or hints.names(top) > 0


def _fills(cells: list[str], body: list[list[str]]) -> bool:
    """Whether a row has the columns of the body. pandas and R give the first of them no name."""
    width = median_high(map(len, body))
    used = [at for at in range(width) if 2 * len(_column(at, body)) > len(body)]
    needed = [at for at in used if at or len(used) < 3]
    return all(any(cells[at : at + 1]) for at in needed) and not any(cells[width:])


def _column(at: int, rows: list[list[str]]) -> list[str]:
    """Its cells that are filled."""
    return [cells[at] for cells in rows if any(cells[at : at + 1])]


def _begins_alike(cells: list[str], sound: list[str]) -> bool:
    """Whether a row's first cells have the shapes of those of a sound row."""
    first = [(a, b) for a, b in zip(cells, sound, strict=False) if a][:2]
    alike = all(_shape(a) == _shape(b) for a, b in first)
    return alike and (len(first) > 1 or any(_kind(cell) for cell, _ in first))


def _is_comment(row: Row, last: Row) -> bool:
    """A line that begins with "# ", unless that is part of an id."""
    alike = list(map(is_number, row.cells)) == list(map(is_number, last.cells))
    return bool(re.match(r"#\s", row.text)) and not (alike and row.cells[0] != "#")


def _is_wide(row: Row, hints: Hints) -> bool:
    return _filled(row.cells) >= hints.least or (row.cells[1:] != [] and hints.is_data(row.cells))


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _kind(cell: str) -> int:
    """2 for a number, 1 for a code such as u7, a date or a file's name, and 0 for words."""
    return 2 if is_number(cell) else int(bool(re.match(r"\d|\S*(\d|\w[./@]\w)\S*$", cell)))


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))
