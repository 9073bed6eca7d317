"""How a text file of ratings is laid out, judged from its first lines.

DuckDB's own guess takes a padded title for the header, and reads a file with one short row as a
single column. So it is told the layout, and only parses.
"""

from __future__ import annotations

import csv
import gzip
import itertools
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import webencodings

from ocrzoo.errors import DataError, SettingsError, first_line
from ocrzoo.ratings.columns import choose_columns, given_columns, role_of
from ocrzoo.textfile import split_lines

_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_HEAD_LINES = 300
_MAX_LINE = 1 << 20


@dataclass(frozen=True)
class Layout:
    separator: str
    encoding: str
    skip: int  # lines before the first rating
    count: int  # of columns
    header: list[str]
    chosen: list[int]

    def describe(self) -> list[str]:
        return [self.header[i] if self.header else f"column {i + 1}" for i in self.chosen]


def find_layout(
    path: Path, sep: str | None, columns: Sequence[str], roles: Sequence[str]
) -> Layout:
    lines, encoding = read_lines(path)
    head = list(itertools.islice(lines, _HEAD_LINES))
    if sep is not None:
        sep = _SEPARATOR_NAMES.get(sep.lower(), sep)
        if not 1 <= len(sep.encode()) <= 4 or set(sep) & set('"\r\n'):
            raise SettingsError(f"--sep takes up to four characters, tab or space; not {sep!r}")
    separator = sep or _find_separator(head, len(roles))
    rows = {n: row for n, line in enumerate(head) if any(row := cells(line, separator))}
    wide = [
        n for n, row in rows.items() if _filled(row) >= len(roles) and not row[0].startswith("# ")
    ]
    if not rows:
        raise DataError(f"{path} is empty")
    if not wide:
        raise DataError(f"{path}: no line holds {', '.join(roles)}; if they are there, pass --sep")
    header_at = _find_header(rows, wide, columns, roles)
    if header_at is not None:
        header = [name.lstrip("#").strip() for name in rows[header_at]]
        chosen = choose_columns(str(path), header, columns, roles)
        return Layout(separator, encoding, header_at + 1, len(header), header, chosen)
    body = [rows[n] for n in wide]
    count = sorted(map(len, body))[len(body) // 2]
    if columns:
        chosen = given_columns(str(path), [], count, columns, roles)
    else:
        chosen = _usual_columns(path, body, count, len(roles))
    # A faulty first rating must be reported, not skipped as a title.
    first = next(n for n, row in rows.items() if n in wide or _like(row, body[0], chosen))
    return Layout(separator, encoding, first, count, [], chosen)


def read_lines(path: Path) -> tuple[Iterator[str], str]:
    """The lines of a plain or gzipped file, read as they are needed, and its encoding."""

    def blocks() -> Iterator[bytes]:
        try:
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
                while block := file.read(1 << 16):
                    yield block
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(
                f"{path}: {getattr(error, 'strerror', None) or first_line(error)}"
            ) from error

    def lines(texts: Iterable[str]) -> Iterator[str]:
        rest = ""
        for text in texts:
            held = "\r" if text.endswith("\r") else ""  # its \n may open the next block
            *whole, rest = split_lines(rest + text.removesuffix(held))
            rest += held
            if len(rest) > _MAX_LINE:
                raise DataError(f"{path} has a line of over a megabyte: it is no table")
            yield from whole
        yield rest.removesuffix("\r")

    texts, encoding = webencodings.iter_decode(blocks(), "utf-8")
    return lines(texts), encoding.name


def cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    stand_in = "\x1f" if len(separator) > 1 else separator
    try:
        row = next(
            csv.reader(
                [line.replace(separator, stand_in)], delimiter=stand_in, skipinitialspace=True
            ),
            [],
        )
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]


def number(text: str) -> float:
    """The value of a rating with a decimal point or comma; NaN if it is not a number."""
    match = re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text, re.ASCII)
    return float(text.replace(",", ".")) if match else math.nan


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _find_separator(head: list[str], needed: int) -> str:
    """The one that splits most lines into enough columns; of equals, the least likely by chance."""

    def splits(separator: str) -> int:
        return sum(_filled(cells(line, separator)) >= needed for line in head)

    counts = {separator: splits(separator) for separator in _SEPARATORS}
    most = max(counts.values())
    return next(separator for separator, count in counts.items() if count >= 0.6 * most)


def _find_header(
    rows: dict[int, list[str]], wide: list[int], columns: Sequence[str], roles: Sequence[str]
) -> int | None:
    wanted = {name.strip().lower() for name in columns if not name.strip().isdecimal()}
    for n in itertools.islice(rows, 30):
        names = {name.lower() for name in rows[n]}
        named = {role_of(name) for name in names if len(name) > 1} & {"user", "item", "rating"}
        if _filled(rows[n]) >= len(roles) and ((wanted and wanted <= names) or len(named) >= 2):
            return n
    # With unusual names, the header is the last row of words above rows that hold numbers.
    numeric = [n for n in wide if any(not math.isnan(number(cell)) for cell in rows[n])]
    above = [n for n in wide if numeric and n < numeric[0]]
    if above and len(rows[above[-1]]) == len(rows[numeric[0]]):
        words = {cell.lower() for cell in rows[above[-1]]}
        return None if words & {"nan", "inf", "-inf", "na", "n/a", "null"} else above[-1]
    if rows[wide[0]] == ["", *map(str, range(len(rows[wide[0]]) - 1))]:  # pandas, with no names
        return wide[0]
    return None


def _usual_columns(path: Path, body: list[list[str]], count: int, needed: int) -> list[int]:
    """User, item and rating come first, unless the values speak against that."""
    used = [i for i in range(count) if any(row[i] for row in body if i < len(row))]
    firsts = [number(row[used[0]]) for row in body]
    counting = (
        len(used) > 3 and len(body) > 3 and all(b - a == 1 for a, b in itertools.pairwise(firsts))
    )
    thirds = [number(row[used[2]]) for row in body if needed == 3 and len(row) > used[2]]
    if counting or (thirds and all(not value < 1e8 for value in thirds)):
        doubt = "the first only counts the rows" if counting else "the third does not hold ratings"
        raise DataError(
            f"{path} has no header, and of its {count} columns {doubt}: "
            "pass --columns with their numbers, as in --columns 1,2,4"
        )
    return used[:needed]


def _like(row: list[str], sample: list[str], chosen: list[int]) -> bool:
    """Whether a row's user and item look like those of a sound row."""

    def shape(cell: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))

    ids = [i for i in chosen[:2] if i < len(row) and row[i]]
    alike = all(shape(row[i]) == shape(sample[i]) for i in ids if i < len(sample))
    return bool(ids) and alike and (_filled(row) > 1 or row[ids[0]].isdecimal())
