"""From the maps of a detector's network to lines.

The network marks a thin band along the middle of each line. Each connected component of the
thresholded map is one band, much as in DBNet.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage, special
from scipy.spatial import KDTree

from ocrzoo.imaging.geometry import BAND, LineShape, axes, main_angle
from ocrzoo.pages.spec import CELL, UNIT_HEIGHT

# The logits from which a cell belongs to a band. A weak band, as of a digit beside a rule, is kept
# for the recogniser to judge. A strong one ends sooner, so that it does not cross a narrow gutter.
THRESHOLD, STRONG_THRESHOLD = -1.6, -0.4
_MIN_PEAK, _STRONG_PEAK = 0.2, 0.6  # the probabilities that one cell of such a band has
_PIECE_LENGTH = 6  # line heights: a band is followed in straight pieces of about this length
SHORT = 4  # line heights: a shorter band does not show its own direction
_ONE_CHARACTER = 1.0  # line heights: a band that is no longer may run either way
# A band holds two sizes if the logarithms of its heights have this standard deviation.
_MIXED_SIZES, _FEWEST_CELLS, _LARGER = 0.22, 60, 1.6
_NEGLIGIBLE = -4.0  # a logit
_NEIGHBOURS = np.ones((3, 3))


def heights_of(log_heights: np.ndarray) -> np.ndarray:
    """Line heights in pixels, from the values of the network's third map."""
    return UNIT_HEIGHT * np.exp(np.clip(log_heights, -2, 3))


def trace_bands(maps: np.ndarray) -> list[LineShape]:
    """The lines in the maps (3, rows, columns) of one image, in the pixels of that image.

    They run to the right or, if they stand sideways, upwards.
    """
    may_be_text = np.maximum(maps[0], maps[1]) > THRESHOLD - 1
    rows, columns = (np.flatnonzero(may_be_text.any(axis)) for axis in (1, 0))
    if not len(rows):
        return []
    lines = _trace(maps[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
    for line in lines:
        line.points[:] += CELL * columns[0], CELL * rows[0]
    return lines


def _trace(maps: np.ndarray) -> list[LineShape]:
    either = maps[:2].max(axis=0)
    # A single character may get half of each direction.
    unsure = maps[:2].min(axis=0) > _NEGLIGIBLE
    either[unsure] = np.logaddexp(*maps[:2, unsure])
    labels, _ = ndimage.label(either > THRESHOLD, _NEIGHBOURS)
    is_strong = np.zeros(labels.max() + 1, bool)
    is_strong[labels[either > special.logit(_STRONG_PEAK)]] = True
    either[is_strong[labels] & (either < STRONG_THRESHOLD)] = _NEGLIGIBLE
    either[_seams(either > THRESHOLD, maps[2])] = _NEGLIGIBLE
    is_sideways = _sideways_bands(either, maps)
    lines = _level_lines(np.where(is_sideways, _NEGLIGIBLE, either), maps[2])
    if is_sideways.any():
        turned = np.rot90([np.where(is_sideways, either, _NEGLIGIBLE), maps[2]], -1, (1, 2))
        corner = np.array([0, CELL * len(either)])
        lines += [line.moved(axes(-90), corner) for line in _level_lines(*turned)]
    return lines


def _seams(inside: np.ndarray, log_heights: np.ndarray) -> np.ndarray:
    """The cells at which text meets far larger text, as a line meets its drop cap."""
    labels, count = ndimage.label(inside, _NEIGHBOURS)
    numbers, values, seams = labels[inside], log_heights[inside], np.zeros_like(inside)
    sizes, sums, squares = (np.bincount(numbers, w, count + 1) for w in (None, values, values**2))
    variances = squares / np.maximum(sizes, 1) - (sums / np.maximum(sizes, 1)) ** 2
    mixed = np.flatnonzero((variances > _MIXED_SIZES**2) & (sizes > _FEWEST_CELLS))
    boxes = ndimage.find_objects(labels) if len(mixed) else []
    for number in mixed.tolist():
        box = boxes[number - 1]
        band = labels[box] == number
        least = np.percentile(log_heights[box][band], 20) + math.log(_LARGER)
        is_large = band & (log_heights[box] > least)
        seams[box] |= band & ~is_large & ndimage.binary_dilation(is_large, _NEIGHBOURS)
    return seams


def _sideways_bands(either: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The cells of the bands that run up or down. A short band runs as the nearest long one."""
    inside = either > THRESHOLD
    votes = maps[1][inside] > maps[0][inside]
    if not votes.any():
        return np.zeros_like(inside)
    labels, _ = ndimage.label(inside, _NEIGHBOURS)
    (rows, columns), numbers = inside.nonzero(), labels[inside] - 1
    sizes = np.bincount(numbers)
    share, log_height, *middles = (
        np.bincount(numbers, values) / sizes for values in (votes, maps[2][inside], rows, columns)
    )
    is_long = sizes * CELL**2 > _ONE_CHARACTER * BAND * heights_of(log_height) ** 2
    is_sideways, places = share > 0.5, np.column_stack(middles)
    if is_long.any():
        _, nearest = KDTree(places[is_long]).query(places[~is_long], p=1)
        is_sideways[~is_long] = is_sideways[is_long][nearest]
    return np.asarray(np.append(False, is_sideways)[labels])


def _level_lines(logits: np.ndarray, log_heights: np.ndarray) -> list[LineShape]:
    lines = list(_lines(logits, log_heights, THRESHOLD, 0, 0))
    short = [line.length < SHORT * line.height for line in lines]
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
            yield from _lines(
                alone, log_heights[box], max(threshold, STRONG_THRESHOLD) + 0.8, *corner
            )
        else:
            yield _line(probabilities[box] * band, height, *corner)


def _line(probabilities: np.ndarray, height: float, left: int, top: int) -> LineShape:
    """The line through the centres of a band's pieces, continued to its ends."""
    rows, columns = probabilities.shape
    length = columns * CELL / height
    count = 1 if length < SHORT else min(columns, max(2, round(length / _PIECE_LENGTH)))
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
