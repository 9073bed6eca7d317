"""The regions of a page: its marked blocks, with the grids of tables and the areas of figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ocrzoo.pages.layout.marking import Marked
from ocrzoo.pages.layout.tables.finding import aligned_table, ruled_tables
from ocrzoo.pages.layout.tables.grid import Grid
from ocrzoo.pages.layout.tables.pieces import Piece, has_cells, usual_height
from ocrzoo.pages.layout.tables.rules import Rules
from ocrzoo.pages.layout.view import View
from ocrzoo.pages.page import Kind

_LEAST_SIDE = 4  # line heights, of a figure
_LEAST_INK, _MOST_TEXT = 0.2, 0.06  # the shares of its area that have ink, and other blocks
_OUTWARDS = np.array([-1, -1, 1, 1])


@dataclass(eq=False)
class Region:
    """`area` is its left, top, right and bottom in the level frame."""

    kind: Kind
    pieces: list[Piece]
    area: np.ndarray
    grid: Grid | None = None

    @classmethod
    def of(cls, kind: Kind, pieces: Sequence[Piece]) -> "Region":
        return cls(kind, [*pieces], _around([piece.box for piece in pieces]))


def find_regions(view: View, marked: Sequence[Marked]) -> list[Region]:
    regions = [Region.of(kind, [view.pieces[n] for n in members]) for kind, members in marked]
    if has_cells(view.pieces) or any(region.kind == "table" for region in regions):
        regions = _with_grids(regions, view)
    return _with_figures(regions, view)


def _with_grids(regions: list[Region], view: View) -> list[Region]:
    """Rules that cross give a table its extent. Any other has that of its marked texts."""
    rules = Rules.find(view.picture, usual_height(view.pieces))
    in_tables = {id(piece) for one in regions if one.kind == "table" for piece in one.pieces}
    grids, rest = ruled_tables(view.pieces, in_tables, rules, view.frame)
    is_left = set(map(id, rest)).__contains__
    kept = ((one.kind, [piece for piece in one.pieces if is_left(id(piece))]) for one in regions)
    found = []
    for region in _joined([Region.of(kind, pieces) for kind, pieces in kept if pieces], "table"):
        grid = aligned_table(region.pieces, rules) if region.kind == "table" else None
        grids += [grid] if grid else []
        region.kind = "text" if region.kind == "table" else region.kind
        found += [] if grid else [region]
    for grid in grids:
        area = np.array([grid.xs[0], grid.ys[0], grid.xs[-1], grid.ys[-1]])
        found.append(Region("table", [p for cell in grid.cells for p in cell.pieces], area, grid))
    return found


def _with_figures(regions: list[Region], view: View) -> list[Region]:
    """A figure is a large patch of ink, with the texts that are marked as its labels."""
    labels = [one for one in regions if one.kind == "figure"]
    others = [one for one in regions if one.kind != "figure"]
    areas = np.reshape([one.area for one in others], (-1, 4))
    height, figures = usual_height(view.pieces), []
    for area, share in _patches(view, _LEAST_SIDE * height):
        near = [one for one in labels if _overlap(one.area, area + height * _OUTWARDS) > 0]
        is_free = _overlap(areas, area).sum() < _MOST_TEXT * _overlap(area, area)
        if is_free and (near or share > _LEAST_INK):
            labels = [one for one in labels if one not in near]
            pieces = [piece for one in near for piece in one.pieces]
            figures.append(Region("figure", pieces, _around([area, *(one.area for one in near)])))
    for one in labels:
        one.kind = "text"
    return others + labels + _joined(figures, "figure")


def _patches(view: View, least_side: float) -> Iterator[tuple[np.ndarray, float]]:
    """The area of each connected patch, and the share of it that has ink.

    One that reaches the edge of the image is what the page lay on.
    """
    ink = view.nodes.ink
    patches, _ = ndimage.label(ndimage.maximum_filter(ink, 3))
    (left, top, right, bottom), *_ = view.picture.in_cells(np.array([[0.0, 0, 1, 1]]))
    for rows, columns in ndimage.find_objects(patches):
        if min(rows.stop - rows.start, columns.stop - columns.start) < least_side * (right - left):
            continue
        if rows.start and columns.start and rows.stop < len(ink) and columns.stop < ink.shape[1]:
            cells = np.array([columns.start, rows.start, columns.stop, rows.stop]) - _OUTWARDS
            yield (cells - (left, top, left, top)) / (bottom - top), ink[rows, columns].mean()


def _joined(regions: list[Region], kind: Kind) -> list[Region]:
    """A region of this kind takes in those that lie mostly within it, from the largest on."""
    regions = sorted(regions, key=lambda one: -_overlap(one.area, one.area))
    areas, is_taken = np.array([one.area for one in regions]), np.zeros(len(regions), bool)
    for number, region in enumerate(regions):
        if region.kind == kind and not is_taken[number]:
            is_inside = ~is_taken & (_overlap(areas, region.area) > _overlap(areas, areas) / 2)
            inside = [regions[n] for n in np.flatnonzero(is_inside) if n != number]
            region.pieces += [piece for one in inside for piece in one.pieces]
            region.area = _around([region.area, *(one.area for one in inside)])
            is_taken |= is_inside & (np.arange(len(regions)) != number)
    return [one for one, is_gone in zip(regions, is_taken, strict=True) if not is_gone]


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    sides = np.minimum(first, second)[..., 2:] - np.maximum(first, second)[..., :2]
    return np.asarray(sides.clip(0).prod(axis=-1))


def _around(areas: Sequence[Sequence[float] | np.ndarray]) -> np.ndarray:
    lefts, tops, rights, bottoms = zip(*areas, strict=True)
    return np.array([min(lefts), min(tops), max(rights), max(bottoms)])
