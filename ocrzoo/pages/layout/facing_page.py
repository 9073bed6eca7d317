"""Setting aside what a scan shows of the facing page."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from ocrzoo.pages.page import Line

_LONGEST_FRAGMENT = 5  # line heights, of what shows of a line on the facing page


def split_off_facing_page(
    lines: Sequence[Line], size: tuple[int, int]
) -> tuple[list[Line], list[Line]]:
    """The page's own lines, and the bits of words that the image's edge has cut off another's."""
    if not lines:
        return [], []
    ends = np.array([line.shape.points[[0, -1]] for line in lines])
    heights, lengths = np.array([(line.shape.height, line.shape.length) for line in lines]).T
    is_long, is_fragment = lengths > 2 * _LONGEST_FRAGMENT * heights, np.zeros(len(lines), bool)
    for room in np.hstack([ends.min(axis=1), size - ends.max(axis=1)]).T:  # to each edge
        is_short = room + lengths < _LONGEST_FRAGMENT * heights
        is_cut = is_short & (room < 0.5 * heights)
        text = "".join(lines[number].text for number in np.flatnonzero(is_cut))
        # The amounts of a tightly cropped receipt touch the edge too, but are not small letters.
        is_lower_case = sum(map(str.islower, text)) > len(text) / 2
        if is_cut.sum() >= 5 and is_long.sum() >= 10 and is_lower_case:
            reach = (room + lengths + heights)[is_cut].max()
            is_fragment |= is_short & (room < reach) & (room[is_long].min() > reach)
    return list(compress(lines, ~is_fragment)), list(compress(lines, is_fragment))
