"""The runs of words that tables are made of, in a frame in which their text is level."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ocrzoo.pages.page import Line

# An amount or a sign, with at most a few letters for its unit.
_NUMBER = re.compile(r"[^\w]*(?:[^\W\d]{0,3} ?\d[\W\d]*\w{0,3}\W*)?|n[./]?a\.?", re.IGNORECASE)
# What begins the item of a list, or a numbered heading.
MARKER = re.compile(r"[^\w\s]|o|\(?(?:\d{1,3}|\w|[ivxIVX]{1,4})[.)]+|\d{1,2}(?:\.\d{1,2})+\.")


class Piece(NamedTuple):
    line: Line
    left: float
    right: float
    middle: float
    height: float
    top: float

    @classmethod
    def of(cls, line: Line, frame: np.ndarray) -> "Piece":
        """`frame` has the unit vectors along the text and down from it."""
        xs, ys = (line.shape.points[[0, -1]] @ frame.T).T.tolist()
        height, (left, right), (top, bottom) = line.shape.height, sorted(xs), sorted(ys)
        if bottom - top > right - left:  # it runs up or down, and its row is that of its lower end
            x = (left + right) / 2
            return cls(line, x - height / 2, x + height / 2, bottom - height / 2, height, top)
        return cls(line, left, right, (top + bottom) / 2, height, (top + bottom - height) / 2)

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.middle + self.height / 2

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.fullmatch(self.line.text))

    @property
    def continues(self) -> bool:
        """Whether it begins as the second line of a text would."""
        return self.line.text[0].islower() or self.line.text[0] in "(&"


def text_rows(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """The pieces that stand side by side, from the top and from the left."""
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        if rows and piece.middle - rows[-1][0].middle < 0.45 * max(
            piece.height, rows[-1][0].height
        ):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def usual_height(pieces: Sequence[Piece]) -> float:
    return sorted(piece.height for piece in pieces)[len(pieces) * 2 // 3]


def has_cells(pieces: Sequence[Piece]) -> bool:
    """Whether some rows have several pieces, as those of any table do."""
    return sum(len(row) > 1 for row in text_rows(pieces)) > 1
