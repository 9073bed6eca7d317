"""Refining a detector's lines: merging their parts, and fitting short ones to their ink.

Lengths are in line heights.
"""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ocrzoo.imaging.geometry import LineShape, axes, main_angle, weighted_quantile

_SHORT = 8.0  # line heights
_LEAST_GAP = 0.19  # line heights
_LEVEL = 3.0  # degrees
_SIZES = 0.6, 1.45  # other ink is a dash, or touches its neighbours; over the detector's height
_OVER_INK = 1.08  # the height of a line, as its training has it

_WORD_GAP = 0.7  # parts of one row that are closer are read as one line
# A space in a heading may lie just over the gutter, which must not run on through it.
_HEADING_SIZE, _HEADING_GAP = 1.4, 1.4  # over the usual height; and its widest space
_REACH = 2.5  # within which the start of a part is sought, as parts may overlap


def merged(lines: list[LineShape]) -> list[LineShape]:
    """`lines` all run in one direction."""
    along, down = axes(main_angle(lines))
    heights, lengths = np.array([(line.height, line.length) for line in lines]).T
    large = _HEADING_SIZE * weighted_quantile(heights, lengths / heights, 0.5)
    lines = sorted(lines, key=lambda line: line.points[0] @ along)
    starts = KDTree([line.points[0] for line in lines])
    kept, taken = [], set[int]()

    def continues(line: LineShape, part: LineShape) -> bool:
        shorter, longer = sorted((line, part), key=lambda piece: piece.length)
        step, height = part.points[0] - line.points[-1], longer.height
        is_mark = shorter.length < 1.5 * height and shorter.height < 1.3 * height
        is_alike = 0.65 < shorter.height / height < 1.5 and abs(step @ down) < 0.3 * height
        is_close = step @ along < (_HEADING_GAP if shorter.height > large else _WORD_GAP) * height
        return is_close and (is_alike or (is_mark and abs(step @ down) < 0.45 * height))

    for number, line in enumerate(lines):
        if number in taken:
            continue
        while parts := [
            n
            for n in starts.query_ball_point(line.points[-1], _REACH * line.height)
            if n > number and n not in taken and continues(line, lines[n])
        ]:
            line = _joined(line, lines[min(parts)])
            taken.add(min(parts))
        kept.append(line)
    return kept


def _joined(line: LineShape, part: LineShape) -> LineShape:
    shorter, longer = sorted((line, part), key=lambda piece: piece.length)
    along, down = axes(longer.angle)
    is_mark = shorter.length < 1.5 * longer.height
    shift = is_mark * ((part.points[0] - line.points[-1]) @ down) * down  # a comma bends no line
    first, second = line.points + shift * (line is shorter), part.points - shift * (part is shorter)
    points = np.concatenate([first[:-1], [(first[-1] + second[0]) / 2], second[1:]])
    return longer._replace(points=points[(points @ along).argsort()])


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
