"""Merging the parts of a line that a detector has found apart. Lengths are in line heights."""

from collections.abc import Iterator

import numpy as np

from ocrzoo.pages.layout.order import rows_in_order
from ocrzoo.text.preprocess.geometry import LineShape, axes, weighted_quantile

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
