"""The levels of a page's headings, and of the items of its lists."""

import re
from collections.abc import Sequence

import numpy as np

from ocrzoo.imaging.geometry import weighted_quantile
from ocrzoo.pages.layout.regions import Region
from ocrzoo.pages.layout.tables.pieces import Piece

_TITLE = 1.55  # a heading that is so much larger than the text has level 1
_SMALLER = {"pdf": 0.96, "ocr": 0.86}  # the ratio from which two sizes of type differ
_LIGHTER = 0.75  # and two weights
_INDENTS = 0.7, 8.0  # line heights, by which an item of a deeper level begins further in
_NUMBER = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.?(?:\s|$)")
_DEEPEST = 6


def levels_of(regions: Sequence[Region], pieces: Sequence[Piece], right_to_left: bool) -> list[int]:
    """For the regions in their order: from 1 for a heading or an item, and otherwise 0."""
    heights, lengths = np.array([(one.height, len(one.line.text)) for one in pieces]).T
    height = weighted_quantile(heights, lengths, 0.5)
    headings = _of_headings([one for one in regions if one.kind == "heading"], height)
    levels, starts = [], list[float]()  # of the items that the next one may belong to
    for region in regions:
        if region.kind != "list":
            starts = []
            levels.append(headings.get(region, 0))
            continue
        start = (-region.area[2] if right_to_left else region.area[0]) / height
        starts = [one for one in starts if _INDENTS[0] < start - one < _INDENTS[1] * len(starts)]
        starts.append(start)
        levels.append(len(starts))
    return levels


def _of_headings(headings: Sequence[Region], height: float) -> dict[Region, int]:
    """A longer number, smaller type or lighter type makes a deeper level."""
    longest = {one: max(one.pieces, key=lambda piece: len(piece.line.text)) for one in headings}
    sizes: dict[Region, float] = {}  # about equal ones are made equal
    size = np.inf
    for one in sorted(headings, key=lambda one: -longest[one].height):
        piece = longest[one]
        sizes[one] = size = (
            piece.height if piece.height < _SMALLER[piece.line.source] * size else size
        )
    heaviest = dict.fromkeys(sizes.values(), 0.0)
    for one in headings:
        heaviest[sizes[one]] = max(heaviest[sizes[one]], longest[one].line.boldness)
    styles = {}
    for one in headings:
        first = min(one.pieces, key=lambda piece: piece.left + 10 * piece.middle)
        number = _NUMBER.match(first.line.text)
        dots = number[1].count(".") if number else 0
        is_light = longest[one].line.boldness < _LIGHTER * heaviest[sizes[one]]
        styles[one] = -sizes[one], dots, is_light
    # Numbers of one length are of one level, in whatever type.
    first_of = {style[1]: style for style in sorted(styles.values(), reverse=True) if style[1]}
    styles = {one: first_of.get(style[1], style) for one, style in styles.items()}
    levels, level = {}, int(max(sizes.values(), default=0) < _TITLE * height)
    for style in sorted(set(styles.values())):
        levels[style] = level = max(level + 1, 2 + style[1] if style[1] else 1)
    return {one: min(levels[style], _DEEPEST) for one, style in styles.items()}
