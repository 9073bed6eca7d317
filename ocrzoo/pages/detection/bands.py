"""From the maps of a detector's network to lines.

The network marks a thin band along the middle of each line. Each connected component of the
thresholded map is one band, much as in DBNet.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ocrzoo.pages.geometry import LineShape, main_angle
from ocrzoo.pages.spec import CELL, UNIT_HEIGHT

THRESHOLD = -0.4  # the logit from which a cell belongs to a band
_MIN_PEAK = 0.6  # a band has at least one cell with this probability
_PIECE_LENGTH = 6  # line heights: a band is followed in straight pieces of about this length
_SHORT = 4  # line heights: a shorter band does not show its own direction
_NEIGHBOURS = np.ones((3, 3))


def heights_of(log_heights: np.ndarray) -> np.ndarray:
    """Line heights in pixels, from the values of the network's third map."""
    return UNIT_HEIGHT * np.exp(np.clip(log_heights, -2, 3))


def trace_bands(maps: np.ndarray) -> list[LineShape]:
    """The lines in the maps (3, rows, columns) of one image, in the pixels of that image."""
    lines = list(_lines(maps[0], maps[2], THRESHOLD, 0, 0))
    short = [line.length < _SHORT * line.height for line in lines]
    long = [line for line, is_short in zip(lines, short, strict=True) if not is_short]
    slope = math.tan(math.radians(main_angle(long)))
    for line, is_short in zip(lines, short, strict=True):
        if is_short:
            line.points[:, 1] += -slope * line.length / 2, slope * line.length / 2
    return lines


def _lines(
    logits: np.ndarray, log_heights: np.ndarray, threshold: float, left: int, top: int
) -> Iterator[LineShape]:
    """`left` and `top` are the place of these cells in the whole maps."""
    inside = logits > threshold
    labels, count = ndimage.label(inside, _NEIGHBOURS)
    numbers, scores = labels[inside], 1 / (1 + np.exp(-logits[inside]))
    sizes, masses, peaks, height_sums = (
        np.bincount(numbers, weights, count + 1)
        for weights in (None, scores, scores > _MIN_PEAK, log_heights[inside])
    )
    heights = heights_of(height_sums / np.maximum(sizes, 1))
    probabilities = np.zeros_like(logits)
    probabilities[inside], boxes = scores, ndimage.find_objects(labels)
    for number in np.flatnonzero((peaks > 0) & (masses * CELL**2 > 0.05 * heights**2)).tolist():
        box, height = boxes[number - 1], heights.item(number)
        band, corner = labels[box] == number, (left + box[1].start, top + box[0].start)
        # Where two lines touch, columns enter the band twice. A higher threshold separates them.
        forks = np.count_nonzero(band[1:] > band[:-1]) + np.count_nonzero(band[0]) - band.shape[1]
        if forks * CELL > 1.5 * height and threshold < 3:
            alone = np.where(band, logits[box], -9)
            yield from _lines(alone, log_heights[box], threshold + 0.8, *corner)
        else:
            yield _line(probabilities[box] * band, height, *corner)


def _line(probabilities: np.ndarray, height: float, left: int, top: int) -> LineShape:
    """The line through the centres of a band's pieces, continued to its ends."""
    rows, columns = probabilities.shape
    length = columns * CELL / height
    count = 1 if length < _SHORT else min(columns, max(2, round(length / _PIECE_LENGTH)))
    masses = probabilities.sum(axis=0)
    moments = masses, masses * np.arange(0.5, columns), np.arange(0.5, rows) @ probabilities
    sums = np.add.reduceat(moments, [n * columns // count for n in range(count)], 1)
    centres = (sums[1:] / sums[0]).T.tolist()

    def extrapolated(x: float, near: list[float], far: list[float]) -> list[float]:
        return [x, near[1] + (x - near[0]) * (near[1] - far[1]) / (near[0] - far[0] or 1)]

    first = extrapolated(0, centres[0], centres[:2][-1])
    last = extrapolated(columns, centres[-1], centres[-2:][0])
    points = CELL * np.add([first, *centres[1:-1], last], (left, top))
    return LineShape(points, height, float(probabilities.max(axis=0).sum()) / columns)
