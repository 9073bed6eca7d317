"""Which of the lines that were found are true ones."""

from collections.abc import Sequence

import numpy as np

from ocrzoo.pages.geometry import LineShape, axes

_LEAST_OVERLAP = 0.7  # along the line: what both cover, over what either covers
_MOST_OFFSET = 0.5  # across the line, over its height


def match_lines(true: Sequence[LineShape], found: Sequence[LineShape]) -> dict[int, int]:
    """The number of a found line for each true line that has one. No line is used twice."""
    if not found:
        return {}
    ends, middles = (
        np.array([one.points[[0, -1]] for one in found]),
        np.array(list(map(_middle, found))),
    )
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
        overlap *= free & (np.abs((middles - _middle(line)) @ down) <= _MOST_OFFSET * line.height)
        if overlap.max() >= _LEAST_OVERLAP:
            pairs[number] = int(overlap.argmax())
            free[pairs[number]] = False
    return pairs


def _middle(line: LineShape) -> np.ndarray:
    return np.asarray((line.points[1:] + line.points[:-1]).mean(axis=0) / 2)
