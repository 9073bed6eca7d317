"""Finding the text that a column runs around: pull quotes, captions, sidebars and introductions.

Such an inset often lies across a gutter, and would cut the columns beside it in two. Lines are
first chained into stacks, each line below the last. A long stack is a column, and a stack that
reaches into a column's rectangle may be an inset.
"""

from typing import NamedTuple

import numpy as np

from ocrzoo.pages.layout.level import (
    HEIGHT,
    LEFT,
    MIDDLE,
    RIGHT,
    lengths_of,
    median_height,
    quantile,
)

_MAX_LINE_STEP = 2.8  # line heights, between the middles of a column's lines; a blank line fits in
_MAX_INDENT = 3.0  # line heights
_LONG = 5.0  # line heights: a shorter line may be the cell of a table
_MIN_COLUMN_LINES = 6
_OTHER_SIZE, _OTHER_SPACING = 1.18, 1.12  # ratios from which type differs from a column's


class Inset(NamedTuple):
    """An inset that introduces a column is read before `next_line`, that column's first line."""

    lines: list[int]
    next_line: int | None


def find_insets(boxes: np.ndarray) -> list[Inset]:
    """Find the captions and quotes that a column flows around.

    `boxes` come from `level_boxes`. They and the result are sorted from top to bottom.
    """
    stacks = _stacks(boxes)
    stack_of = np.empty(len(boxes), int)
    for number, stack in enumerate(stacks):
        stack_of[stack] = number
    insets: dict[int, Inset] = {}
    columns = [stack for stack in stacks if len(stack) >= _MIN_COLUMN_LINES]
    edges: dict[int, float] = {}  # for a stack, the right edge of a column that runs past it
    for column in sorted(columns, key=lambda stack: boxes[stack, LEFT].min()):
        inside = np.setdiff1d(_lines_within(boxes, boxes[column]), column, assume_unique=True)
        if not 0 < len(inside) < len(column):
            continue
        near = {number: stacks[number] for number in stack_of[inside].tolist()}
        apart = [n for n, stack in near.items() if _is_in_other_type(boxes[stack], boxes[column])]
        # Two columns under a wide paragraph look alike, but there most type is the same.
        lengths = lengths_of(boxes[inside])
        if lengths[np.isin(stack_of[inside], apart)].sum() > lengths.sum() / 2:
            is_at_top = _introduces(boxes[inside[0]], boxes[columns[0]])
            for number in apart:
                insets.setdefault(number, Inset(near[number], column[0] if is_at_top else None))
        # What two columns both make room for is an inset, whatever its type.
        left, right = _edges(boxes[column])
        for number, stack in near.items():
            if _runs_past(boxes[column], boxes[stack]) and edges.setdefault(number, right) < left:
                insets.setdefault(number, Inset(stack, None))
    taken = {line for inset in insets.values() for line in inset.lines}
    return sorted(
        inset._replace(next_line=None) if inset.next_line in taken else inset
        for inset in insets.values()
    )


def _stacks(boxes: np.ndarray) -> list[list[int]]:
    """Runs of lines of one size, each below the last and flush with it, or centred on it."""
    lefts, rights, middles, heights = boxes.T
    # Pair each line with those that follow it closely enough to be its next line.
    reach = middles.searchsorted(middles + _MAX_LINE_STEP * heights) - np.arange(len(boxes)) - 1
    reach = reach.clip(0, 100)
    above = np.repeat(np.arange(len(boxes)), reach)
    below = above + 1 + np.arange(len(above)) - np.repeat(reach.cumsum() - reach, reach)
    left, right, down = ((edge[below] - edge[above]) / heights[above] for edge in boxes.T[:HEIGHT])
    misalignment = np.abs([left, right, (left + right) / 2]).min(axis=0)
    size_change = np.abs(np.log(heights[below] / heights[above]))
    overlap = np.minimum(rights[below], rights[above]) - np.maximum(lefts[below], lefts[above])
    is_alike = (misalignment < _MAX_INDENT) & (size_change < 0.25)
    fits = is_alike & (down > 0.6) & (overlap > -heights[above])
    best_first = (down + misalignment / _MAX_INDENT + size_change)[fits].argsort(kind="stable")
    following: dict[int, int] = {}
    followers: set[int] = set()
    for upper, lower in np.column_stack([above, below])[fits][best_first].tolist():
        if upper not in following and lower not in followers:
            following[upper] = lower
            followers.add(lower)
    stacks = [[first] for first in range(len(boxes)) if first not in followers]
    for stack in stacks:
        while stack[-1] in following:
            stack.append(following[stack[-1]])
    return stacks


def _edges(column: np.ndarray) -> tuple[float, float]:
    """A column's left and right, a little inside it."""
    height = median_height(column)
    return np.sort(column[:, LEFT])[1] + height, np.sort(column[:, RIGHT])[-2] - height


def _lines_within(boxes: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The lines that reach into the rectangle around a column."""
    height, (left, right) = median_height(column), _edges(column)
    start, stop = boxes[:, MIDDLE].searchsorted(column[[0, -1], MIDDLE] + (-height, height))
    rows = boxes[start:stop]
    return np.asarray(start + np.flatnonzero((rows[:, RIGHT] > left) & (rows[:, LEFT] < right)))


def _runs_past(column: np.ndarray, stack: np.ndarray) -> bool:
    """Whether a column of running text has lines at the height of each of these."""
    height = median_height(column)
    distances = np.abs(stack[:, MIDDLE, None] - column[:, MIDDLE]).min(axis=1)
    is_running_text = quantile(lengths_of(column), 0.3) > _LONG * height
    return bool(distances.max() < 0.9 * height and is_running_text)


def _is_in_other_type(stack: np.ndarray, column: np.ndarray) -> bool:
    """Whether these lines are in other type than the column, which runs on beside them."""
    margin = 2 * _MAX_LINE_STEP * median_height(column)
    start, stop = column[:, MIDDLE].searchsorted(stack[[0, -1], MIDDLE] + (-margin, margin))
    rows = column[start:stop]
    beside = rows[(rows[:, RIGHT] < stack[:, LEFT].max()) | (rows[:, LEFT] > stack[:, RIGHT].min())]
    if len(beside) < max(3, len(stack) / 3):
        return False
    height, lengths = median_height(beside), lengths_of(beside)
    is_full = quantile(lengths, 0.3) > max(_LONG * height, 0.75 * quantile(lengths, 0.7))
    if not is_full or lengths_of(stack).max() < _LONG * height:
        return False
    if _ratio(median_height(stack), height) > _OTHER_SIZE:
        return True
    if min(len(stack), len(beside)) <= 2:
        return False
    steps = [quantile(np.diff(lines[:, MIDDLE]), 0.5) for lines in (stack, beside)]
    # A cell of a table may have one line for every two of its neighbour's.
    return _OTHER_SPACING < _ratio(*steps) < 1.7


def _introduces(line: np.ndarray, highest: np.ndarray) -> bool:
    """Whether a line stands at the top of the page's highest column, in larger type."""
    height = median_height(highest)
    is_at_top = line[MIDDLE] < highest[0, MIDDLE] + _MAX_LINE_STEP * height
    return bool(is_at_top and line[HEIGHT] > height)


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)
