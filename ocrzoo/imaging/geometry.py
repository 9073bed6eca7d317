"""Where a line of text lies on its page. Points are arrays of shape (N, 2), each an x and a y."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

BAND = 0.4  # the thickness of the band that a detector draws along a line, over the line's height
LEAST_HEIGHT = 0.62  # of a line, over the size of its font, even if it is only a dash
BASELINE = 0.27  # how far below the middle of a line it lies, over the height


class Box(NamedTuple):
    """A rectangle, in pixels from the top left corner of the page."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : self.bottom, self.left : self.right]

    def grown(self, across: float, down: float, size: tuple[int, int]) -> Box:
        """With a margin, as far as an image of this width and height has one."""
        x, y = round(across), round(down)
        ends = min(size[0], self.right + x), min(size[1], self.bottom + y)
        return Box(max(0, self.left - x), max(0, self.top - y), *ends)

    @classmethod
    def within(cls, edges: np.ndarray, size: tuple[int, int]) -> list[Box]:
        """For each row of four edges, a box with an area on a page of this width and height."""
        starts = np.minimum(np.maximum(edges[:, :2], 0), (size[0] - 1, size[1] - 1)).astype(int)
        stops = np.maximum(np.minimum(np.ceil(edges[:, 2:]), size), starts + 1).astype(int)
        return [cls(*box) for box in np.hstack([starts, stops]).tolist()]

    @classmethod
    def around(cls, boxes: Iterable[Box]) -> Box:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))


class LineShape(NamedTuple):
    """A line of text, without its text.

    Attributes:
        points: Two or more points along the middle of its small letters, from its start to its end.
        height: The height of its ink in pixels, from the ascenders to the descenders.
        score: How sure the detector is of it, from 0 to 1.
    """

    points: np.ndarray
    height: float
    score: float = 1.0

    @property
    def length(self) -> float:
        points = self.points.tolist()
        return math.dist(points[0], points[-1])

    @property
    def angle(self) -> float:
        """In degrees, clockwise from level."""
        (left, top), *_, (right, bottom) = self.points.tolist()
        return math.degrees(math.atan2(bottom - top, right - left))

    def baseline(self) -> np.ndarray:
        return self.points + axes(self.angle)[1] * self.height * BASELINE

    def outline(self) -> np.ndarray:
        """A polygon around the line, with a small margin."""
        along, down = axes(self.angle) * self.height
        points = self.points.copy()
        points[0] -= 0.25 * along
        points[-1] += 0.25 * along
        return np.concatenate([points - 0.7 * down, points[::-1] + 0.62 * down])

    def box(self, size: tuple[int, int]) -> Box:
        """Around its outline, on a page of this width and height."""
        outline = self.outline()
        return Box.within(np.hstack([outline.min(axis=0), outline.max(axis=0)])[None], size)[0]

    def reversed(self) -> LineShape:
        """The same line, for text that is upside down."""
        return self._replace(points=self.points[::-1].copy())

    def moved(self, matrix: np.ndarray, shift: np.ndarray | float = 0.0) -> LineShape:
        """Each point becomes `point @ matrix + shift`."""
        (a, b), (c, d) = matrix.tolist()
        scale = math.sqrt(abs(a * d - b * c))
        return LineShape(self.points @ matrix + shift, self.height * scale, self.score)


def meet(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two rectangles overlap. Each is its left, top, right and bottom."""
    return all(first[side] < second[side + 2] and second[side] < first[side + 2] for side in (0, 1))


def axes(angle: float) -> np.ndarray:
    """The unit vectors along a line at this angle, and down from it, as two rows."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.array([(cos, sin), (-sin, cos)])


def main_angle(lines: Sequence[LineShape]) -> float:
    """The direction of a page's text: the median angle of its lines, of which long ones decide."""
    if not lines:
        return 0.0
    angles, weights = np.array([(line.angle, (line.length / line.height) ** 2) for line in lines]).T
    longest = angles[weights.argmax()]
    return float(longest + weighted_quantile((angles - longest + 180) % 360 - 180, weights, 0.5))


def by_direction(lines: Sequence[LineShape]) -> list[list[int]]:
    """The indices of the lines that run in each of up to four directions; the main one first."""
    main = main_angle(lines)
    groups: dict[int, list[int]] = {}
    for number, line in enumerate(lines):
        groups.setdefault(round((line.angle - main) / 90) % 4, []).append(number)

    def weight(turns: int) -> float:
        """Of two directions with about as much text, the upright one comes first."""
        is_upright = math.cos(math.radians(main + 90 * turns)) > 0.7
        return sum(lines[n].length / lines[n].height for n in groups[turns]) * (1 + 2 * is_upright)

    return [groups[turns] for turns in sorted(groups, key=weight, reverse=True)]


def weighted_quantile(values: np.ndarray, weights: np.ndarray, fraction: float) -> float:
    """The value below which this fraction of the weight lies."""
    order = values.argsort()
    sums = weights[order].cumsum()
    return float(values[order[sums.searchsorted(fraction * sums[-1])]])
