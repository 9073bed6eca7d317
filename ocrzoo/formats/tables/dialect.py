"""How the rows of a text file divide into cells.

Spreadsheets put quotes around a cell. Other tools write it as it is, quotes and all, and a CSV
library would spoil those cells or swallow the rows after them. So quotes count only in a file whose
quotes look like a spreadsheet's.
"""

from __future__ import annotations

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ocrzoo.formats.tables.table import Row
from ocrzoo.limits import MAX_LINE

BLANK = " \t\x1a"  # some old programs end a file with the last
_INSIDE = r'[^"]*(?:""[^"]*)*'  # of a quoted cell
_OPENING = re.compile(rf' *"{_INSIDE}')
_JUDGED_ROWS = 20_000

Lines = Iterable[tuple[int, str]]


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of white space
    quoted: bool

    def split(self, text: str, most: int = -1) -> list[str]:
        """With `most`, the last cell of a row without quoted cells runs to the end of the line."""
        if self.quoted and '"' in text:
            return [cell.strip() for cell, _, _ in self._cells(text)]
        cells = text.split(None if self.separator == " " else self.separator, most)
        return [cell.strip() for cell in cells]

    def rows(self, lines: Lines) -> Iterator[Row]:
        """Every row that is not blank. A quoted cell may span lines."""
        lines = iter(lines)
        ahead: deque[tuple[int, str]] = deque()  # read in search of a closing quote, in vain

        def next_line() -> tuple[int, str] | None:
            return ahead.popleft() if ahead else next(lines, None)

        for number, text in iter(next_line, None):
            whole, further = text, []
            is_open = self.quoted and '"' in text and self._is_open(text)
            while is_open and len(whole) <= MAX_LINE and (line := next_line()):
                further.append(line)
                whole += "\n" + line[1]
                is_open = '"' not in line[1] or self._is_open(whole)
            if further and any("\n" in c and not quoted for c, quoted, _ in self._cells(whole)):
                ahead.extendleft(reversed(further))
                whole = text
            cells = self.split(whole)
            if "".join(cells).strip(BLANK):
                yield Row(number, cells, whole)

    def judged(self, lines: Lines, width: int, is_row: Callable[[list[str]], bool]) -> Dialect:
        """The dialect of these lines of data. `is_row` knows a row by its cells."""
        plain, quoting = Dialect(self.separator, False), Dialect(self.separator, True)
        if self.separator == " ":
            return plain
        cells: list[str] = []  # those in proper quotes
        bare: list[Row] = []  # the rows without any quote
        stray = False
        for row in itertools.islice(quoting.rows(lines), _JUDGED_ROWS):
            own_lines = row.text.split("\n")
            if '"' not in row.text:
                bare.append(row)
            elif own_lines[1:] and all(is_row(plain.split(line)) for line in own_lines if line):
                stray = True  # a quote in one row, and another in a later one
            else:
                for cell, in_quotes, _ in self._cells(row.text):
                    stray |= '"' in cell and not in_quotes
                    cells += [cell] * in_quotes
        needed = [bool(re.search(r'[,;"\n]', cell)) or self.separator in cell for cell in cells]
        if self.separator == "\t":  # these are seldom quoted, so "Stop" keeps its quotes
            escapes = any(set(cell) & set('"\n\t') for cell in cells)
            as_excel = all(needed) and not any("," in row.text for row in bare)
            return quoting if not stray and (escapes or not bare or as_excel) else plain
        if not all(needed) and any(any(row.cells[width:]) for row in bare):
            return plain  # its writer did not quote even the cells that hold a separator
        return quoting if not stray or any(needed) else plain

    def _is_open(self, text: str) -> bool:
        """Whether a cell begins with a quote that the text does not close."""
        cells = self._cells(text)
        return any(not in_quotes and _OPENING.fullmatch(text, at) for _, in_quotes, at in cells)

    def _cells(self, text: str) -> Iterator[tuple[str, bool, int]]:
        """Each cell, whether it stood in proper quotes, and where it begins."""
        quoted_cell, at = re.compile(rf' *"({_INSIDE})" *(?={re.escape(self.separator)}|\Z)'), 0
        while at <= len(text):
            if found := quoted_cell.match(text, at):
                cell, end = found[1].replace('""', '"'), found.end()
            else:
                end = text.find(self.separator, at)
                end = len(text) if end < 0 else end
                cell = text[at:end]
            yield cell, bool(found), at
            at = end + len(self.separator)
