"""A flat object with text on it, as layers of colour. Lengths are in pixels of the glyphs."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np

from ocrzoo.text.synthetic.glyphs import EM, FontGlyphs
from ocrzoo.text.synthetic.lines.degrade import stamp

Colour = tuple[float, float, float]

# The text starts at (LEFT, BASELINE) on a sheet that has room for its surroundings.
LEFT, BASELINE, SHEET_HEIGHT = 2 * EM, 2 * EM, 7 * EM // 2


class Layer(NamedTuple):
    """Paint of one colour, wherever `mask` is set once it is moved by `shift`."""

    mask: np.ndarray
    colour: Colour
    opacity: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)


class Scene(NamedTuple):
    """What a camera is pointed at.

    Attributes:
        ground: The colour behind all layers.
        layers: From the back to the front.
        boxes: Rows of left, top, right and bottom. A crop of the photograph encloses them all.
        contrast: The difference in grey levels between the text and what it stands on.
        rigid: Whether the object is flat and has its true proportions, as a plate has.
    """

    ground: Colour
    layers: list[Layer]
    boxes: np.ndarray
    contrast: float
    rigid: bool = False


class GlyphRow(NamedTuple):
    """Glyphs side by side, and where each one's origin lies on the sheet."""

    font: FontGlyphs
    glyphs: np.ndarray  # rows of `font.boxes`
    xs: np.ndarray
    ys: np.ndarray

    @classmethod
    def of(cls, font: FontGlyphs, text: str, tracking: float, space: float = 0.3 * EM) -> GlyphRow:
        """`tracking` is added after each character. One that the font lacks is a space."""
        rows, xs, x = [], [], float(LEFT)
        for char in text:
            if char == " " or char not in font.rows:
                x += space + tracking
            else:
                rows.append(font.rows[char])
                xs.append(x)
                x += float(font.advances[rows[-1]]) + tracking
        return cls(font, font.boxes[rows], np.array(xs), np.full(len(xs), float(BASELINE)))

    def boxes(self) -> np.ndarray:
        """The left, top, right and bottom of each glyph."""
        boxes = self.glyphs[:, 1:].astype(float)
        boxes[:, 0] += self.xs
        boxes[:, 1] += self.ys
        boxes[:, 2:] += boxes[:, :2]
        return boxes

    def moved(self, across: float, down: float | np.ndarray) -> GlyphRow:
        return self._replace(xs=self.xs + across, ys=self.ys + down)

    def draw(self, sheet: np.ndarray | None = None) -> np.ndarray:
        """Add the glyphs to a sheet, by default an empty one that suits them, and give that."""
        if sheet is None:
            sheet = np.zeros((SHEET_HEIGHT, int(self.xs.max()) + EM + LEFT), np.uint8)
        stamp(sheet, self.font.ink, self.glyphs, self.xs, self.ys, np.ones(len(self.xs)))
        return sheet


def extent(boxes: np.ndarray) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of all boxes together."""
    (left, top, _, _), (_, _, right, bottom) = boxes.min(0).tolist(), boxes.max(0).tolist()
    return left, top, right, bottom


def fill(sheet: np.ndarray, left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """Set a rectangle of the sheet, and give the sheet."""
    left, top, right, bottom = (max(0, round(edge)) for edge in (left, top, right, bottom))
    sheet[top:bottom, left:right] = 255
    return sheet


def dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    """A copy whose strokes reach `radius` pixels further on every side."""
    mask = mask.copy()
    for _ in range(radius):
        for view in (mask.reshape(-1), mask):  # the margins of a sheet keep its rows apart
            view[1:] = np.maximum(view[1:], view[:-1])
            view[:-1] = np.maximum(view[1:], view[:-1])
    return mask


def in_channels(colour: Colour, channels: int) -> tuple[float, ...]:
    """The colour itself, or for one channel its luminance."""
    red, green, blue = colour
    return colour if channels == 3 else (0.299 * red + 0.587 * green + 0.114 * blue,)


def tinted(rng: Random, grey: float) -> Colour:
    """A colour that has this luminance, so that a model of grey images sees the same contrast."""
    reach = rng.choice((0.1, 0.5, 1.0)) * (min(grey, 255 - grey) + 8)
    red, blue = rng.uniform(-reach, reach), rng.uniform(-reach, reach)
    return grey + red, grey - (0.299 * red + 0.114 * blue) / 0.587, grey + blue
