"""Cutting the lines of a transcription out of their page, as `ocrzoo read` would cut them."""

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.text.data.transcriptions.measure import measure_line
from ocrzoo.text.preprocess.geometry import BASELINE, LineShape, axes
from ocrzoo.text.preprocess.strips import StripCutter

_STRONG_CURVE = 0.9  # line heights, between the highest and the lowest point of a baseline


class LineCutter:
    def __init__(self, page: Image.Image) -> None:
        self._size, self._grey = page.size, np.asarray(page.convert("L"))
        self._strips = StripCutter(page)

    def cut(self, outline: np.ndarray, baseline: np.ndarray) -> Image.Image:
        """The strip of the line inside `outline`. Both are points (N, 2) in pixels."""
        if len(outline) < 3:
            raise DataError("the line has neither a polygon nor a box")
        shown = np.ptp(outline.clip(0, self._size), axis=0)
        if shown.min() >= 2 and np.ptp(outline, axis=0).prod() > 4 * shown.prod():
            raise DataError("most of the line lies outside its image")
        parts = measure_line(self._grey, outline, baseline) if shown.min() >= 2 else []
        if not parts:
            raise DataError("the line has no area, or lies outside its image")
        points = np.concatenate([part.points for part in parts])
        shape = LineShape(points, parts[0].height)
        return self._strips.cut(_along_a_curve(shape, outline, baseline) or shape).image


def _along_a_curve(
    measured: LineShape, outline: np.ndarray, baseline: np.ndarray
) -> LineShape | None:
    """A strong curve is followed by its baseline, since the measure of the ink smooths it."""
    along, down = axes(measured.angle)
    x, y = outline.T
    thickness = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 / np.ptp(outline @ along)
    height = min(measured.height, 0.75 * thickness)
    if len(baseline) < 3 or np.ptp(baseline @ down) < _STRONG_CURVE * height:
        return None
    points = baseline[(baseline @ along).argsort()] - down * BASELINE * height
    return LineShape(points, float(height))
