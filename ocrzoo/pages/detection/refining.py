"""Refining a detector's lines: merging their parts, and fitting short ones to their ink.

Lengths are in line heights.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ocrzoo.imaging.geometry import LineShape, axes, weighted_quantile
from ocrzoo.pages.layout.order import rows_in_order

_SHORT = 5.0  # line heights
_LEAST_GAP = 0.19  # line heights
_LEVEL = 3.0  # degrees
_SIZES = 0.6, 1.45  # other ink is a dash, or touches its neighbours; over the detector's height
_OVER_INK = 1.08  # the height of a line, as its training has it

_HEADING_SIZE = 1.4  # a line that is so much higher than its neighbours is a heading
_WORD_GAP = 1.0  # parts of one row that are closer are read as one line
_HEADING_GAP = 1.4  # headings are often set with wider spaces


def merged(lines: list[LineShape]) -> list[LineShape]:
    return _merge_in_rows(_merge_headings(lines), _WORD_GAP) if lines else []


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


def fitted(page: np.ndarray, line: LineShape) -> LineShape:
    """A short line at the middle and the height of its ink, if that stands free."""
    if line.length > _SHORT * line.height:
        return line
    if abs(line.angle + 90) < _LEVEL:  # it runs upwards
        mirrored = fitted(page.T, line._replace(points=line.points[::-1, ::-1]))
        return mirrored._replace(points=mirrored.points[::-1, ::-1])
    if abs(line.angle) > _LEVEL:
        return line
    left, right = line.points[[0, -1], 0].tolist()
    middle = float(line.points[:, 1].mean())
    top, left = max(0, round(middle - line.height)), max(0, math.floor(left))
    window = page[top : round(middle + line.height) + 1, left : math.ceil(right) + 1]
    if min(window.shape) < 3:
        return line
    # A row with ink changes along its length, which one with a rule does not.
    spread = np.ptp(window, axis=1)
    centre = min(len(window) - 1, max(0, round(middle) - top))
    is_blank = spread < 0.35 * spread[max(0, centre - 2) : centre + 3].max()
    # The gap under a dot or an accent is no end of the line.
    is_blank = ndimage.binary_opening(is_blank, np.ones(math.ceil(_LEAST_GAP * line.height)))
    above, below = np.flatnonzero(is_blank[:centre]), np.flatnonzero(is_blank[centre:])
    if not (len(above) and len(below)):
        return line
    first, stop = top + above[-1] + 1, top + centre + below[0]
    if not _SIZES[0] < (stop - first) / line.height < _SIZES[1]:
        return line
    height = max(_OVER_INK * (stop - first), 0.9 * line.height)
    points = np.add(line.points, (0, (first + stop) / 2 + 0.04 * height - middle))
    return line._replace(points=points, height=float(height))
