"""From the lines of a page to its blocks, in reading order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from statistics import median

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import Box, LineShape, by_direction
from ocrzoo.pages.layout.levels import levels_of
from ocrzoo.pages.layout.marking import mark_blocks
from ocrzoo.pages.layout.order import reading_order
from ocrzoo.pages.layout.regions import Region, find_regions
from ocrzoo.pages.layout.tables.grid import Grid, GridCell
from ocrzoo.pages.layout.tables.pieces import Piece, text_rows, usual_height
from ocrzoo.pages.layout.view import View
from ocrzoo.pages.page import Block, Cell, Line
from ocrzoo.text.decoding.direction import has_right_to_left

_SOLID = "table", "figure"  # their texts take no part in the order, and may run in any direction
_WIDEST_SPACE = 3.0  # line heights


def find_blocks(
    lines: Sequence[Line], grey: Image.Image, right_to_left: bool = False
) -> list[Block]:
    """`lines` are runs of words in any order. Text in another direction than most comes last."""
    blocks: list[Block] = []
    waiting = [[lines[n] for n in group] for group in by_direction([one.shape for one in lines])]
    while waiting:
        view = View.of(waiting[0], [line for group in waiting[1:] for line in group], grey)
        regions, others = _without_other_directions(view, len(waiting[0]), right_to_left)
        regions = _in_order([r for r in regions if r.pieces or not blocks], view, right_to_left)
        own = [_block(region, view.frame, grey.size, right_to_left) for region in regions]
        levels = levels_of(regions, view.pieces, right_to_left)
        blocks += [replace(block, level=level) for block, level in zip(own, levels, strict=True)]
        groups = ([line for line in group if id(line) in others] for group in waiting[1:])
        waiting = [group for group in groups if group]
    return blocks


def _without_other_directions(
    view: View, level: int, right_to_left: bool
) -> tuple[list[Region], set[int]]:
    """The regions of the first `level` pieces, and the `id` of each line that is in none."""
    marked, others = [], set[int]()
    for block in mark_blocks(view.nodes, right_to_left):
        kept = [number for number in block.members if number < level]
        is_label = block.kind == "figure" and len(block.members) < level
        if is_label or (block.kind == "table" and 2 * len(kept) >= len(block.members)):
            kept = block.members
        others |= {id(view.pieces[n].line) for n in set(block.members).difference(kept)}
        marked += [block._replace(members=kept)] if kept else []
    regions = find_regions(view, marked)
    turned = {id(piece.line) for piece in view.pieces[level:]}
    for region in regions:
        own = {id(piece.line) for piece in region.pieces} & turned
        if region.kind in _SOLID:
            others -= own
        elif own:
            others |= own
            region.pieces = [piece for piece in region.pieces if id(piece.line) not in own]
    return [region for region in regions if region.pieces or region.kind == "figure"], others


def _in_order(regions: list[Region], view: View, right_to_left: bool) -> list[Region]:
    """Headers come first and footers last. The others stand where most of their lines are read."""
    height = usual_height(view.pieces)
    places: dict[Region, list[float]] = {region: [] for region in regions}
    for part in "header", None, "footer":
        shapes, owners = list[LineShape](), list[Region]()
        for region in regions:
            if (region.kind if region.kind in ("header", "footer") else None) == part:
                own = _whole_rows(region, view.frame, height)
                shapes += own
                owners += [region] * len(own)
        start = sum(map(len, places.values()))
        order = (n for block in reading_order(shapes, right_to_left) for row in block for n in row)
        for place, number in enumerate(order, start):
            places[owners[number]].append(place)
    return sorted(regions, key=lambda region: median(places[region]))


def _whole_rows(region: Region, frame: np.ndarray, height: float) -> list[LineShape]:
    """The wide spaces of justified text are no gutters. A table or a figure counts as its top."""
    left, top, right, _ = region.area.tolist()
    spans = [[left, right, top, height]] if region.kind in _SOLID else []
    for row in [] if spans else text_rows(region.pieces):
        for piece in row:
            if piece is row[0] or piece.left - spans[-1][1] > _WIDEST_SPACE * piece.height:
                spans.append([piece.left, piece.right, piece.middle, piece.height])
            spans[-1][1] = max(spans[-1][1], piece.right)
    return [LineShape(np.array([(a, y), (b, y)]) @ frame, size) for a, b, y, size in spans]


def _block(region: Region, frame: np.ndarray, size: tuple[int, int], right_to_left: bool) -> Block:
    if region.grid:
        return _table(region.grid, frame, size, right_to_left)
    text = "".join(piece.line.text for piece in region.pieces)
    right_to_left &= has_right_to_left(text) or not any(map(str.isalpha, text))
    lines = tuple(Line.joined([p.line for p in row]) for row in _rows(region.pieces, right_to_left))
    area = None
    if region.kind == "figure":
        corners = np.array([*product(region.area[::2], region.area[1::2])]) @ frame
        (area,) = Box.within(np.hstack([corners.min(axis=0), corners.max(axis=0)])[None], size)
    return Block(region.kind, lines, lines, area=area)


def _rows(pieces: list[Piece], right_to_left: bool) -> list[list[Piece]]:
    pieces = sorted(pieces, key=lambda piece: piece.middle)
    if all(b.middle - a.middle > 0.7 * a.height for a, b in pairwise(pieces)):
        return [[piece] for piece in pieces]
    groups = reading_order([piece.line.shape for piece in pieces], right_to_left)
    return [[pieces[number] for number in row] for group in groups for row in group]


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
