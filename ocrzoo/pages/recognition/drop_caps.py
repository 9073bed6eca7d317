"""Joining a drop cap to the word that it begins."""

import numpy as np

from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.text.decoding.alignment import CtcAlignment
from ocrzoo.text.preprocess.geometry import axes

_LEAST_SIZE = 1.5  # of a drop cap, over the height of the lines beside it
_WIDEST_GAP = 1.5  # between the two, in the heights of those lines


def with_drop_caps(lines: list[ReadLine]) -> list[ReadLine]:
    """A large capital with two lines or more close to its right goes in front of the first."""
    kept = dict(enumerate(lines))
    capitals = [n for n, line in kept.items() if _is_one_capital(line.alignment.text.strip())]
    starts = np.array([line.shape.points[0] for line in lines])
    heights = np.array([line.shape.height for line in lines])
    for number in capitals:
        shape, capital = lines[number].shape, lines[number].alignment
        gaps, depths = ((starts - shape.points[-1]) @ axes(shape.angle).T).T
        is_beside = (np.abs(gaps) < _WIDEST_GAP * heights) & (np.abs(depths) < 0.6 * shape.height)
        beside = np.flatnonzero(is_beside & (heights * _LEAST_SIZE < shape.height))
        if len(beside) > 1 and (first := int(beside[depths[beside].argmin()])) in kept:
            text, places, log_probs = kept[first].alignment
            if text[0].isalpha():
                log_probs = [sum(capital.log_probs), *log_probs]
                joined = CtcAlignment(capital.text.strip() + text, [0.0, *places], log_probs)
                kept[first] = kept[first]._replace(alignment=joined)
                del kept[number]
    return list(kept.values())


def _is_one_capital(text: str) -> bool:
    return len(text) == 1 and text.isupper()
