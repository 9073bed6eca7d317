"""A sheet that text, rules and pictures are drawn on, and that records its lines."""

from random import Random
from typing import NamedTuple

import numpy as np

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.imaging.geometry import LEAST_HEIGHT, LineShape, axes, meet
from ocrzoo.text.synthetic.glyphs import EM, FontGlyphs


class Area(NamedTuple):
    """A rectangle of a sheet. It may reach past the sheet's edges."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    def inset(self, by: float) -> "Area":
        return Area(self.left + by, self.top + by, self.right - by, self.bottom - by)


class TextStyle(NamedTuple):
    """A font at a size. `glyphs` has the font's row for each character of the charset, or -1."""

    font: FontGlyphs
    glyphs: np.ndarray
    size: float
    widening: float = 1.0
    tracking: float = 0.0  # the extra space between letters, in ems
    space: float = 1.0  # the width of a space, as a multiple of the font's own
    bounce: float = 0.0  # how far single letters leave the baseline, in ems
    weight: float = 0.0  # how much wider its stems are drawn, in ems
    whole_words: bool = False  # whether each glyph is a word, as for scripts that join letters

    def scaled(self, factor: float) -> "TextStyle":
        return self._replace(size=self.size * factor)

    def advances(self, rows: np.ndarray) -> np.ndarray:
        """In pixels, for rows of the font."""
        space = self.font.rows.get(" ", -1)
        advances = self.font.advances[rows] / EM
        advances = np.where(rows == space, np.maximum(advances, 0.22) * self.space, advances)
        advances = advances + self.whole_words * 0.6 * (self.space - 0.8)
        return (advances + self.tracking + self.weight) * (self.size * self.widening)


class Sheet:
    """Three layers: the grey of the ground, the grey of the ink, and how much ink covers it."""

    def __init__(
        self, size: tuple[int, int], paper: float, ink: float, rng: Random, flat: bool = False
    ) -> None:
        self.width, self.height = size
        self.ground = np.full(size[::-1], paper, np.float32)
        self.ink = np.full(size[::-1], ink, np.float32)
        self.cover = np.zeros(size[::-1], np.float32)
        self.lines: list[LineShape] = []
        self.has_text = True  # without, it is what remains of a PDF's page beside its own text
        # Lines bend towards the spine of a book.
        self._spine = rng.uniform(0, self.width)
        self._bend = rng.gauss(0, 0.1) / self.width * (not flat and rng.random() < 0.15)
        self._slope = rng.gauss(0, 0.012) * (not flat and rng.random() < 0.6)
        self._rng = rng

    def slices(self, area: Area) -> tuple[slice, slice]:
        left, top, right, bottom = (max(0, round(edge)) for edge in area)
        return slice(top, bottom), slice(left, right)

    def shows(self, area: Area) -> bool:
        return meet(area, (0, 0, self.width, self.height))

    def fill(self, area: Area, ground: float | np.ndarray, ink: float) -> None:
        self.ground[self.slices(area)], self.ink[self.slices(area)] = ground, ink

    def rule(self, area: Area, thickness: float) -> None:
        """A line along the top of a flat area, or along the left of an upright one."""
        width = max(1.0, thickness)
        if area.width > area.bottom - area.top:
            area = area._replace(bottom=area.top + width)
        else:
            area = area._replace(right=area.left + width)
        self.cover[self.slices(area)] = min(1.0, thickness)

    def frame(self, area: Area, thickness: float) -> None:
        left, top, right, bottom = area
        for y, x in ((top, left), (bottom, right)):
            self.rule(Area(left, y, right, y), thickness)
            self.rule(Area(x, top, x, bottom), thickness)

    def write(
        self,
        style: TextStyle,
        rows: np.ndarray,
        xs: np.ndarray,
        baseline: float,
        is_text: bool = True,
    ) -> None:
        """Draw glyphs with their origins at `xs`. Ornaments are not text, and are no line."""
        if not self.has_text:
            return
        scale, boxes = style.size / EM, style.font.boxes[rows]
        shake = np.frombuffer(self._rng.randbytes(len(rows)), np.int8) / 128
        ys = baseline + self._sag(xs) + shake * (style.bounce * style.size)
        across, thicker = scale * style.widening, style.weight * style.size * style.widening / 2
        for x, y in [(-1, 0.5), (0, -0.5), (1, 0.5)] if style.weight else [(0, 0)]:
            places = xs + x * thicker, ys + y * thicker
            _splat(self.cover, style.font.ink, boxes, *places, across, scale)
        if not is_text:
            return
        _, left, top, width, height = boxes.T
        ends = xs[[0, -1]] + np.array([left[0], left[-1] + width[-1]]) * across
        along = np.linspace(ends[0], ends[1], 6) if self._bend else ends
        usual_top = min(np.sort(top)[len(top) // 2], -0.5 * EM)  # a dash stands as high as a letter
        middle = baseline + scale * usual_top / 2 + self._sag(along)
        extent = max(LEAST_HEIGHT * EM, (top + height).max() - top.min()) * scale
        self.lines.append(LineShape(np.column_stack([along, middle]), float(extent)))

    def add_turned(self, other: "Sheet", left: int, top: int, clockwise: bool) -> None:
        """Lay another sheet's ink and lines on this one, turned by 90°."""
        turned = np.rot90(other.cover, -1 if clockwise else 1)[max(0, -top) :, max(0, -left) :]
        place = self.cover[max(0, top) :, max(0, left) :][: len(turned), : turned.shape[1]]
        place += turned[: len(place), : place.shape[1]]
        corner = np.add((left, top), (other.height, 0) if clockwise else (0, other.width))
        self.lines += [line.moved(axes(90 if clockwise else -90), corner) for line in other.lines]

    def _sag(self, xs: np.ndarray) -> np.ndarray:
        bent = self._bend and self._bend * np.minimum(np.abs(xs - self._spine), self.width) ** 2
        return self._slope * xs + bent


@kernel
def _splat(
    cover: np.ndarray,
    ink: np.ndarray,
    boxes: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    across: float,
    down: float,
) -> None:
    """Add glyphs at any scale: each of their pixels is shared among the four nearest of `cover`."""
    height, width = cover.shape
    parts = int(2 * max(across, down)) + 1  # a large pixel is taken in parts
    weight = across * down / (255 * parts * parts)
    for n in range(len(boxes)):
        start, left, top, columns, rows = boxes[n]
        x0, y0 = xs[n] + left * across - 0.5, ys[n] + top * down - 0.5
        if x0 > width or x0 + columns * across < 0:
            continue
        for row in range(rows * parts):
            y = y0 + (row + 0.5) * down / parts
            if not 0 <= y < height - 1:
                continue
            line, j = ink[start + row // parts * columns :], int(y)
            below = y - j
            for column in range(columns):
                value = line[column] * weight
                if value > 0:
                    for part in range(parts):
                        x = x0 + (column + (part + 0.5) / parts) * across
                        if 0 <= x < width - 1:
                            i = int(x)
                            right = value * (x - i)
                            cover[j, i] += (value - right) * (1 - below)
                            cover[j, i + 1] += right * (1 - below)
                            cover[j + 1, i] += (value - right) * below
                            cover[j + 1, i + 1] += right * below
