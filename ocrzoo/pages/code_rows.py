"""The rows of a listing as they were typed, from the places of its words."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Protocol

import numpy as np

from ocrzoo.imaging.geometry import LineShape, axes, main_angle

_EMPTY_ROW = 1.6  # of the least step between two rows
_NO_SPACE = 0.8  # characters: a bracket's ink begins late, so a reader may see a space before it


class PlacedWord(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def shape(self) -> LineShape: ...


def typed_rows(lines: Sequence[Sequence[PlacedWord]]) -> list[str]:
    """With their indents, and with the empty rows between them."""
    words = [word for line in lines for word in line]
    along, down = axes(main_angle([word.shape for word in words]))

    def start(word: PlacedWord) -> float:
        return float(word.shape.points[0] @ along)

    pitches = [
        (start(b) - start(a)) / (len(a.text) + 1) for line in lines for a, b in pairwise(line)
    ]
    pitch = max(1.0, median(pitches or [word.shape.length / len(word.text) for word in words]))
    steps = np.diff([line[0].shape.points[0] @ down for line in lines]).tolist()
    left, least, rows = min(map(start, words)), max(1.0, min(steps, default=0)), list[str]()
    for line, step in zip(lines, [0, *steps], strict=True):
        row = " " * round((start(line[0]) - left) / pitch) + line[0].text
        for before, word in pairwise(line):
            gap = (start(word) - start(before)) / pitch - len(before.text)
            row += " " * (word.text[0] not in "([" or gap > _NO_SPACE) + word.text
        rows += [""] * (step > _EMPTY_ROW * least) + [row]
    return rows
