"""Dividing rows that stand close together into paragraphs, items of lists and headings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ocrzoo.imaging.geometry import weighted_quantile
from ocrzoo.pages.layout.tables.pieces import MARKER, Piece
from ocrzoo.pages.page import Block, Line

_LARGER, _BOLDER = 1.22, 1.3  # than the page's usual type, for a heading
_MOST_HEADING_LINES, _MOST_HEADING_WORDS = 3, 20
_INDENT, _SHORT = 0.7, 2.0  # line heights: of a first line, and by which a last one falls short
_FULL_STOPS = tuple('.:!?”»")')


class Style(NamedTuple):
    """The usual type of a page."""

    height: float
    boldness: float

    @classmethod
    def of(cls, lines: Sequence[Line]) -> Style:
        values = np.array([(line.shape.height, line.boldness, len(line.text)) for line in lines])
        return cls(*(weighted_quantile(values[:, n], values[:, 2], 0.5) for n in (0, 1)))

    def stands_out(self, line: Line) -> bool:
        is_larger = line.shape.height > _LARGER * self.height
        return is_larger or line.boldness > _BOLDER * self.boldness


def paragraphs(rows: list[list[Piece]], style: Style) -> Iterator[Block]:
    """Each row is in reading order."""
    lines = [Line.joined([piece.line for piece in row]) for row in rows]
    lefts = [min(piece.left for piece in row) for row in rows]
    rights = [max(piece.right for piece in row) for row in rows]
    full = max(rights) - _SHORT * style.height

    def begins_one(number: int) -> bool:
        above, line = lines[number - 1 : number + 1]
        if line.text[0].islower() and not _is_item(line):
            return False
        has_ended = above.text.endswith(_FULL_STOPS)
        is_indented = lefts[number] > lefts[number - 1] + _INDENT * style.height
        is_short = rights[number - 1] < full
        return (
            (_is_item(line) and (has_ended or is_short or not line.text[0].isalnum()))
            or (has_ended and (is_short or (is_indented and not _is_item(above))))
            or (is_short and style.stands_out(above) != style.stands_out(line))
        )

    starts = [0, *filter(begins_one, range(1, len(lines))), len(lines)]
    for start, stop in pairwise(starts):
        own = tuple(lines[start:stop])
        yield Block("heading" if _is_heading(own, style, len(lines) == 1) else "text", own, own)


def _is_item(line: Line) -> bool:
    return len(line.words) > 1 and bool(MARKER.fullmatch(line.words[0].text))


def _is_heading(lines: tuple[Line, ...], style: Style, is_alone: bool) -> bool:
    text = " ".join(line.text for line in lines)
    is_short = len(lines) <= _MOST_HEADING_LINES and len(text.split()) <= _MOST_HEADING_WORDS
    if not is_short or sum(map(str.isalpha, text)) < 3 or text[0].islower() or text[-1] in ",;":
        return False
    return all(map(style.stands_out, lines)) or (is_alone and text.isupper())
