"""A table, whatever its source: its first rows to choose columns by, and then those columns."""

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import DataError, suggest
from ocrzoo.formats.tables.numbers import number, plain_value, with_doubtful_mark
from ocrzoo.formats.tables.times import read_dates
from ocrzoo.limits import MAX_RATINGS
from ocrzoo.system.machine import available_memory

HEAD_ROWS = 300  # the rows that a table's layout is judged by
_BYTES_PER_ROW = 70  # at the peak of reading and shuffling
_TOTAL = re.compile(r"(grand |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal")


class Row(NamedTuple):
    number: int  # from 1: its first line in a text file, or else its place among the rows
    cells: list[str]  # without their quotes and outer spaces
    text: str = ""  # as a text file has it


class Texts(NamedTuple):
    """A column as the texts that occur in it, and each row's number among them."""

    spellings: list[str]
    codes: np.ndarray

    def cells(self) -> list[str]:
        return [self.spellings[code] for code in self.codes.tolist()]


class Numbers(NamedTuple):
    """A column of numbers or times. Where `plain` is NaN, `rest` may hold a cell to interpret."""

    plain: np.ndarray
    rest: Texts | None = None

    def completed(self, interpret: Callable[[list[str]], Sequence[float]]) -> np.ndarray:
        if self.rest is None:
            return self.plain
        with np.errstate(over="ignore"):  # what is too large becomes infinite, and so a fault
            rest = np.asarray(interpret(self.rest.spellings)).astype(self.plain.dtype)
        return np.where(np.isnan(self.plain), rest[self.rest.codes], self.plain)


class Columns(NamedTuple):
    """What `Table.read` gives. The table's `values` and `times` complete the numbers."""

    texts: list[Texts]
    values: Numbers | None
    times: Numbers | None
    too_wide: np.ndarray | bool = False  # marks the rows with cells after the last column


class Table(ABC):
    """Opening one reads only its beginning.

    Attributes:
        name: The file, or what it is, for messages.
        header: The names of the columns; empty if it has none.
        width: The number of columns.
        head: The cells of the first rows of data.
        separator: That of a text file.
    """

    separator: str | None = None

    def __init__(self, name: str, header: list[str], width: int | None = None) -> None:
        self.name, self.header, self.width = name, header, width or len(header)
        self.head = [row.cells for row in itertools.islice(self.rows(), HEAD_ROWS)]

    @abstractmethod
    def rows(self, start: int = 0) -> Iterator[Row]:
        """The rows of data one by one, from this index on. Blank lines do not count."""

    @abstractmethod
    def read(
        self, texts: Sequence[int], value: int | None = None, time: int | None = None
    ) -> Columns:
        """Whole columns, far faster than by `rows`. Raises DataError past the limit on rows."""

    def values(self, column: int, read: Numbers) -> np.ndarray:
        """float32, with NaN for what is no number. Raises DataError for a value such as 1,200."""
        if read.rest is not None:
            plain = read.plain[np.isfinite(read.plain)]
            seen = ["0.5"] if (plain % 1).any() else ["0"][: len(plain)]
            cells = [*read.rest.spellings, *seen, *self.cells(column)]
            if text := with_doubtful_mark(cells, self.separator):
                code = list(map(plain_value, read.rest.spellings)).index(text)
                row = next(self.rows(int(np.argmax(read.rest.codes == code))))
                raise DataError(
                    f"{self.name}, {self.place(row)}: the value {text} could hold a decimal "
                    f"{'comma' if ',' in text else 'point'} or a thousands mark: save the values "
                    "without thousands marks, and not with exactly three decimals"
                )
        return read.completed(lambda texts: [number(plain_value(text)) for text in texts])

    def times(self, column: int, read: Numbers) -> np.ndarray:
        """Numbers stay as they are, dates become seconds since 1970, and anything else is NaN.

        Raises DataError if the dates could have the day first as well as the month.
        """
        if self.holds_numbers(column):
            return read.completed(lambda texts: [number(plain_value(text)) for text in texts])
        return read.completed(lambda texts: read_dates(self.name, texts))

    def place(self, row: Row) -> str:
        return f"{'line' if self.separator else 'row'} {row.number}"

    def title(self, column: int) -> str:
        return self.header[column] if self.header else f"column {column + 1}"

    def cells(self, column: int) -> list[str]:
        """The first cells of a column, without the empty ones."""
        return [row[column] for row in self.head if column < len(row) and row[column]]

    def filled_columns(self) -> list[int]:
        return [column for column in range(self.width) if self.cells(column)]

    def most(self, column: int, test: Callable[[str], object]) -> bool:
        """Whether most of a column's first cells pass the test."""
        cells = self.cells(column)
        return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)

    def holds_numbers(self, column: int, below: float = math.inf) -> bool:
        return self.most(column, lambda cell: number(plain_value(cell)) < below)

    def counts_rows(self, column: int) -> bool:
        """Whether a column goes up by one in each row or, as after a filter, in most of many."""
        steps = [b - a for a, b in itertools.pairwise(map(number, self.cells(column)))]
        if len(steps) < 3 or not all(step >= 1 and step.is_integer() for step in steps):
            return False
        return max(steps) == 1 or len(steps) >= 20

    def column_named(self, name: str) -> int:
        """The position of the column with this name, or with this number from 1."""
        names, name = [cell.strip().lower() for cell in self.header], str(name).strip().lower()
        if names.count(name) > 1:
            raise DataError(
                f"{self.name} has several columns {name!r}: give `columns` their numbers"
            )
        if name in names:
            return names.index(name)
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        hint = suggest(name, self.header) if names else f"it has no header: use 1 to {self.width}"
        raise DataError(f"{self.name} has no column {name!r}; {hint}")


def plain_name(name: str) -> str:
    """A column's name in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def is_total(cells: Sequence[str]) -> bool:
    """Whether a row begins like the sum under a spreadsheet."""
    return bool(_TOTAL.fullmatch(next(filter(None, cells), "").lower().strip(" :")))


def row_limit(name: str) -> Callable[[int], None]:
    """A check of a number of rows against the fixed limit, and the memory that is free now."""
    free = available_memory()

    def check(rows: int) -> None:
        if rows > MAX_RATINGS:
            raise DataError(f"{name} has more than the limit of {MAX_RATINGS:,} rows")
        if rows > free // _BYTES_PER_ROW:
            raise DataError(
                f"{name} has more than {free // _BYTES_PER_ROW:,} rows, which is the limit with "
                f"{free / 1e9:.1f} GB of memory free"
            )

    return check
