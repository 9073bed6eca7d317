"""The columns of a table: between its rules, or at the gaps that its rows share."""

from bisect import bisect
from collections.abc import Collection
from itertools import groupby, pairwise

import numpy as np

from ocrzoo.pages.layout.tables.grid import REACH, Grid
from ocrzoo.pages.layout.tables.pieces import MARKER, Piece, text_rows, usual_height
from ocrzoo.pages.layout.tables.rules import Rules, covered, places

_LEAST_MARKED = 0.25  # of the texts in a grid of rules, for it to be a table
_MOST_LINES_OF_A_CELL = 8
_CROSSING = 0.3  # the most texts that may cross a gap, for each row that has it


def ruled_tables(
    pieces: list[Piece], marked: Collection[int], rules: Rules, frame: np.ndarray
) -> tuple[list[Grid], list[Piece]]:
    """The tables that have rules in both directions, and the pieces that are in none.

    `marked` has the `id` of each piece that is marked as a part of a table.
    """
    tables = []
    for grid in rules.grids(REACH * usual_height(pieces)):
        left, top, right, bottom = grid.extent.tolist()
        inside, outside = list[Piece](), list[Piece]()
        for piece in pieces:
            is_inside = (
                top < piece.middle < bottom and left < (piece.left + piece.right) / 2 < right
            )
            (inside if is_inside else outside).append(piece)
        is_marked = sum(id(piece) in marked for piece in inside) > _LEAST_MARKED * len(inside)
        table = _in_a_grid(inside, grid, frame) if inside else None
        if table and (is_marked or _is_plainly_a_table(table)):
            tables.append(table)
            pieces = outside
    return tables, pieces


def _is_plainly_a_table(table: Grid) -> bool:
    """Rules around a few lines in every cell outweigh a text that looks like paragraphs."""
    rows, columns = table.size
    is_short = all(len(cell.pieces) <= _MOST_LINES_OF_A_CELL for cell in table.cells)
    return is_short and len(table.cells) == rows * columns and rows == table.ruled_rows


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
    if len(xs) < 3:
        return None
    for start, stop in list(pairwise(xs)):
        column = [piece for piece in pieces if start < piece.left and piece.right < stop]
        xs += gaps_between_numbers(text_rows(column), height) if column else []
    table = Grid(pieces, rules, sorted(xs))
    return table if table.ruled_rows > 1 else None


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


def aligned_table(pieces: list[Piece], rules: Rules) -> Grid | None:
    """None unless these texts have two rows and two columns."""
    height, rows = usual_height(pieces), text_rows(pieces)
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    if len(rows) < 2 or not (gaps := aligned_gaps(rows, height)):
        return None
    xs = [left - height / 4, *gaps, right + height / 4]
    return Grid(pieces, Rules(rules.across, rules.upright[:0]), xs)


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
