"""A line's tilt, by projection profiles: along its true direction, rows are full or empty."""

import math
import operator

import numpy as np

_STEEPEST = math.tan(math.radians(22))
_STRIPS = 24
_LEAST_GAIN = 1.1  # in the sharpness of the rows; a word's ascenders and descenders give less
_LEAST_RISE = 0.2  # from one end to the other, over the line's height; a network reads less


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
