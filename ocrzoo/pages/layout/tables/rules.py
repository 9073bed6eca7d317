"""The rules of a page: long, straight edges, which shaded cells have too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import axes
from ocrzoo.pages.layout.picture import EDGE, LevelPicture

_SHORTEST_ACROSS, _SHORTEST_UPRIGHT = 2.0, 1.1  # line heights; no stroke of a letter is so long
_MOST_RULES = 1500  # of each direction; a photograph has ever more short ones
_TENTHS = sorted(range(-12, 13), key=abs)  # of a degree, that are tried around the angle of text


class Rules(NamedTuple):
    """Each row of the two arrays is a rule's place, its start and its end, in a level frame."""

    across: np.ndarray
    upright: np.ndarray

    @classmethod
    def find(cls, picture: LevelPicture, height: float) -> Rules:
        """`height` is that of the page's lines of text."""
        (pixels, corner, scale), found = picture, []
        for plane, shortest, (x, y) in (
            (pixels, _SHORTEST_ACROSS, corner),
            (np.ascontiguousarray(pixels.T), _SHORTEST_UPRIGHT, corner[::-1]),
        ):
            found.append(np.add(_edges(plane, shortest * height * scale), (y, x, x)) / scale)
        return cls(*found)

    def grids(self, reach: float) -> Iterator[Rules]:
        """The groups of rules that cross or touch each other, from the smallest."""
        (ys, lefts, rights), (xs, tops, bottoms) = self.across.T[:, :, None], self.upright.T
        meet = (lefts - reach < xs) & (xs < rights + reach)
        meet &= (tops - reach < ys) & (ys < bottoms + reach)
        waiting, groups = meet.sum(axis=0) > 1, []
        while waiting.any():
            upright, count = np.arange(len(waiting)) == waiting.argmax(), 0
            while count < upright.sum():
                count, across = upright.sum(), meet[:, upright].any(axis=1)
                upright = meet[across].any(axis=0)
            waiting &= ~upright
            groups.append(Rules(self.across[across], self.upright[upright]))
        return iter(sorted(groups, key=lambda group: np.ptp(group.extent.reshape(2, 2), 0).prod()))

    @property
    def extent(self) -> np.ndarray:
        """The left, top, right and bottom of a grid."""
        xs = np.append(self.upright[:, 0], self.across[:, 1:])
        ys = np.append(self.across[:, 0], self.upright[:, 1:])
        return np.array([xs.min(), ys.min(), xs.max(), ys.max()])


def skew_of_rules(picture: Image.Image, angle: float) -> float:
    """The angle near this one at which the picture's level edges line up best."""
    small = picture.reduce(max(1, max(picture.size) // 800))
    pixels = np.asarray(small, np.int16)
    is_upright = 45 < angle % 180 < 135
    changes = np.diff(pixels, axis=int(is_upright))
    points = np.argwhere(changes < -2 * EDGE)[:, ::-1]
    points = points[:: 1 + len(points) // 20_000]

    def sharpness(tried: float) -> float:
        rows = points @ axes(tried)[1]
        counts = np.bincount((rows - rows.min() + 0.5).astype(int))
        return float(counts @ counts)

    square = 90 * round(angle / 90)
    tried = square + (round((angle - square) * 10) + np.array(_TENTHS)) / 10
    return float(max(tried, key=sharpness)) if len(points) else angle


def _edges(pixels: np.ndarray, shortest: float) -> np.ndarray:
    """The row, the start and the end of each level run of pixels that differ from those below."""
    is_edge = np.zeros((max(0, len(pixels) - 2), pixels.shape[1] + 1), bool)
    # Two rows apart, so that a rule which wavers or is blurred keeps one edge.
    np.greater(np.abs(pixels[2:] - pixels[:-2]), EDGE, out=is_edge[:, 1:])
    flat = np.append(is_edge, False)
    starts, stops = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    lengths = stops - starts
    longest = np.flatnonzero(lengths >= shortest)
    longest = longest[np.argsort(-lengths[longest], kind="stable")[:_MOST_RULES]]
    rows, columns = np.divmod(starts[longest], is_edge.shape[1])
    return np.column_stack([rows + 1.5, columns, columns + lengths[longest]])


def places(rules: np.ndarray, reach: float) -> list[float]:
    """Where there are rules. Those within `reach` of each other count as one."""
    values = np.sort(rules[:, 0])
    groups = np.split(values, 1 + np.flatnonzero(np.diff(values) > reach))
    return [float(group[0] + group[-1]) / 2 for group in groups if len(group)]


def covered(rules: np.ndarray, place: float, start: float, stop: float, reach: float) -> float:
    """The share of the way from `start` to `stop` along which a rule lies at this place."""
    _, starts, stops = rules[np.abs(rules[:, 0] - place) <= reach].T
    samples = start + (stop - start) * _SAMPLES
    return float(((starts < samples) & (samples < stops)).any(axis=1).mean())


_SAMPLES = np.linspace(0.05, 0.95, 10)[:, None]
