"""From the maps of a detector's network to lines."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ocrzoo.pages.geometry import LineShape, main_angle
from ocrzoo.pages.spec import CELL, UNIT_HEIGHT

THRESHOLD = -0.4  # the logit from which a cell belongs to a band
_LEAST_PEAK = 0.6  # a band has at least one cell with this probability
_PIECE = 6  # heights: a band is followed in straight pieces of about this length
_SHORT = 4  # heights: a shorter band does not show its own direction
_NEIGHBOURS = np.ones((3, 3))


def heights_of(logs: np.ndarray) -> np.ndarray:
    """Pixels, from values of the third map."""
    return UNIT_HEIGHT * np.exp(np.clip(logs, -2, 3))


def trace_bands(maps: np.ndarray) -> list[LineShape]:
    """The lines in the maps (3, rows, columns) of one image, in the pixels of that image."""
    lines = list(_lines(maps[0], maps[2], THRESHOLD, 0, 0))
    short = [one.length < _SHORT * one.height for one in lines]
    long = [one for one, is_short in zip(lines, short, strict=True) if not is_short]
    slope = math.tan(math.radians(main_angle(long)))
    for line, is_short in zip(lines, short, strict=True):
        if is_short:
            line.points[:, 1] += -slope * line.length / 2, slope * line.length / 2
    return lines


def _lines(
    logits: np.ndarray, logs: np.ndarray, threshold: float, left: int, top: int
) -> Iterator[LineShape]:
    """`left` and `top` are the place of these cells in the whole maps."""
    labels, count = ndimage.label(inside := logits > threshold, _NEIGHBOURS)
    numbers, cells = labels[inside], 1 / (1 + np.exp(-logits[inside]))
    sizes, masses = (np.bincount(numbers, own, count + 1) for own in (None, cells))
    heights = heights_of(np.bincount(numbers, logs[inside], count + 1) / np.maximum(sizes, 1))
    peaks = np.bincount(numbers, cells > _LEAST_PEAK, count + 1)
    chances = np.zeros_like(logits)
    chances[inside], boxes = cells, ndimage.find_objects(labels)
    for number in np.flatnonzero((peaks > 0) & (masses * CELL**2 > 0.05 * heights**2)).tolist():
        box, height = boxes[number - 1], heights.item(number)
        own, corner = labels[box] == number, (left + box[1].start, top + box[0].start)
        # Where two lines touch, columns enter the band twice.
        forks = np.count_nonzero(own[1:] > own[:-1]) + np.count_nonzero(own[0]) - own.shape[1]
        if forks * CELL > 1.5 * height and threshold < 3:
            yield from _lines(np.where(own, logits[box], -9), logs[box], threshold + 0.8, *corner)
        else:
            yield _line(chances[box] * own, height, *corner)


def _line(chances: np.ndarray, height: float, left: int, top: int) -> LineShape:
    """The line through the centres of a band's pieces, continued to its ends."""
    rows, columns = chances.shape
    length = columns * CELL / height
    count = 1 if length < _SHORT else min(columns, max(2, round(length / _PIECE)))
    masses = chances.sum(axis=0)
    moments = masses, masses * np.arange(0.5, columns), np.arange(0.5, rows) @ chances
    sums = np.add.reduceat(moments, [n * columns // count for n in range(count)], 1)
    centres = (sums[1:] / sums[0]).T.tolist()

    def continued(x: float, near: list[float], far: list[float]) -> list[float]:
        return [x, near[1] + (x - near[0]) * (near[1] - far[1]) / (near[0] - far[0] or 1)]

    first = continued(0, centres[0], centres[:2][-1])
    last = continued(columns, centres[-1], centres[-2:][0])
    points = CELL * np.add([first, *centres[1:-1], last], (left, top))
    return LineShape(points, height, float(chances.max(axis=0).sum()) / columns)
