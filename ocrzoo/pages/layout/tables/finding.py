"""Which parts of a page are tables: grids of rules with text in them, and rows that line up."""

from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from ocrzoo.pages.layout.tables.grid import REACH, Grid
from ocrzoo.pages.layout.tables.pieces import MARKER, Piece, text_rows, usual_height
from ocrzoo.pages.layout.tables.rules import Rules, covered, places

_MOST_LINES_OF_A_CELL = 30  # with more, it is a column of running text in a frame
_LEAST_FILLED = 0.3  # of a table's cells
_FARTHEST_ROW = 4.0  # line heights, between the middles of two rows without rules
_MOST_LONE_ROWS = 3  # that have only one text, between two that have more
_WIDEST_LABEL = 0.7  # of its table's width; a wider text is a paragraph

_CROSSING = 0.3  # the most texts that may cross a gap, for each row that has it


def ruled_tables(
    pieces: list[Piece], rules: Rules, frame: np.ndarray
) -> tuple[list[Grid], list[Piece]]:
    """The tables that have rules in both directions, and the pieces that are in none."""
    tables = []
    for grid in rules.grids(REACH * usual_height(pieces)):
        left, top, right, bottom = grid.extent.tolist()
        inside, outside = list[Piece](), list[Piece]()
        for piece in pieces:
            is_inside = (
                top < piece.middle < bottom and left < (piece.left + piece.right) / 2 < right
            )
            (inside if is_inside else outside).append(piece)
        if len(inside) >= 3 and (table := _in_a_grid(inside, grid, frame)):
            tables.append(table)
            pieces = outside
    return tables, pieces


def _in_a_grid(pieces: list[Piece], rules: Rules, frame: np.ndarray) -> Grid | None:
    height = usual_height(pieces)
    pieces = [part for piece in pieces for part in _split(piece, rules.upright, frame)]
    ruled = places(rules.upright, REACH * height)
    middles = sorted((piece.left + piece.right) / 2 for piece in pieces)
    # Of several rules without text between them, the longest counts.
    left, top, right, bottom = rules.extent.tolist()
    xs = [
        max(same, key=lambda x: covered(rules.upright, x, top, bottom, REACH * height))
        for count, same in groupby(ruled, lambda x: bisect(middles, x))
        if 0 < count < len(middles)
    ]
    xs = _with_own_texts([left, *xs, right], pieces, height)
    if len(xs) < 3 or len(ruled) > 2 * len(xs) + 1:  # as the bars of a chart are
        return None
    for start, stop in list(pairwise(xs)):
        column = [piece for piece in pieces if start < piece.left and piece.right < stop]
        xs += gaps_between_numbers(text_rows(column), height) if column else []
    table = Grid(pieces, rules, sorted(xs))
    rows, columns = table.size
    is_chart = len(places(rules.across, REACH * height)) > 3 * rows + 2
    is_prose = max(len(cell.pieces) for cell in table.cells) > _MOST_LINES_OF_A_CELL * rows / 2
    is_filled = len(table.owners()) >= _LEAST_FILLED * rows * columns and len(table.cells) >= 3
    # The stems of heavy type can line up like rules. Most rows then run across all of them.
    is_prose |= sum(cell.columns == (0, columns - 1) for cell in table.cells) > max(2, rows / 2)
    return table if table.ruled_rows > 1 and is_filled and not (is_chart or is_prose) else None


def _with_own_texts(xs: list[float], pieces: list[Piece], height: float) -> list[float]:
    """Without the columns that have only a part of a wider text."""
    kept, slack = xs[:1], REACH * height
    for x in xs[1:-1]:
        if any(kept[-1] - slack < piece.left and piece.right < x + slack for piece in pieces):
            kept.append(x)
    return [*kept, xs[-1]]


def _split(piece: Piece, upright: np.ndarray, frame: np.ndarray) -> list[Piece]:
    """The parts of a run of words between the rules that cross it."""
    xs, tops, bottoms = upright.T
    crosses = (tops < piece.middle - piece.height / 2) & (piece.middle + piece.height / 2 < bottoms)
    cuts = np.sort(xs[crosses & (piece.left < xs) & (xs < piece.right)]).tolist()
    if not cuts:
        return [piece]
    parts = groupby(
        piece.line.words, lambda word: bisect(cuts, word.shape.points.mean(0) @ frame[0])
    )
    return [Piece.of(piece.line.with_only(list(words)), frame) for _, words in parts]


def aligned_tables(rows: list[list[Piece]], rules: Rules) -> Iterator[tuple[int, int, Grid]]:
    """Among these rows, in reading order: the start and the stop of each table, and the table."""
    for start, stop in _runs(rows):
        pieces = [piece for row in rows[start:stop] for piece in row]
        height, lines = usual_height(pieces), text_rows(pieces)
        left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
        if gaps := aligned_gaps(lines, height):
            xs = [left - height / 4, *gaps, right + height / 4]
            table = Grid(pieces, Rules(rules.across, rules.upright[:0]), xs)
            if _is_tabular(table, lines):
                yield start, stop, table


def _runs(rows: list[list[Piece]]) -> Iterator[tuple[int, int]]:
    """Rows with several texts that follow each other closely."""
    start = stop = 0
    left = right = 0.0
    for number, row in enumerate(rows):
        step = (row[0].middle - rows[number - 1][0].middle) / row[0].height
        is_item = len(row) == 2 and MARKER.fullmatch(row[0].line.text) and not row[1].is_number
        is_wide = max(piece.right - piece.left for piece in row) > _WIDEST_LABEL * (right - left)
        has_several = len(row) > 1 and not is_item
        is_lone = not has_several and (is_wide or number - stop >= _MOST_LONE_ROWS)
        if stop > start and (is_lone or not 0 < step < _FARTHEST_ROW):
            yield start, stop
            start = stop
        if has_several:
            if stop == start:
                start, left, right = number, row[0].left, row[-1].right
            stop, left, right = number + 1, min(left, row[0].left), max(right, row[-1].right)
    if stop > start:
        yield start, stop


def _is_tabular(table: Grid, lines: list[list[Piece]]) -> bool:
    """Addresses, signatures and justified lines stand side by side too, but not so regularly."""
    rows, columns = table.size
    values = [cell for cell in table.cells if cell.columns[0]]
    numbers = sum(cell.pieces[0].is_number and len(cell.pieces) == 1 for cell in values)
    full = sum(len(line) > 1 for line in lines)
    if rows < 2 or len(table.owners()) < 1.5 * _LEAST_FILLED * rows * columns:
        return False
    if 2 * numbers >= len(values):
        return numbers >= 3 and full >= (3 if columns < 4 else 2) and 2 * full >= rows
    is_regular = len(table.cells) >= 0.8 * rows * columns
    return is_regular and rows >= (3 if columns > 2 or table.ruled_rows > 1 else 5)


def aligned_gaps(rows: list[list[Piece]], height: float) -> list[float]:
    """The x of gaps that several rows share, and that few texts cross, as headers do."""
    pieces = np.array([(piece.left, piece.right) for row in rows for piece in row])
    gaps = np.array(
        [(a.right, b.left) for row in rows for a, b in pairwise(row) if a.right < b.left]
    )
    if not len(gaps):
        return []
    # Between two neighbouring ends of texts, nothing changes.
    ends = np.unique(np.round(pieces * 8 / height)) * height / 8
    xs = (ends[1:] + ends[:-1]) / 2
    crossing, chosen = _count_around(pieces, xs), list[float]()
    while len(xs) and len(gaps):
        support = _count_around(gaps, xs)
        scores = np.where(crossing <= _CROSSING * support, support - crossing, 0)
        best = int((scores + np.diff(ends) / np.ptp(ends)).argmax())  # the widest of equals
        if not scores[best]:
            break
        x = float(xs[best])
        gaps = gaps[(gaps[:, 0] > x) | (gaps[:, 1] < x)]
        before = max((one for one in chosen if one < x), default=-np.inf)
        after = min((one for one in chosen if one > x), default=np.inf)
        sides = ((a < pieces[:, 0]) & (pieces[:, 1] < b) for a, b in ((before, x), (x, after)))
        if min(map(np.count_nonzero, sides)) >= 2:
            chosen.append(x)
    return sorted(chosen)


def gaps_between_numbers(rows: list[list[Piece]], height: float) -> list[float]:
    """Within two rules, a gap parts columns only if numbers follow it in most rows."""

    def parts_numbers(x: float) -> bool:
        pairs = [(a, b) for row in rows for a, b in pairwise(row) if a.right < x < b.left]
        numbers = [a for a, b in pairs if b.is_number and not MARKER.fullmatch(a.line.text)]
        return len(numbers) >= max(3, len(rows) / 2)

    return list(filter(parts_numbers, aligned_gaps(rows, height)))


def _count_around(spans: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """For each x, how many of the spans, each a start and an end, hold it."""
    starts, stops = np.sort(spans, axis=0).T
    return np.asarray(starts.searchsorted(xs) - stops.searchsorted(xs))
