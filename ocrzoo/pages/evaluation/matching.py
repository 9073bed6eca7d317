"""Which of the lines that were found are true ones."""

from collections.abc import Sequence

import numpy as np

from ocrzoo.text.preprocess.geometry import LineShape, axes

_MIN_IOU = 0.7  # intersection over union, along the line
_MAX_OFFSET = 0.5  # across the line, over its height


def match_lines(true: Sequence[LineShape], found: Sequence[LineShape]) -> dict[int, int]:
    """The number of a found line for each true line that has one. No line is used twice."""
    if not found:
        return {}
    ends = np.array([line.points[[0, -1]] for line in found])
    middles = np.array([_middle(line) for line in found])
    pairs: dict[int, int] = {}
    free = np.ones(len(found), bool)
    for number, line in enumerate(true):
        along, down = axes(line.angle)
        # With a margin, so that a pixel more or less does not decide about a single character.
        margin = np.array([-0.5, 0.5]) * line.height
        starts, stops = (np.sort(ends @ along) + margin).T
        start, stop = line.points[[0, -1]] @ along + margin
        overlap = np.minimum(stops, stop) - np.maximum(starts, start)
        overlap /= np.maximum(stops, stop) - np.minimum(starts, start)
        overlap *= free & (np.abs((middles - _middle(line)) @ down) <= _MAX_OFFSET * line.height)
        if overlap.max() >= _MIN_IOU:
            pairs[number] = int(overlap.argmax())
            free[pairs[number]] = False
    return pairs


def _middle(line: LineShape) -> np.ndarray:
    return np.asarray((line.points[1:] + line.points[:-1]).mean(axis=0) / 2)
