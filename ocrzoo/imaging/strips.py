"""Cutting a line out of its image along its own direction, as a level strip.

Training, `predict` and `read` all cut their lines here. They differ only in where a line's shape
comes from: a transcription, the ink of a crop, or a detector.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import LineShape, axes

ABOVE, BELOW, BESIDE = 0.72, 0.62, 0.5  # line heights, around the middle of a line
IS_STRIP = "ocrzoo.strip"  # the key of `Image.info` that marks a strip, whose line is known
_ENOUGH_HEIGHT = 28  # pixels: the page is reduced for a line that is at least twice as high
_SMALL_HEIGHT = 16  # pixels: in a lower line, a step of one pixel would distort the letters
_SLIGHT_TILT = 1.2  # degrees: below this, shifting columns by whole pixels is good enough


class Strip(NamedTuple):
    """`path` runs through the page along the line's middle, and `columns` are its points' x."""

    image: Image.Image
    path: np.ndarray
    columns: np.ndarray

    @property
    def margin(self) -> float:
        """The columns before the line begins, and after it ends."""
        return self.image.height * BESIDE / (ABOVE + BELOW)

    def on_page(self, columns: np.ndarray) -> np.ndarray:
        """The points of the page at these columns of the strip."""
        return np.array([np.interp(columns, self.columns, axis) for axis in self.path.T]).T


class StripCutter:
    """Cuts the lines of one page. Where it ends, a strip has the colour `paper`, or its median."""

    def __init__(self, page: Image.Image, paper: tuple[int, ...] = ()) -> None:
        self._reduced: dict[int, Image.Image] = {1: page}
        self._arrays: dict[int, np.ndarray] = {}
        sample = np.asarray(page.resize((32, 32), Image.Resampling.NEAREST)).reshape(32 * 32, -1)
        self._paper = paper or tuple(np.sort(sample, axis=0)[len(sample) // 2].tolist())

    def cut(self, line: LineShape) -> Strip:
        factor = max(1, int(line.height / _ENOUGH_HEIGHT))
        if factor not in self._reduced:
            self._reduced[factor] = self._reduced[1].reduce(factor)
        page = self._reduced[factor]
        height, path, angle = line.height / factor, line.points / factor, line.angle
        along, down = axes(angle)
        margin = along * (BESIDE * height)
        path[0] -= margin
        path[-1] += margin
        columns = ((path - path[0]) @ along).round()
        size = max(1, int(columns[-1])), max(1, round((ABOVE + BELOW) * height))
        tops = path - down * (ABOVE * height)
        xs, ys = tops.T.tolist()
        inside = (
            min(*xs, *ys) > 0 and max(xs) + 2 < page.width and max(ys) + size[1] + 1 < page.height
        )
        is_level = abs(angle) < 45 and max(ys) - min(ys) < (1.5 if height < _SMALL_HEIGHT else 1)
        if is_level:
            image = Image.new(page.mode, size, self._paper)
            image.paste(page, (-round(xs[0]), -round(sum(ys) / len(ys))))
        elif inside and height >= _SMALL_HEIGHT and abs(angle) < _SLIGHT_TILT:
            if factor not in self._arrays:
                self._arrays[factor] = np.asarray(page)
            image = Image.frombytes(page.mode, size, _shifted(self._arrays[factor], xs, ys, size))
        else:
            image = _resampled(page, tops, tops + down * size[1], columns, size, self._paper)
        image.info = {IS_STRIP: True}
        return Strip(image, path * factor, columns)


def _shifted(page: np.ndarray, xs: list[float], ys: list[float], size: tuple[int, int]) -> bytes:
    """Move runs of columns up or down by whole pixels, which is far faster than to resample."""
    left, (width, height) = round(xs[0]), size
    tops = (np.interp(np.arange(left, left + width), xs, ys) + 0.5).astype(int)
    starts = [0, *((tops[1:] != tops[:-1]).nonzero()[0] + 1).tolist()]
    runs = zip(tops[starts].tolist(), starts, [*starts[1:], width], strict=True)
    return np.concatenate(
        [page[y : y + height, left + a : left + b] for y, a, b in runs], 1
    ).tobytes()


def _resampled(
    page: Image.Image,
    tops: np.ndarray,
    bottoms: np.ndarray,
    columns: np.ndarray,
    size: tuple[int, int],
    paper: tuple[int, ...],
) -> Image.Image:
    edges = zip(columns.astype(int).tolist(), tops.tolist(), bottoms.tolist(), strict=True)
    mesh = [
        ((left, 0, right, size[1]), (*top_left, *bottom_left, *bottom_right, *top_right))
        for (left, top_left, bottom_left), (right, top_right, bottom_right) in pairwise(edges)
        if right > left
    ]
    filters = Image.Resampling
    resample = filters.BILINEAR if size[1] > 40 else filters.BICUBIC
    return page.transform(size, Image.Transform.MESH, mesh, resample, fillcolor=paper)
