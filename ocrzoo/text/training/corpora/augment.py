"""Data augmentation: seeded random distortions of a user's images."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.text.synthetic.warping import warp

_NOISE = np.random.default_rng(0).standard_normal(1 << 16).astype(np.float32)
_KNOT_ROWS = 3


class Strength(NamedTuple):
    """The most that each distortion does. Lengths are fractions of the image's height."""

    shift_x: float
    shift_y: float
    zoom_y: float
    shear: float
    tilt: float  # the rise of one end of the text over the middle
    elastic: float
    stroke: float  # 1 moves the edge of a stroke by a whole pixel
    blur: float
    contrast: float
    noise: float  # in grey levels

    def scaled(self, factor: float) -> Strength:
        return Strength(*(factor * value for value in self))


# A line is cropped to its text, so little may leave the frame. A captcha has margins to move in.
LINES = Strength(0.08, 0.06, 0.12, 0.15, 0.05, 0.035, 0.5, 1.0, 0.35, 10.0)
CAPTCHAS = Strength(0.12, 0.10, 0.12, 0.20, 0.07, 0.05, 0.4, 1.0, 0.25, 10.0)


def augment(
    images: Mapping[int, np.ndarray],
    shape: tuple[int, int, int, int],
    strength: Strength,
    rng: np.random.Generator,
) -> np.ndarray:
    """Distort uint8 images (C, H, any width) into their rows of one batch (N, C, H, width)."""
    count, channels, height, width = shape
    out = np.zeros(shape, np.uint8)
    moves = draw_moves(count, height, width, strength, rng)
    most = (strength.stroke, strength.blur, strength.contrast, strength.contrast, strength.noise)
    amounts = (rng.uniform(-1, 1, (count, 5)) * most).astype(np.float32)
    starts = rng.integers(len(_NOISE), size=count)
    warped = np.empty((height, width), np.float32)
    for row, image in images.items():
        for channel in range(channels):
            warp(image[channel], moves[row], warped)
            start = starts[row] + channel * warped.size
            degrade(warped, amounts[row], _NOISE, start, out[row, channel])
    return out


def draw_moves(
    count: int, height: int, width: int, strength: Strength, rng: np.random.Generator
) -> np.ndarray:
    """How far each knot of a coarse grid moves, in pixels: (count, x or y, rows, columns).

    The affine part is written into the same grid as the elastic part, so one warp does both.
    """
    columns = max(2, round(2 * width / height) + 1)
    y = np.linspace(-1, 1, _KNOT_ROWS)[:, None]
    x = np.linspace(-1, 1, columns)
    left, right, up, zoom, shear, tilt, elastic = rng.uniform(-1, 1, (7, count, 1, 1))
    moves = rng.uniform(-1, 1, (count, 2, _KNOT_ROWS, columns))
    moves *= strength.elastic * np.abs(elastic[:, None]) ** 0.5
    # The ends tend to move outwards: a wider margin does no harm, but a clipped character does.
    moves[:, 0] += strength.shift_x * ((left - 0.5) * (1 - x) + (right + 0.5) * (1 + x)) / 2
    moves[:, 0] += strength.shear * shear * y / 2
    moves[:, 1] += strength.shift_y * up + strength.zoom_y * zoom * y / 2 + strength.tilt * tilt * x
    return (moves * height).astype(np.float32)


@kernel
def degrade(
    plane: np.ndarray, amounts: np.ndarray, noise: np.ndarray, start: int, out: np.ndarray
) -> None:
    """Change stroke weight, sharpness, contrast, brightness and noise by these `amounts`."""
    height, width = plane.shape
    stroke, blur, contrast, brightness, grain = amounts
    gain = float32(1) + contrast
    level = plane.mean()
    offset = float32(level * (1 - gain) + 64 * brightness + 0.5)
    weight, grain = abs(stroke), max(grain, float32(0))
    row = np.empty(width + 2, np.float32)
    for y in range(height):
        above, below = plane[max(y - 1, 0)], plane[min(y + 1, height - 1)]
        for x in range(width):
            row[x + 1] = plane[y, x]
        row[0], row[width + 1] = row[1], row[width]
        for x in range(width):
            here, left, right = row[x + 1], row[x], row[x + 2]
            darkest = min(min(min(left, right), min(above[x], below[x])), here)
            lightest = max(max(max(left, right), max(above[x], below[x])), here)
            around = (left + right + above[x] + below[x]) * float32(0.25)
            value = here + weight * ((darkest if stroke > 0 else lightest) - here)
            value += blur * float32(0.6) * (around - here)  # below zero it sharpens
            speck = noise[uint64(start + y * width + x) & uint64(len(noise) - 1)]
            value = value * gain + offset + grain * speck
            out[y, x] = np.int32(min(max(value, float32(0)), float32(255)))
