"""Correcting a detector: splitting lines that cross a gutter, and merging broken ones.

Lengths are in line heights.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from ocrzoo.pages.layout.order import rows_in_order
from ocrzoo.text.preprocess.geometry import LineShape, axes, main_angle, weighted_quantile

_LONG = 6  # a shorter line is not taken for one of a column
_NEAR = 9  # above or below a line, other rows show the gutter within this distance
_NEXT_ROW = 4  # between the middles of two lines that may have a short one between them
_HEADING_SIZE = 1.4  # a line that is so much higher than its neighbours is a heading
_NARROWEST_GUTTER, _WIDEST_GUTTER = 0.5, 3.0
_WORD_GAP = 1.0  # parts of one row that are closer are read as one line
_HEADING_GAP = 1.4  # headings are often set with wider spaces


def split_and_merge(page: Image.Image, lines: Sequence[LineShape]) -> list[LineShape]:
    """`page` is of mode L."""
    if not lines:
        return []
    return _merge_in_rows(_merge_headings(_split_at_gutters(page, lines)), _WORD_GAP)


def _merge_in_rows(lines: list[LineShape], widest_gap: float) -> list[LineShape]:
    return [line for row in rows_in_order(lines) for line in _merge_row(row, widest_gap)]


def _merge_headings(lines: list[LineShape]) -> list[LineShape]:
    """A space in a heading may lie just over the gutter, which must not run on through it."""
    heights, lengths = np.array([(line.height, line.length) for line in lines]).T
    least = _HEADING_SIZE * weighted_quantile(heights, lengths / heights, 0.5)
    headings = _merge_in_rows([line for line in lines if line.height > least], _HEADING_GAP)
    return headings + [line for line in lines if line.height <= least]


def _merge_row(row: list[LineShape], widest_gap: float) -> Iterator[LineShape]:
    line = row[0]
    for part in row[1:]:
        shorter, longer = sorted((line, part), key=lambda piece: piece.length)
        along, down = axes(longer.angle)
        step, height = part.points[0] - line.points[-1], longer.height
        is_mark = shorter.length < 1.5 * height and shorter.height < 1.3 * height
        alike = 0.65 < shorter.height / height < 1.5 and abs(step @ down) < 0.3 * height
        if step @ along < widest_gap * height and (is_mark or alike):
            shift = is_mark * (step @ down) * down  # a comma does not bend its line
            first = line.points + shift * (line is shorter)
            second = part.points - shift * (part is shorter)
            points = np.concatenate([first[:-1], [(first[-1] + second[0]) / 2], second[1:]])
            line = longer._replace(points=points[(points @ along).argsort()])
        else:
            yield line
            line = part
    yield line


def _split_at_gutters(page: Image.Image, lines: Sequence[LineShape]) -> list[LineShape]:
    """A gutter is followed up and down from row to row, so a heading or a wide space ends it."""
    frame = axes(main_angle(lines))
    ends = np.array([line.points[[0, -1]] for line in lines]) @ frame.T
    heights = np.array([line.height for line in lines])
    long = np.flatnonzero(ends[:, 1, 0] - ends[:, 0, 0] > _LONG * heights)
    lefts, rights, middles = ends[long, 0, 0], ends[long, 1, 0], ends[long, :, 1].mean(axis=1)
    heights, gaps = heights[long], _gaps_between(ends[long], heights[long])
    waiting = [gap for gap in gaps.tolist() if _is_repeated(gap, gaps)]
    result, is_cut = list(lines), np.zeros(len(long), bool)
    while waiting:
        x, _, y, height = waiting.pop()
        crosses = (lefts + heights < x) & (x < rights - heights) & ~is_cut
        is_next = (np.abs(middles - y) < _NEXT_ROW * height) & (heights < _HEADING_SIZE * height)
        for at in np.flatnonzero(crosses & is_next).tolist():
            [result[long[at]]], rest = _split_line(page, result[long[at]], x - lefts[at])
            if rest:
                is_cut[at] = True
                result += rest
                waiting.append([x, 0, middles[at], height])
    return result


def _gaps_between(ends: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Each narrow gap between two lines that are side by side: its x, width, y and height."""
    gaps = []
    for (_, (right, y)), height in zip(ends.tolist(), heights.tolist(), strict=True):
        widths = ends[np.abs(ends[:, 0, 1] - y) < 0.7 * height, 0, 0] - right
        narrow = widths[(widths > 0) & (widths < _WIDEST_GUTTER * height)].tolist()
        gaps += [(right + width / 2, width, y, height) for width in narrow]
    return np.array(gaps)


def _is_repeated(gap: list[float], gaps: np.ndarray) -> bool:
    """One gap alone may be a wide space between words."""
    x, _, y, height = gap
    near = (np.abs(gaps[:, 0] - x) < gaps[:, 1] / 2) & (np.abs(gaps[:, 2] - y) < _NEAR * height)
    return np.count_nonzero(near) > 1


def _split_line(
    page: Image.Image, line: LineShape, x: float
) -> tuple[list[LineShape], list[LineShape]]:
    """The line's two parts, if it has a wide gap in its ink at `x` from its start; else itself."""
    along, down = axes(line.angle)
    height, xs = line.height, (line.points - line.points[0]) @ along

    def at(x: float) -> np.ndarray:
        return np.array([np.interp(x, xs, axis) for axis in line.points.T])

    step = height / 16  # the piece that is looked at has 64 x 10 pixels
    matrix = np.vstack([step * along, step * down, at(x) - 32 * step * along - 5 * step * down])
    piece = page.transform(
        (64, 10), Image.Transform.AFFINE, matrix.T.ravel().tolist(), Image.Resampling.BILINEAR
    )
    spread = np.ptp(np.asarray(piece), axis=0)  # a rule between the columns has none either
    is_ink = spread > 0.35 * spread.max()
    alone = np.convolve(is_ink, np.ones(11), "same") <= 3  # as the end of a rule is
    inked = np.flatnonzero(is_ink & ~alone)
    before, after = inked[inked < 32].max(initial=0) + 1, inked[inked >= 32].min(initial=64)
    if after - before < 16 * _NARROWEST_GUTTER:
        return [line], []
    stop, start = x + (before - 32) * step, x + (after - 32) * step
    first = [*line.points[xs < stop - 1], at(stop)]
    second = [at(start), *line.points[xs > start + 1]]
    if min(len(first), len(second)) < 2:
        return [line], []
    return [line._replace(points=np.array(first))], [line._replace(points=np.array(second))]
