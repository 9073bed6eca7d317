"""Marks: small shapes among a PDF's characters, such as a minus sign that is drawn as a path."""

import numpy as np
from scipy import ndimage

from ocrzoo.imaging.geometry import LineShape

Spans = list[tuple[float, float]]  # starts and ends, along a run

_INK = 80  # grey levels
_ACROSS, _BEYOND = 0.7, 1.5  # line heights around a run's middle, that are searched
_SPACE, _WIDEST = 0.25, 1.3  # line heights: between two words, and of a mark
_MOST_INK = 0.25  # in more, as on a photograph, no mark stands out


def marks_on(run: LineShape, bare: np.ndarray) -> Spans:
    """Those within a level or sideways run, or joined to its ends. `bare` has no characters."""
    (first, y), (last, other_y) = run.points.tolist()
    if abs(other_y - y) > 1:
        is_sideways = abs(last - first) <= 1
        return marks_on(run._replace(points=run.points[:, ::-1]), bare.T) if is_sideways else []
    if last < first:
        return [(-stop, -start) for start, stop in marks_on(run.reversed(), bare)]
    across, beyond = _ACROSS * run.height, _BEYOND * run.height
    left, top, right, bottom = (
        max(0, int(edge)) for edge in (first - beyond, y - across, last + beyond, y + across)
    )
    marks = [(left + start, left + stop) for start, stop in _shapes(bare[top:bottom, left:right])]
    marks = sorted(mark for mark in marks if mark[1] - mark[0] < _WIDEST * run.height)
    for start, stop in marks:
        last = max(last, stop) if start < last + _SPACE * run.height else last
    for start, stop in marks[::-1]:
        first = min(first, start) if stop > first - _SPACE * run.height else first
    return [(start, stop) for start, stop in marks if first <= start and stop <= last]


def _shapes(pixels: np.ndarray) -> Spans:
    """The columns of those that lie wholly within, as a rule and all that it touches do not."""
    if not pixels.size or (lightest := int(pixels.max())) - (darkest := int(pixels.min())) <= _INK:
        return []
    ink = min(pixels < lightest - _INK, pixels > darkest + _INK, key=np.count_nonzero)
    off_rules = ink & ~(ink[0] | ink[-1]) & ~(ink[:, :1] | ink[:, -1:])
    if not off_rules.any() or ink.mean() > _MOST_INK:
        return []
    return [
        (columns.start, columns.stop)
        for rows, columns in ndimage.find_objects(ndimage.label(ink, np.ones((3, 3)))[0])
        if rows.start and rows.stop < len(ink) and columns.start and columns.stop < ink.shape[1]
    ]
