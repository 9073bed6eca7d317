"""From the lines of a page to its headings, paragraphs and tables, in reading order."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import Box, LineShape, axes, by_direction, main_angle
from ocrzoo.pages.layout.order import reading_order
from ocrzoo.pages.layout.paragraphs import Style, paragraphs
from ocrzoo.pages.layout.tables.finding import aligned_tables, ruled_tables
from ocrzoo.pages.layout.tables.grid import Grid, GridCell
from ocrzoo.pages.layout.tables.pieces import Piece, text_rows, usual_height
from ocrzoo.pages.layout.tables.rules import Rules, skew_of_rules
from ocrzoo.pages.page import Block, Cell, Line

_LONG = 20  # line heights: shorter lines do not tell the skew exactly enough to follow a rule


def find_blocks(
    lines: Sequence[Line], grey: Image.Image, right_to_left: bool = False
) -> list[Block]:
    """`lines` are runs of words in any order. Text in another direction than most comes last."""
    groups = by_direction([line.shape for line in lines])
    return [
        block
        for group in groups
        for block in _in_one_direction([lines[n] for n in group], grey, right_to_left)
    ]


def _in_one_direction(lines: list[Line], grey: Image.Image, right_to_left: bool) -> Iterator[Block]:
    angle = main_angle([line.shape for line in lines])
    is_scanned = all(line.source == "ocr" for line in lines)
    if is_scanned and max(line.shape.length / line.shape.height for line in lines) < _LONG:
        angle = skew_of_rules(grey, angle)
    frame = axes(angle)
    pieces = [Piece.of(line, frame) for line in lines]
    height, style = usual_height(pieces), Style.of(lines)
    rules = Rules(np.empty((0, 3)), np.empty((0, 3)))
    if sum(len(row) > 1 or len(row[0].line.words) > 1 for row in text_rows(pieces)) > 1:
        rules = Rules.find(grey, angle, height)
    tables, pieces = ruled_tables(pieces, rules, frame)
    # For the order, a ruled table is one line across its top.
    ends = ([(table.xs[0], table.ys[0]), (table.xs[-1], table.ys[0])] for table in tables)
    shapes = [piece.line.shape for piece in pieces]
    shapes += [LineShape(np.array(points) @ frame, height) for points in ends]
    waiting: list[tuple[int, list[Piece]]] = []  # rows, each with the number of its group of rows

    def flushed() -> Iterator[Block]:
        rows, done = [sorted(row, key=lambda piece: piece.left) for _, row in waiting], 0
        for start, stop, table in [*aligned_tables(rows, rules), (len(rows), len(rows), None)]:
            for _, group in groupby(waiting[done:start], lambda entry: entry[0]):
                yield from paragraphs([row for _, row in group], style)
            if table:
                yield _table(table, frame, grey.size, right_to_left)
            done = stop
        waiting.clear()

    for number, group in enumerate(reading_order(shapes, right_to_left)):
        for row in group:
            if texts := [pieces[n] for n in row if n < len(pieces)]:
                waiting.append((number, texts))
            for table in (tables[n - len(pieces)] for n in row if n >= len(pieces)):
                yield from flushed()
                yield _table(table, frame, grey.size, right_to_left)
    yield from flushed()


def _table(grid: Grid, frame: np.ndarray, size: tuple[int, int], right_to_left: bool) -> Block:
    owners, step = grid.owners(), -1 if right_to_left else 1
    places = product(*map(range, grid.size))
    empty = [GridCell((r, r), (c, c), []) for r, c in places if (r, c) not in owners]
    everything = sorted(grid.cells + empty, key=lambda cell: (cell.rows[0], step * cell.columns[0]))
    corners = np.array(
        [
            list(product((grid.xs[first], grid.xs[last + 1]), (grid.ys[top], grid.ys[bottom + 1])))
            for (top, bottom), (first, last) in ((cell.rows, cell.columns) for cell in everything)
        ]
    )
    corners = corners @ frame
    boxes = Box.within(np.hstack([corners.min(axis=1), corners.max(axis=1)]), size)
    cells, printed = [], []
    rows: list[list[Line]] = [[] for _ in range(grid.size[0])]
    for cell, box in zip(everything, boxes, strict=True):
        lines = [Line.joined([one.line for one in row[::step]]) for row in text_rows(cell.pieces)]
        (top, bottom), (first, last) = cell.rows, cell.columns
        column = grid.size[1] - 1 - last if right_to_left else first
        text = " ".join(line.text for line in lines)
        cells.append(Cell(top, column, bottom - top + 1, last - first + 1, text, box))
        rows[top] += lines
        printed += lines
    lines = [Line.joined(row) for row in rows if row]
    return Block("table", tuple(lines), tuple(printed), tuple(cells))
