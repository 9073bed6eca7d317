"""Finding the text that a column runs around: pull quotes, captions, sidebars and introductions.

Such an inset often lies across a gutter, and would cut the columns beside it in two.
"""

from typing import NamedTuple

import numpy as np

from ocrzoo.pages.layout.level import HEIGHT, LEFT, MIDDLE, RIGHT, lengths_of, ranked

_NEXT_LINE = 2.8  # heights, between the middles of two lines of a column; a blank line fits in
_INDENT = 3.0  # heights
_LONG = 5.0  # heights: a shorter line may be the cell of a table
_COLUMN = 6  # lines
_OTHER_SIZE, _OTHER_SPACING = 1.18, 1.12  # ratios from which type differs from a column's


class Inset(NamedTuple):
    """`leads` is the first line of a column that this introduces, or else None."""

    lines: list[int]
    leads: int | None


def find_insets(boxes: np.ndarray) -> list[Inset]:
    """The insets among these level lines, which are sorted from the top. They are too."""
    stacks = _stacks(boxes)
    stack_of = np.empty(len(boxes), int)
    for number, stack in enumerate(stacks):
        stack_of[stack] = number
    found: dict[int, Inset] = {}
    columns = [stack for stack in stacks if len(stack) >= _COLUMN]
    passed: dict[int, float] = {}  # for a stack, the right edge of a column that runs past it
    for column in sorted(columns, key=lambda stack: boxes[stack, LEFT].min()):
        inside = np.setdiff1d(_within(boxes, boxes[column]), column, assume_unique=True)
        if not 0 < len(inside) < len(column):
            continue
        near = {number: stacks[number] for number in stack_of[inside].tolist()}
        apart = [n for n, stack in near.items() if _stands_apart(boxes[stack], boxes[column])]
        # Two columns under a wide paragraph look alike, but there most type is the same.
        lengths = lengths_of(boxes[inside])
        if lengths[np.isin(stack_of[inside], apart)].sum() > lengths.sum() / 2:
            is_at_top = _introduces(boxes[inside[0]], boxes[columns[0]])
            for number in apart:
                found.setdefault(number, Inset(near[number], column[0] if is_at_top else None))
        # What two columns both make room for is an inset, whatever its type.
        left, right = _edges(boxes[column])
        for number, stack in near.items():
            if _runs_past(boxes[column], boxes[stack]) and passed.setdefault(number, right) < left:
                found.setdefault(number, Inset(stack, None))
    taken = {line for inset in found.values() for line in inset.lines}
    return sorted(
        inset._replace(leads=None) if inset.leads in taken else inset for inset in found.values()
    )


def _stacks(boxes: np.ndarray) -> list[list[int]]:
    """Runs of lines of one size, each below the last and flush with it, or centred on it."""
    lefts, rights, middles, heights = boxes.T
    reach = middles.searchsorted(middles + _NEXT_LINE * heights) - np.arange(len(boxes)) - 1
    above = np.repeat(np.arange(len(boxes)), reach := reach.clip(0, 100))
    below = above + 1 + np.arange(len(above)) - np.repeat(reach.cumsum() - reach, reach)
    left, right, down = ((own[below] - own[above]) / heights[above] for own in boxes.T[:HEIGHT])
    aside = np.abs([left, right, (left + right) / 2]).min(axis=0)
    sizes = np.abs(np.log(heights[below] / heights[above]))
    overlap = np.minimum(rights[below], rights[above]) - np.maximum(lefts[below], lefts[above])
    fits = (down > 0.6) & (aside < _INDENT) & (sizes < 0.25) & (overlap > -heights[above])
    best_first = (down + aside / _INDENT + sizes)[fits].argsort(kind="stable")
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
    height = ranked(column[:, HEIGHT], 0.5)
    return np.sort(column[:, LEFT])[1] + height, np.sort(column[:, RIGHT])[-2] - height


def _within(boxes: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The lines that reach into the rectangle around a column."""
    height, (left, right) = ranked(column[:, HEIGHT], 0.5), _edges(column)
    start, stop = boxes[:, MIDDLE].searchsorted(column[[0, -1], MIDDLE] + (-height, height))
    rows = boxes[start:stop]
    return np.asarray(start + np.flatnonzero((rows[:, RIGHT] > left) & (rows[:, LEFT] < right)))


def _runs_past(column: np.ndarray, stack: np.ndarray) -> bool:
    """Whether a column of running text has lines at the height of each of these."""
    height = ranked(column[:, HEIGHT], 0.5)
    distances = np.abs(stack[:, MIDDLE, None] - column[:, MIDDLE]).min(axis=1)
    return bool(distances.max() < 0.9 * height and ranked(lengths_of(column), 0.3) > _LONG * height)


def _stands_apart(stack: np.ndarray, column: np.ndarray) -> bool:
    """Whether these lines are in other type than the column, which runs on beside them."""
    margin = 2 * _NEXT_LINE * ranked(column[:, HEIGHT], 0.5)
    start, stop = column[:, MIDDLE].searchsorted(stack[[0, -1], MIDDLE] + (-margin, margin))
    rows = column[start:stop]
    beside = rows[(rows[:, RIGHT] < stack[:, LEFT].max()) | (rows[:, LEFT] > stack[:, RIGHT].min())]
    if len(beside) < max(3, len(stack) / 3):
        return False
    height, lengths = ranked(beside[:, HEIGHT], 0.5), lengths_of(beside)
    is_full = ranked(lengths, 0.3) > max(_LONG * height, 0.75 * ranked(lengths, 0.7))
    if not is_full or lengths_of(stack).max() < _LONG * height:
        return False
    if _ratio(ranked(stack[:, HEIGHT], 0.5), height) > _OTHER_SIZE:
        return True
    steps = [ranked(np.diff(own[:, MIDDLE]), 0.5) for own in (stack, beside) if len(own) > 2]
    # A cell of a table may have one line for every two of its neighbour's.
    return len(steps) == 2 and _OTHER_SPACING < _ratio(*steps) < 1.7


def _introduces(line: np.ndarray, highest: np.ndarray) -> bool:
    """Whether a line stands at the top of the page's highest column, in larger type."""
    height = ranked(highest[:, HEIGHT], 0.5)
    return bool(line[MIDDLE] < highest[0, MIDDLE] + _NEXT_LINE * height and line[HEIGHT] > height)


def _ratio(one: float, other: float) -> float:
    return max(one / other, other / one)
