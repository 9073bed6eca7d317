"""The rows and the cells of a table, from its texts, its rules and its columns."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from ocrzoo.pages.layout.tables.pieces import Piece, text_rows, usual_height
from ocrzoo.pages.layout.tables.rules import Rules, covered, places

REACH = 0.4  # line heights, within which two rules are one
_CLOSE = 1.7  # line heights, between the middles of two lines of one cell
_BLANK = 1.5  # times the distance between a table's close lines

Span = tuple[int, int]  # the first and the last


@dataclass
class GridCell:
    rows: Span
    columns: Span
    pieces: list[Piece]


class Grid:
    """A table.

    Attributes:
        xs: The edges of its columns.
        ys: The edges of its rows.
        cells: Those that hold text, row by row.
    """

    def __init__(self, pieces: list[Piece], rules: Rules, xs: list[float]) -> None:
        self._rules, self._height, self.xs = rules, usual_height(pieces), xs
        self._reach = REACH * self._height
        ruled = self._ruled_edges(pieces)
        by_band = groupby(sorted(pieces, key=_middle), lambda piece: bisect(ruled, piece.middle))
        bands = [text_rows(band) for _, band in by_band]
        count = sum(map(len, bands))
        self.ruled_rows = len(bands)
        rows = [
            row
            for number, band in enumerate(bands)
            for row in self._rows(band, 2 * len(band) > count and (number > 0 or len(bands) == 1))
        ]
        self.ys = self._row_edges(rows, places(rules.across, self._reach))
        self.cells = [cell for number, row in enumerate(rows) for cell in self._cells(number, row)]
        self._span_rows()
        self._span_columns()
        self.cells.sort(key=lambda cell: (cell.rows[0], cell.columns[0]))

    @property
    def size(self) -> tuple[int, int]:
        """The number of rows, and that of columns."""
        return len(self.ys) - 1, len(self.xs) - 1

    def owners(self) -> dict[tuple[int, int], GridCell]:
        """The cell that covers each row and column."""
        return {place: cell for cell in self.cells for place in _places(cell)}

    def _columns_of(self, piece: Piece) -> Span:
        slack = min(self._reach, (piece.right - piece.left) / 2)
        inner = self.xs[1:-1]
        return bisect(inner, piece.left + slack), bisect(inner, piece.right - slack)

    def _ruled_edges(self, pieces: list[Piece]) -> list[float]:
        """The rules that run across a whole column, as an underline does not."""
        texts: dict[Span, list[float]] = defaultdict(list)
        for piece in pieces:
            texts[self._columns_of(piece)] += piece.left - self._reach, piece.right + self._reach
        widths = [(min(ends), max(ends)) for (a, b), ends in texts.items() if a == b]
        return [
            y
            for y in places(self._rules.across, self._reach)
            if any(covered(self._rules.across, y, *ends, self._reach) == 1 for ends in widths)
        ]

    def _rows(self, band: list[list[Piece]], is_body: bool) -> Iterator[list[Piece]]:
        """The lines between two rules are one row, unless they are a list of entries."""
        entries = [line for line in band if self._has_label(line) and self._numbers(line)]
        is_list = is_body or len(entries) > 1 or sum(len(self._numbers(x)) > 1 for x in band) > 2
        gaps = [line[0].middle - above[0].middle for above, line in pairwise(band)]
        row, details = band[0], self._details(band, gaps)
        for number, (line, gap) in enumerate(zip(band[1:], gaps, strict=True), 1):
            repeats = self._numbers(line) & self._numbers(row)
            is_labelled = self._has_label(line) and any(not self._columns_of(p)[0] for p in row)
            is_apart = gap > _CLOSE * self._height and len(row) > 1
            is_new = is_list and (repeats or is_labelled or is_apart)
            if (is_new or self._is_under(line, row)) and number not in details:
                yield row
                row = []
            row = row + line
        yield row

    def _details(self, band: list[list[Piece]], gaps: list[float]) -> set[int]:
        """Where blank lines part the entries, as on an invoice: the lines under each amount."""
        blank = _BLANK * sorted(gaps or [0])[len(gaps) // 4]
        starts = [0, *(number for number, gap in enumerate(gaps, 1) if gap > blank), len(band)]
        has_amount = [len(self.xs) - 2 in self._numbers(line) for line in band]
        entries = [
            range(first + 1, end)
            for first, end in pairwise(starts)
            if has_amount[first] and not any(has_amount[first + 1 : end])
        ]
        return set().union(*entries) if len(entries) > max(1, sum(has_amount) / 2) else set()

    def _has_label(self, line: list[Piece]) -> bool:
        return not self._columns_of(line[0])[0] and not line[0].continues

    def _numbers(self, line: list[Piece]) -> set[int]:
        """The columns, past the first, in which it has a number."""
        return {self._columns_of(piece)[0] for piece in line if piece.is_number} - {0}

    def _is_under(self, line: list[Piece], row: list[Piece]) -> bool:
        """Whether one has a text for several columns, in which the other has texts of their own."""
        own, others = ({*map(self._columns_of, some)} for some in (line, row))
        return any(
            sum(first <= a and b <= last for a, b in narrow) > 1
            for wide, narrow in ((own, others), (others, own))
            for first, last in wide - narrow
        )

    def _row_edges(self, rows: list[list[Piece]], ruled: list[float]) -> list[float]:
        """At a rule, or else midway between the texts of two rows."""
        tops, bottoms = ([end(map(_middle, row)) for row in rows] for end in (min, max))
        beyond = 1.5 * self._height
        edges = []
        for above, below in zip(
            [tops[0] - beyond, *bottoms], [*tops, bottoms[-1] + beyond], strict=True
        ):
            between = [y for y in ruled if above < y < below]
            edges.append(between[len(between) // 2] if between else (above + below) / 2)
        return edges

    def _cells(self, number: int, row: list[Piece]) -> list[GridCell]:
        cells: list[GridCell] = []
        for piece in sorted(row, key=self._columns_of):
            first, last = self._columns_of(piece)
            if cells and first <= cells[-1].columns[1]:
                cells[-1].columns = cells[-1].columns[0], max(last, cells[-1].columns[1])
                cells[-1].pieces.append(piece)
            else:
                cells.append(GridCell((number, number), (first, last), [piece]))
        return cells

    def _span_rows(self) -> None:
        """Where a rule between two rows leaves out a column, its cell goes on across it."""
        across, owners = self._rules.across, self.owners()
        broken = []
        for row, y in enumerate(self.ys[1:-1]):
            near = across[abs(across[:, 0] - y) <= self._reach]
            shares = [
                covered(near, y, a, b, self._reach) for a, b in pairwise(self.xs) if len(near)
            ]
            broken += [(row, shares)] if shares and min(shares) <= 0.3 < 0.7 < max(shares) else []
        for row, shares in broken + broken[::-1]:  # a text may stand high or low in its cell
            for column in range(len(shares)):
                self._merge_down(owners, row, column, shares)

    def _merge_down(
        self, owners: dict[tuple[int, int], GridCell], row: int, column: int, shares: list[float]
    ) -> None:
        above, below = owners.get((row, column)), owners.get((row + 1, column))
        cell = above or below
        if not cell or above is below or max(shares[cell.columns[0] : cell.columns[1] + 1]) > 0.3:
            return
        if above and below:
            last, first = max(above.pieces, key=_middle), min(below.pieces, key=_middle)
            is_close = first.middle - last.middle < _CLOSE * self._height
            if above.columns != below.columns or not is_close or first.is_number:
                return
            above.rows, above.pieces = (above.rows[0], below.rows[1]), above.pieces + below.pieces
            self.cells.remove(below)
        else:
            other = row + 1 if above else row
            if any((other, one) in owners for one in range(cell.columns[0], cell.columns[1] + 1)):
                return
            cell.rows = min(cell.rows[0], other), max(cell.rows[1], other)
        owners.update(dict.fromkeys(_places(cell), cell))

    def _span_columns(self) -> None:
        """Where an upright rule leaves out a row, a cell takes in the empty ones beside it."""
        upright, owners = self._rules.upright, self.owners()
        ruled = {n for n, x in enumerate(self.xs) if (abs(upright[:, 0] - x) <= self._reach).any()}

        def is_open(cell: GridCell, edge: int, column: int) -> bool:
            first, last = cell.rows
            is_taken = any((row, column) in owners for row in range(first, last + 1))
            if is_taken or edge not in ruled or not 0 <= column < self.size[1]:
                return False
            ends = self.ys[first], self.ys[last + 1]
            return covered(upright, self.xs[edge], *ends, self._reach) < 0.3

        for cell in self.cells:
            first, last = cell.columns
            while is_open(cell, first, first - 1):
                first -= 1
            while is_open(cell, last + 1, last + 1):
                last += 1
            cell.columns = first, last
            owners.update(dict.fromkeys(_places(cell), cell))


def _middle(piece: Piece) -> float:
    return piece.middle


def _places(cell: GridCell) -> Iterator[tuple[int, int]]:
    rows, columns = (range(first, last + 1) for first, last in (cell.rows, cell.columns))
    return ((row, column) for row in rows for column in columns)
