"""Finding the line in a crop: its tilt, and its bounds among margins, rules, dust and other lines.

Rows are compared by the number of strokes that they cross, which a rule or a blot hardly raises.
"""

import math
import operator
import re

import numpy as np

from ocrzoo.imaging.geometry import Box

_SOLID = 0.9  # a row or a column with this fraction of ink may be a rule
_STROKES_OF_TEXT = 4  # in the busiest row; a single mark has fewer
_RIM = 0.3  # of the strokes of a line: a cut-off band with more belongs to its neighbour
_VALLEY = 0.45  # between two lines, a row has at most this fraction of the strokes of either

_STEEPEST = math.tan(math.radians(22))
_STRIPS = 24
_LEAST_GAIN = 1.1  # in the sharpness of the rows; a word's ascenders and descenders give less
_LEAST_RISE = 0.2  # from one end to the other, over the line's height; a network reads less


def ink_box(ink: np.ndarray) -> Box | None:
    """The smallest box around the true pixels of a boolean image."""
    rows = ink.any(axis=1).tobytes()  # bytes are far quicker to search than a small array
    top, bottom = rows.find(1), rows.rfind(1) + 1
    if top < 0:
        return None
    columns = ink[top:bottom].any(axis=0).tobytes()
    return Box(columns.find(1), top, columns.rfind(1) + 1, bottom)


def is_filled_box(ink: np.ndarray) -> bool:
    """Whether ink, cropped to itself, is the background of other text, as on a button."""
    height, edge = len(ink), len(ink) // 12
    if height < 12 or np.count_nonzero(ink) < 0.6 * ink.size:
        return False
    return bool(ink[[edge, -1 - edge]].mean() > 0.8 and _strokes(ink).max() >= _STROKES_OF_TEXT)


def find_rules(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows and columns hold a frame or the lines of a form. `ink` is cropped to itself."""
    (height, width), counts = ink.shape, ink.view(np.uint8)
    # Most lines have no rule, and a few of their columns and rows are enough to show it.
    few, inset = counts[:, :: max(1, width // 24)], height // 10 + 1
    upright = height < 4 or (ink[inset] & ink[height // 2] & ink[-inset] & (ink[0] | ink[-1])).any()
    if not upright and few.sum(axis=1, dtype=np.uint8).max() < 0.75 * few.shape[1]:
        return np.zeros(height, bool), np.zeros(width, bool)
    solid = _SOLID if width > 6 * height else 0.98  # the bars of a few digits nearly fill a row
    rows = _widened(counts.sum(axis=1, dtype=np.uint32) >= solid * width) & (width > 1.5 * height)
    columns = _widened(counts.sum(axis=0, dtype=np.uint32) >= _SOLID * height)
    if not rows.any() and not columns.any():
        return rows, columns
    text = ink & ~rows[:, None] & ~columns
    rest = ink_box(text)
    if rest is None or rest.height < max(5, 2 * int(rows.sum()) - 8):
        return rows & False, columns & False
    # The stem of a letter may be as high as the line, but it does not stick out at both ends.
    sticks_out = min(rest.top, height - rest.bottom) > 0.15 * rest.height
    beside_text = rows.any() or (columns.mean() < 0.2 and _strokes(text).max() >= _STROKES_OF_TEXT)
    return rows, columns & sticks_out & beside_text


def is_punctuation(ink: np.ndarray) -> bool:
    """Whether a line has only dots or dashes: its strokes are about as wide as it is high."""
    parts = ink[:, : 4 * len(ink)], ink  # the beginning is enough to tell most lines from those
    return len(ink) < 5 or all(
        np.count_nonzero(part) > 0.55 * len(ink) * np.count_nonzero(_starts(part)) for part in parts
    )


def find_line(ink: np.ndarray, cut_at: tuple[bool, bool]) -> tuple[int, int, int]:
    """The top and the bottom of the main line, and the number of whole lines.

    `ink` is cropped to itself. `cut_at` says whether it reaches the image's top and its bottom.
    """
    strokes = _strokes(ink)
    if strokes.max() < _STROKES_OF_TEXT:
        return 0, len(ink), 1
    thickness = np.count_nonzero(ink) / int(strokes.sum())
    # The rows of a dot-matrix printer's dots belong together.
    bands = [part for run in _runs(strokes > 0, thickness) for part in _split(strokes, *run)]
    if len(bands) == 1:
        return 0, len(ink), 1

    def is_cut(band: tuple[int, int]) -> bool:
        return (cut_at[0] and band[0] == 0) or (cut_at[1] and band[1] == len(ink))

    def weight(band: tuple[int, int]) -> float:
        size = (band[1] - band[0]) ** 2 * float(strokes[slice(*band)].max()) ** 0.5
        return size / 2 if is_cut(band) else size

    top, bottom = max(bands, key=weight)
    height = bottom - top

    def is_line(band: tuple[int, int]) -> bool:
        """It may be in smaller type, if it is whole and too long to be a row of accents."""
        count = strokes[slice(*band)].max()
        least = 0.85 if is_cut(band) else 0.35 if count >= 4 * _STROKES_OF_TEXT else 0.6
        return bool(band[1] - band[0] >= max(5, least * height) and count >= _STROKES_OF_TEXT)

    lines = list(filter(is_line, bands))

    def is_mark(band: tuple[int, int]) -> bool:
        """Accents, dots and underscores stand a little apart. A cut-off line has more strokes."""
        count = strokes[slice(*band)].max()
        busy = is_cut(band) and count >= 2 * _STROKES_OF_TEXT
        if busy and count > _RIM * strokes[top:bottom].max():
            return False
        return max(top - band[1], band[0] - bottom) <= (0.12 if busy else 0.35) * height

    marks = [band for band in bands if band not in lines and is_mark(band)]
    return (
        max(min([top, *(band[0] for band in marks)]), top - height // 2),
        min(max([bottom, *(band[1] for band in marks)]), bottom + height // 2),
        max(1, len(lines)),
    )


def _strokes(ink: np.ndarray) -> np.ndarray:
    return np.asarray(_starts(ink).view(np.uint8).sum(axis=1, dtype=np.int32))


def _starts(ink: np.ndarray) -> np.ndarray:
    """Where a row enters a stroke."""
    starts = ink.copy()
    flat = starts.ravel()  # one long comparison is quicker than one for each row
    flat[1:] = flat[1:] > flat[:-1]
    starts[:, 0] = ink[:, 0]
    return starts


def _widened(marks: np.ndarray) -> np.ndarray:
    """With the neighbours of each, which hold a rule's ragged edge."""
    wider = marks.copy()
    wider[1:] |= marks[:-1]
    wider[:-1] |= marks[1:]
    return wider


def _runs(marks: np.ndarray, gap: float) -> list[tuple[int, int]]:
    """The start and the end of each run of true values. Gaps up to this size are bridged."""
    bridged = int(max(1, min(gap, len(marks) / 8)))
    runs = re.finditer(b"\1+(?:\0{1,%d}\1+)*" % bridged, marks.tobytes())
    return [run.span() for run in runs]


def _split(strokes: np.ndarray, top: int, bottom: int) -> list[tuple[int, int]]:
    """Separate lines that touch, at the rows between them that cross the fewest strokes."""
    counts = strokes[top:bottom]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    quiet = (counts <= _VALLEY * peaks) & (peaks >= 2 * _STROKES_OF_TEXT)
    if not quiet.any():
        return [(top, bottom)]
    cuts = [top + a + int(counts[a:b].argmin()) for a, b in _runs(quiet, 1)]
    bands = list(zip([top, *cuts], [*cuts, bottom], strict=True))
    # Rows of dots are busy and quiet in turn too, but are no higher than their strokes are apart.
    return bands if np.median([b - a for a, b in bands]) >= 8 else [(top, bottom)]


def find_tilt(ink: np.ndarray) -> float:
    """The angle in degrees by which text falls to the right, or 0 if it is nearly level.

    `ink` is a boolean image that is cropped to its ink.
    """
    height, width = ink.shape
    if width < max(_STRIPS, 1.5 * height):
        return 0.0
    # Most lines are level: the ink of their first and their last third lies at about one height.
    thirds = ink[:, : width // 3], ink[:, -(width // 3) :]
    rows = [third.view(np.uint8).sum(axis=1, dtype=np.uint16).tolist() for third in thirds]
    left, right = (sum(map(operator.mul, range(height), row)) / sum(row) for row in rows)
    if abs(left - right) < 0.07 * height:
        return 0.0
    starts = np.arange(_STRIPS) * width // _STRIPS
    strips = np.add.reduceat(ink.view(np.uint8), starts, axis=1, dtype=np.uint16).astype(np.float32)
    most = min(height, _STEEPEST * width)
    rises = np.linspace(-most, most, 33)
    coarse = _sharpness(strips, rises)
    level, rough = coarse[16], rises[coarse.argmax()]
    rises = rough + np.linspace(-1, 1, 9) * most / 16
    fine = _sharpness(strips, rises)
    rise = float(rises[fine.argmax()])
    line_height = max(height - abs(rise), float(strips.sum()) ** 2 / fine.max())
    if fine.max() < _LEAST_GAIN * level or abs(rise) < _LEAST_RISE * line_height:
        return 0.0
    return math.degrees(math.atan(rise / width)) if width > 2.5 * line_height else 0.0


def _sharpness(strips: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """For each rise from the first strip to the last: the summed squares of the rows' ink."""
    height, places = len(strips), np.linspace(-0.5, 0.5, _STRIPS + 1)[1:] - 0.5 / _STRIPS
    shifts = np.rint(rises[:, None] * places).astype(int)
    reach = int(np.abs(shifts).max())
    padded = np.zeros((_STRIPS, height + 4 * reach), np.float32)
    padded[:, 2 * reach : 2 * reach + height] = strips.T
    windows = np.lib.stride_tricks.sliding_window_view(padded, height + 2 * reach, axis=1)
    rows = windows[np.arange(_STRIPS), shifts + reach].sum(axis=1)
    sharpness: np.ndarray = (rows * rows).sum(axis=1)
    return sharpness
