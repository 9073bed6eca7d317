"""Putting the lines of a page in reading order, from their places alone.

This is a recursive XY-cut (Nagy and Seth, 1984) whose cuts need not cross the whole page. The page
is divided at the best gutter, which is the gap between two columns: into what is above it, to its
left, to its right and below it. Then each part is divided in the same way. A gap is a gutter only
if the lines on its sides are independent text. So a table or a receipt has none, and is read row by
row. Text that the columns flow around is set aside first.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ocrzoo.imaging.geometry import LineShape, by_direction
from ocrzoo.pages.layout.insets import find_insets
from ocrzoo.pages.layout.level import (
    HEIGHT,
    LEFT,
    MIDDLE,
    RIGHT,
    lengths_of,
    level_boxes,
    median_height,
    quantile,
)

Row = list[int]
Block = list[Row]

_MIN_PROSE_LENGTH = 6.7  # line heights, or about 16 characters: of a line of running text
_SAME_ROW = 0.5  # line heights, between the middles of two lines
_DOUBLE_SPACED = 3.2  # line heights, between the middles of two lines of a typescript
# A river is a run of wide spaces that happen to lie below each other, and looks like a gutter.
_RIVER_LINES, _WIDEST_RIVER = 5, 1.8  # its most lines, and its width in line heights
_PARAGRAPH = 9  # lines, among which some fill the width of their column
_MAX_GAPS = 300  # that are tried in one part of a page


def reading_order(lines: Sequence[LineShape], right_to_left: bool = False) -> list[Block]:
    """Group the lines of one page into blocks, in the order in which they are read.

    Args:
        lines: The lines, as from `LineDetector.detect`. The page may lie at any angle. Text that
            runs in another direction than most comes last.
        right_to_left: Whether columns and cells follow each other from the right.

    Returns:
        The blocks. Each is a list of rows, and a row has the indices of the lines that stand side
        by side in it, as the cells of a table do.
    """
    return [
        [[group[number] for number in row] for row in block]
        for group in by_direction(lines)
        for block in _in_one_direction([lines[number] for number in group], right_to_left)
    ]


def _in_one_direction(lines: Sequence[LineShape], right_to_left: bool) -> list[Block]:
    boxes = level_boxes(lines, right_to_left)
    numbers = boxes[:, MIDDLE].argsort(kind="stable")
    insets = find_insets(boxes[numbers])
    aside = [line for inset in insets for line in inset.lines]
    blocks = _xy_cut(boxes, np.delete(numbers, aside))
    for inset in insets:
        # An introduction comes before its column. The others would interrupt a sentence.
        place = len(blocks)
        if inset.next_line is not None:
            next_line = numbers[inset.next_line]
            place = next(at for at, block in enumerate(blocks) for row in block if next_line in row)
        blocks.insert(place, [[line] for line in numbers[inset.lines].tolist()])
    return blocks


def rows_in_order(lines: Sequence[LineShape]) -> list[list[LineShape]]:
    """The rows of `reading_order`, with the lines themselves and without the blocks."""
    return [[lines[number] for number in row] for block in reading_order(lines) for row in block]


def _xy_cut(boxes: np.ndarray, numbers: np.ndarray) -> list[Block]:
    """The blocks of the lines with these numbers, which are sorted from top to bottom."""
    blocks, waiting = [], [numbers] if len(numbers) else []
    while waiting:
        numbers = waiting.pop()
        if parts := _cut_at_best_gutter(boxes[numbers]):
            waiting += [numbers[part] for part in parts[::-1] if len(part)]
        else:
            blocks += _blocks(boxes, _rows(boxes, numbers))
    return blocks


def _cut_at_best_gutter(boxes: np.ndarray) -> list[np.ndarray]:
    """The places in `boxes` of the four parts around the best gutter; none if there is none."""
    best_parts, best_score = [], 0.0
    for x, start, stop in _gaps(boxes):
        if stop - start <= best_score:  # no gutter scores more than its number of lines
            continue
        start, stop = _trim_run(boxes, x, start, stop)
        places = np.arange(start, stop)
        left, right = places[boxes[places, RIGHT] <= x], places[boxes[places, RIGHT] > x]
        score = _gutter_score(boxes[left], boxes[right])
        if score > best_score:
            best_score = score
            best_parts = [np.arange(start), left, right, np.arange(stop, len(boxes))]
    return best_parts


def _gaps(boxes: np.ndarray) -> Iterator[tuple[float, int, int]]:
    """Possible gutters: each x, with the start and stop of a run of lines on both sides of it."""
    step, seen = max(np.median(boxes[:, HEIGHT]) / 4, np.ptp(boxes[:, LEFT]) / _MAX_GAPS), set()
    for x in np.unique(boxes[:, LEFT] // step) * step:
        on_left = boxes[:, RIGHT] <= x
        crossing = np.flatnonzero((boxes[:, LEFT] < x) & ~on_left)
        counts = np.concatenate([[0], on_left.cumsum()])
        for before, stop in pairwise([-1, *crossing.tolist(), len(boxes)]):
            key = before, stop, counts[stop] - counts[before + 1]
            if 0 < key[2] < stop - before - 1 and key not in seen:
                seen.add(key)
                yield x, before + 1, stop


def _trim_run(boxes: np.ndarray, x: float, start: int, stop: int) -> tuple[int, int]:
    """Leave out of a run what belongs to the whole page: a header, a footer, the next heading."""
    middles, heights = boxes[start:stop, MIDDLE], boxes[start:stop, HEIGHT]
    gaps = np.diff(middles) - (heights[1:] + heights[:-1]) / 2
    height, on_left = quantile(heights, 0.5), boxes[start:stop, RIGHT] <= x
    first, last = 0, stop - start
    for cut in (1 + np.flatnonzero(gaps > 0.9 * height)).tolist():
        is_clear = gaps[cut - 1] > quantile(gaps[gaps > -0.5 * height], 0.4) + 0.7 * height
        # Lines on the right are read last anyway, and those on the left first.
        if is_clear and middles[cut - 1] - middles[0] < 0.9 * height and cut < (stop - start) / 3:
            first = cut
        one_row = middles[-1] - middles[cut] < 0.9 * height and cut > 2 * (stop - start) / 3
        begins_next_section = stop < len(boxes) and on_left[cut:].all() and last - cut < 4
        if is_clear and (one_row or begins_next_section):
            last = min(last, cut)
    return start + first, start + last


def _gutter_score(left: np.ndarray, right: np.ndarray) -> float:
    """About the number of lines beside a gap, or zero if it is no gutter."""
    if not len(left) or not len(right):
        return 0.0
    sides = _next_to_the_gap(left, -left[:, RIGHT]), _next_to_the_gap(right, right[:, LEFT])
    few, many = sorted(sides, key=len)
    top, bottom = many[0, MIDDLE] - many[0, HEIGHT], many[-1, MIDDLE] + many[-1, HEIGHT]
    beside = few[(few[:, MIDDLE] > top) & (few[:, MIDDLE] < bottom)]
    if len(many) < 3 or not len(beside):
        return 0.0
    # The wide spaces of justified text may fall below each other for a few lines.
    width = right[:, LEFT].min() - left[:, RIGHT].max()
    if len(many) <= _RIVER_LINES and width < _WIDEST_RIVER * median_height(few):
        return 0.0
    prose = [_prose_share(side) for side in (few, many)]
    distances = np.abs(beside[:, MIDDLE, None] - many[:, MIDDLE]).min(axis=1)
    in_rows = (distances < 0.3 * beside[:, HEIGHT]).mean() > 0.7
    lengths = [quantile(lengths_of(side), 0.5) for side in (few, many)]
    # The cells of a table share their rows. Columns may too, but then both hold running text.
    is_text = min(prose) > 0.35 and (len(few) > 2 or lengths[0] > 0.7 * lengths[1])
    is_note = not in_rows and len(beside) > 2 and max(prose) > 0.5
    return len(few) + len(many) * (1 if is_text else 0.5) if is_text or is_note else 0.0


def _next_to_the_gap(boxes: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Those of one side's lines that belong to the column next to the gap."""
    lengths = lengths_of(boxes)
    nearest = distances <= quantile(distances, 0.1) + boxes[:, HEIGHT]
    return np.asarray(boxes[distances < (distances + lengths)[nearest].max()])


def _prose_share(boxes: np.ndarray) -> float:
    """The fraction of a column's lines that are long, fill most of its width, and stand close."""
    lengths, height = lengths_of(boxes), median_height(boxes)
    close = np.diff(boxes[:, MIDDLE]) < _DOUBLE_SPACED * height
    has_company = np.append(close, len(boxes) == 1) | np.append(False, close)
    # Beside a picture, a column is narrower than elsewhere.
    widths = np.minimum(quantile(lengths, 0.9), ndimage.grey_closing(lengths, _PARAGRAPH))
    is_full = lengths >= np.maximum(_MIN_PROSE_LENGTH * height, 0.75 * widths)
    return float((is_full & has_company).mean())


def _rows(boxes: np.ndarray, numbers: np.ndarray) -> list[Row]:
    """From left to right, each line continues the row that ends most nearly at its height."""
    rows: list[Row] = []
    last_boxes = np.empty((len(numbers), 4))
    for number in numbers[boxes[numbers, LEFT].argsort(kind="stable")].tolist():
        left, _, middle, height = boxes[number].tolist()
        _, rights, middles, heights = last_boxes[: len(rows)].T
        offsets = np.abs(middles - middle) / (heights + height) + (rights > left + 0.5 * height)
        if rows and offsets.min() <= _SAME_ROW / 2:
            best = int(offsets.argmin())
        else:
            best = len(rows)
            rows.append([])
        rows[best].append(number)
        last_boxes[best] = boxes[number]
    ys = boxes[:, MIDDLE].tolist()
    return sorted(rows, key=lambda row: sum(ys[number] for number in row) / len(row))


def _blocks(boxes: np.ndarray, rows: list[Row]) -> list[Block]:
    """A block ends at more space than its rows have between them, or at another size of type."""
    middles, heights = np.array([boxes[row, MIDDLE:].mean(axis=0) for row in rows]).T
    steps, lower = np.diff(middles), np.minimum(heights[1:], heights[:-1])
    usual = min(np.quantile(steps, 0.3), 2.5 * np.median(heights)) if len(steps) else 0
    is_far = steps > np.maximum(1.45 * usual, 1.7 * lower)
    starts = 1 + np.flatnonzero(is_far | (np.abs(np.diff(heights)) > 0.6 * lower))
    return [rows[start:stop] for start, stop in pairwise([0, *starts.tolist(), len(rows)])]
