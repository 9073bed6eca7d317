"""A small copy of a page in which the text is level, and the ink on it that is not text."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import axes

EDGE = 18  # grey levels between two pixels
_HEIGHT = 12  # pixels: the picture is reduced until a line of text is about this high
_LEAST_SKEW = 0.1  # degrees
CELL = 4  # pixels along the side of a cell of `LevelPicture.ink`


class LevelPicture(NamedTuple):
    """A point of the level frame is at `point * scale - corner` in `pixels`."""

    pixels: np.ndarray
    corner: np.ndarray
    scale: float

    @classmethod
    def of(cls, grey: Image.Image, angle: float, height: float, smooth: bool) -> LevelPicture:
        """Its text runs at this `angle`, in lines of this `height`.

        To turn it takes ten times as long if it is to be `smooth`, as thin rules need it.
        """
        factor = max(1, round(height / _HEIGHT))
        small, square = grey.reduce(factor), 90 * round(angle / 90)
        turn = angle if abs(angle - square) > _LEAST_SKEW else square
        paper = small.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))
        how = Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST
        level = small.rotate(turn, how, expand=True, fillcolor=paper)
        corner = (axes(angle) @ small.size - level.size) / 2
        return cls(np.asarray(level, np.int16), corner, 1 / factor)

    def in_cells(self, boxes: np.ndarray) -> np.ndarray:
        """Rows of left, top, right and bottom in the level frame, measured in cells."""
        return np.asarray((boxes * self.scale - np.tile(self.corner, 2)) / CELL)

    def ink(self, lines: np.ndarray) -> np.ndarray:
        """Whether each cell shows an edge, apart from those under the `lines`, given in cells."""
        rows, columns = (max(1, side // CELL) for side in self.pixels.shape)
        edges = np.zeros((max(len(self.pixels), CELL), max(self.pixels.shape[1], CELL)), bool)
        own = edges[: self.pixels.shape[0], : self.pixels.shape[1]]
        own[2:] = np.abs(self.pixels[2:] - self.pixels[:-2]) > EDGE
        own[:, 2:] |= np.abs(self.pixels[:, 2:] - self.pixels[:, :-2]) > EDGE
        across = np.ascontiguousarray(edges[: rows * CELL, : columns * CELL]).view(np.uint32)
        ink: np.ndarray = across.reshape(rows, CELL, columns).any(axis=1)
        sizes = (lines[:, 2:] - lines[:, :2]).min(axis=1, keepdims=True)
        grown = lines + sizes * (-0.3, -0.2, 0.3, 0.2) + (0, 0, 1, 1)
        for left, top, right, bottom in grown.clip(0).astype(int).tolist():
            ink[top:bottom, left:right] = False
        return ink
