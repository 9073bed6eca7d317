"""Fitting short lines to their ink.

A detector sees a page at less than half its size. In a long line its errors average out. In a
number, an error of one of its pixels cuts off the decimal point.
"""

import math

import numpy as np
from scipy import ndimage

from ocrzoo.text.preprocess.geometry import LineShape

_SHORT = 5.0  # line heights
_LEAST_GAP = 0.19  # line heights
_LEVEL = 3.0  # degrees
_SIZES = 0.6, 1.45  # other ink is a dash, or touches its neighbours; over the detector's height
_OVER_INK = 1.08  # the height of a line, as its training has it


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
