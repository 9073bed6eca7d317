"""The one reader of delimited text, for lists of labels and for tables of ratings.

Spreadsheets put quotes around a cell. Other tools write it as it is, quotes and all, and a CSV
library would spoil those cells or swallow the rows after them. So a cell counts as quoted only if
it is quoted properly, in a file whose quotes look like a spreadsheet's.
"""

from __future__ import annotations

import functools
import itertools
import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import SettingsError
from ocrzoo.io.text_files import lines_of, read_blocks, read_lines
from ocrzoo.limits import MAX_LINE

log = logging.getLogger(__name__)

HEAD_ROWS = 300  # the rows that a table's layout is judged by
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")  # the least likely by chance comes first
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_INSIDE = r'[^"]*(?:""[^"]*)*'  # of a quoted cell
_QUOTING_BLOCKS, _QUOTING_ROWS = 200, 5000  # how much of a file decides about its quotes

RowTest = Callable[[list[str]], bool]


class Row(NamedTuple):
    line: int  # the number of its first line
    cells: list[str]  # without their quotes, but with any spaces around them
    text: str  # as it was written


@dataclass(frozen=True)
class Table:
    """A file and its dialect. `is_data` tells rows from the further lines of a quoted cell."""

    path: Path
    separator: str
    is_data: RowTest
    quoted: bool = True

    @classmethod
    def open(cls, path: Path, is_data: RowTest, separator: str | None = None) -> Table:
        """Without `separator`, it is the one that makes most of the first rows into data."""
        if separator is not None:
            separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
            if not 1 <= len(separator) <= 4 or set(separator) & set('"\r\n'):
                raise SettingsError(
                    f"`sep` takes up to four characters, tab or space; not {separator!r}"
                )
            return cls(path, separator, is_data)
        tables = [cls(path, separator, is_data) for separator in _SEPARATORS]
        counts = [sum(is_data(row.cells) for row in table.head()) for table in tables]
        return next(
            t for t, count in zip(tables, counts, strict=True) if count >= 0.6 * max(counts)
        )

    def head(self) -> list[Row]:
        return list(itertools.islice(self.rows(), HEAD_ROWS))

    def rows(self, start: int = 1) -> Iterator[Row]:
        """Every row from line `start` on that is not blank."""
        return self._rows(itertools.islice(read_lines(self.path), start - 1, None))

    def split(self, text: str) -> list[str]:
        if self.separator == " ":
            return text.split()
        if not (self.quoted and '"' in text):
            return text.split(self.separator)
        return [cell for cell, _, _ in self._cells(text)]

    def judge_quotes(self, start: int, open_ended: int | None = None) -> Table:
        """The same table, with `quoted` decided by its rows from line `start` on.

        `open_ended` is the number of columns of a list whose last cell may hold bare separators.
        """
        blocks = (block for block in read_blocks(self.path) if '"' in block[1])
        lines = lines_of(itertools.islice(blocks, _QUOTING_BLOCKS))
        cells: list[str] = []  # those in proper quotes
        plain_rows, stray, bare_comma, too_wide = 0, False, False, False
        for row in self._rows(line for line in lines if line[0] >= start):
            if '"' not in row.text:
                plain_rows += 1
                bare_comma |= "," in row.text
                too_wide |= bool(open_ended and any(row.cells[open_ended:]))
                continue
            for cell, in_quotes, _ in self._cells(row.text):
                stray |= '"' in cell and not in_quotes
                cells += [cell] * in_quotes
            if len(cells) > _QUOTING_ROWS:
                break
        needed = [bool(re.search(r'[,;"\n]', cell)) or self.separator in cell for cell in cells]
        if self.separator == "\t":  # these are seldom quoted, so "Stop" keeps its quotes
            escapes = any(set(cell) & set('"\n\t') for cell in cells)
            quoted = not stray and (escapes or not plain_rows or (all(needed) and not bare_comma))
        elif open_ended:
            quoted = not stray and (all(needed) or not too_wide)
        else:
            quoted = not stray or any(needed)
        return replace(self, quoted=quoted and self.separator != " ")

    def report_unused(self, rows: Sequence[Row], taken_as: str) -> None:
        """Say which lines were not read as data, and why."""
        for row in rows[:3]:
            log.info("%s, line %d is taken as %s: %r", self.path, row.line, taken_as, row.text[:80])
        if rest := [str(row.line) for row in rows[3:]]:
            shown = ", ".join(rest[:20]) + (f" and {len(rest) - 20:,} more" if rest[20:] else "")
            log.info("%s: so are the lines %s", self.path, shown)

    def _rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
        lines, blank = iter(lines), self.separator + ' \t"\x1a'
        ahead: deque[tuple[int, str]] = deque()  # read in search of a closing quote, in vain
        joins = self.quoted and self.separator != " "
        while entry := ahead.popleft() if ahead else next(lines, None):
            number, text = entry
            if joins and '"' in text:
                text = self._joined(text, ahead, lines)
            if text.strip(blank):
                yield Row(number, self.split(text), text)

    def _joined(
        self, text: str, ahead: deque[tuple[int, str]], lines: Iterator[tuple[int, str]]
    ) -> str:
        """A line, with the lines after it that belong to its quoted cells."""
        closing = _patterns(self.separator)[2]
        while len(text) <= MAX_LINE and self._is_open(text):
            inside: list[tuple[int, str]] = []
            size, closed = 0, False
            while size <= MAX_LINE and (entry := ahead.popleft() if ahead else next(lines, None)):
                inside.append(entry)
                size += len(entry[1]) + 1
                if '"' in entry[1].replace('""', ""):
                    closed = bool(closing.match(entry[1]))
                    break
            # If the lines are rows by themselves, the quote was only a character.
            alone = [self.is_data(self.split(line)) for _, line in inside if line.strip()]
            if not closed or (2 * sum(alone) > len(alone) and self.is_data(self.split(text))):
                ahead.extendleft(reversed(inside))
                break
            text = "\n".join([text, *(line for _, line in inside)])
        return text

    def _is_open(self, text: str) -> bool:
        """Whether a cell begins with a quote that the text does not close."""
        opening = _patterns(self.separator)[1]
        cells = self._cells(text)
        return any(not in_quotes and opening.fullmatch(text, at) for _, in_quotes, at in cells)

    def _cells(self, text: str) -> Iterator[tuple[str, bool, int]]:
        """Each cell, whether it stood in proper quotes, and where it begins."""
        quoted_cell, at = _patterns(self.separator)[0], 0
        while at <= len(text):
            if found := quoted_cell.match(text, at):
                cell, end = found[1].replace('""', '"'), found.end()
            else:
                end = text.find(self.separator, at)
                end = len(text) if end < 0 else end
                cell = text[at:end]
            yield cell, bool(found), at
            at = end + len(self.separator)


@functools.cache
def _patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    """A quoted cell; one without its closing quote; and a line that closes one."""
    end = rf'" *(?={re.escape(separator)}|\Z)'
    return (
        re.compile(rf' *"({_INSIDE}){end}'),
        re.compile(rf' *"{_INSIDE}'),
        re.compile(_INSIDE + end),
    )
