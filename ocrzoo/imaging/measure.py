"""From the outline that a transcription gives a line to the place and the height of its ink.

Tools and people draw outlines tightly or loosely, and some draw only boxes. So the pixels decide.
The measure of ink is the change of grey along the line: it is the same for light and dark text,
and blind to underlines.
"""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import BASELINE, LineShape, axes, weighted_quantile
from ocrzoo.imaging.strips import StripCutter

_ROWS = 32  # an outline is resampled to a level strip, in which it is about so many rows thick
_PIECE_COLUMNS = 4 * _ROWS  # columns that are searched together for the middle of the line
_MAX_STRIP_PIXELS = 4_000_000
_WIDE_GAP = 2.8  # line heights: at a wider gap, one line ends and another begins

_STRONG_CURVE = 0.9  # line heights, between the highest and the lowest point of a baseline


def measure_line(page: np.ndarray, outline: np.ndarray, baseline: np.ndarray) -> list[LineShape]:
    """The parts of a line between its wide gaps; none if it has no area on the grey `page`."""
    if len(outline) < 3 or (outline.min(axis=0) >= page.shape[::-1]).any():
        return []
    frame = axes(_direction(outline, baseline))
    local = outline @ frame.T
    corner, (length, span) = local.min(axis=0), np.ptp(local, axis=0)
    x, y = (local - corner).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    step = area / max(length, 1e-6) / _ROWS  # the page's pixels for each of the strip's
    if min(length, step * _ROWS) < 2 or length * span > _MAX_STRIP_PIXELS * step**2:
        return []
    size = max(4, round(length / step)), max(4, round(span / step))
    mask = Image.new("1", size)
    ImageDraw.Draw(mask).polygon(((local - corner) / step).ravel().tolist(), fill=1, outline=1)
    start = (corner + step / 2) @ frame - 0.5
    matrix = step * frame[::-1, ::-1].T
    strip = ndimage.affine_transform(page, matrix, start[::-1], size[::-1], "f4", 1, "nearest")
    inside = np.asarray(mask)
    change = np.abs(np.gradient(strip, axis=1))
    ink = np.maximum(0, change - 0.2 * np.percentile(change[inside], 98)) * inside + 1e-6 * inside
    return [part.moved(step * frame, corner @ frame) for part in _parts(ink, inside)]


def _direction(outline: np.ndarray, baseline: np.ndarray) -> float:
    if len(baseline) > 1 and np.ptp(baseline, axis=0).max() > np.ptp(outline, axis=0).max() / 3:
        angle = LineShape(baseline, 1).angle
        # Some tools draw a baseline from right to left. The text is then still on its upper side.
        along, down = axes(angle)
        middle = ((outline @ down).min() + (outline @ down).max()) / 2
        return angle + 180 * (along[0] < 0.5 and middle > (baseline @ down).mean())
    width, height = np.ptp(outline, axis=0)
    if len(outline) == 4 and height > 3 * width:
        return 90.0
    across, down = np.linalg.svd(outline - outline.mean(axis=0), full_matrices=False)[2][0]
    return float(np.degrees(np.arctan(down / across))) if width > 3 * height else 0.0


def _parts(ink: np.ndarray, inside: np.ndarray) -> list[LineShape]:
    rows, columns = ink.shape
    middles = _middles(ink, inside)
    offsets = np.arange(-_ROWS, _ROWS + 1)
    places = np.rint(middles).astype(int) + offsets[:, None]
    level = np.take_along_axis(ink, places.clip(0, rows - 1), 0) * ((places >= 0) & (places < rows))
    profile = level.sum(axis=1)
    is_dense = profile > 0.5 * profile[_ROWS - 3 : _ROWS + 4].max()
    x_height = 1 + is_dense[:_ROWS][::-1].cumprod().sum() + is_dense[_ROWS + 1 :].cumprod().sum()
    top, bottom = (weighted_quantile(offsets, profile, share) for share in (0.01, 0.99))
    extent = bottom - top + 1
    height = max(min(1.08 * extent, 2.1 * x_height), 0.3 * _ROWS)
    strokes = level[np.abs(offsets) <= 0.45 * height].sum(axis=0)
    inked = np.flatnonzero(strokes >= 0.1 * np.percentile(strokes, 98))
    parts = []
    for run in np.split(inked, 1 + np.flatnonzero(np.diff(inked) > _WIDE_GAP * height)):
        xs = np.linspace(run[0], run[-1] + 1, 2 + (run[-1] - run[0]) // _PIECE_COLUMNS)
        points = np.column_stack([xs, 0.5 + np.interp(xs, np.arange(columns), middles)])
        parts.append(LineShape(points, float(height)))
    longest = max(parts, key=lambda part: part.length)
    return [part for part in parts if part is longest or part.length > 0.3 * height]


def _middles(ink: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For each column, the row of the middle of the small letters."""
    rows, columns = ink.shape
    count, ys = max(1, round(columns / _PIECE_COLUMNS)), np.arange(rows)[:, None]
    starts = np.arange(count) * columns // count
    profiles, areas = (np.add.reduceat(one, starts, 1, float) for one in (ink, inside))
    expected = (areas * ys).sum(axis=0) / np.maximum(areas.sum(axis=0), 1)
    smooth = ndimage.gaussian_filter1d(profiles, 0.15 * _ROWS, axis=0, mode="constant")
    peaks = (smooth * np.exp(-0.5 * ((ys - expected) / (0.5 * _ROWS)) ** 2)).argmax(axis=0)
    xs, weights = (np.arange(count) + 0.5) / count, np.sqrt(profiles.sum(axis=0))
    weights = weights / max(weights.max(), 1e-9) + 1e-3
    degree = min(3, int((weights > 0.4).sum()) // 2)
    return np.polyval(np.polyfit(xs, peaks, degree, w=weights), np.arange(columns) / columns)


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
