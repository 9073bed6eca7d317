"""Drawing glyphs, and degrading the image as printing and scanning do."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np
from numba import float32
from scipy.ndimage import gaussian_filter

from ocrzoo.backend.numba_kernels import kernel

_SIDE = 256


def _texture(seed: int, grain: float) -> np.ndarray:
    noise = np.random.default_rng(seed).standard_normal((_SIDE, _SIDE))
    noise = gaussian_filter(noise, grain, mode="wrap")
    return (noise / noise.std()).astype(np.float32)


_FINE, _COARSE = _texture(0, 0.7), _texture(1, 3.0)


def texture(rng: Random, shape: tuple[int, ...], coarse: bool) -> np.ndarray:
    """Noise with a deviation of 1, whose grain is about one pixel or, if `coarse`, about six."""
    rows, columns = (np.arange(side) + rng.randrange(_SIDE) for side in shape)
    return (_COARSE if coarse else _FINE).take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")


class Degradation(NamedTuple):
    """How one line is degraded."""

    blur: float  # in pixels
    level: float  # the share of the darkest ink that prints: low is thick, high is broken
    sharpness: float  # 1 keeps the greys; large is a threshold
    roughness: float  # noise on the edges of strokes
    blotches: float  # ink that comes and goes along a stroke
    ink: float
    paper: float
    grain: float  # the scanner's noise, in grey levels

    @classmethod
    def draw(cls, rng: Random, scale: float) -> Degradation:
        """A random degradation for text that is `scale` times as large as the stored glyphs."""
        uniform, kind = rng.uniform, rng.random()
        if kind < 0.16:  # a PDF
            return cls(uniform(0.2, 0.6), 0.5, 1.0, 0.0, 0.0, uniform(0, 70), 255.0, 0.0)
        strokes = (scale * uniform(0.5, 1.5), rng.triangular(0.15, 0.64, 0.4))
        flaws = (uniform(0, 0.12), 0.2 * rng.random() ** 2)
        if kind < 0.5:
            return cls(*strokes, 1000.0, *flaws, 0.0, 255.0, 0.0)
        tones = (uniform(0, 100), uniform(170, 255), uniform(0, 10))
        return cls(*strokes, uniform(1, 3), *flaws, *tones)


@kernel
def stamp(
    page: np.ndarray,
    ink: np.ndarray,
    boxes: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Add glyphs with their origins at `xs` and `ys`. What falls off the page is cut."""
    for n in range(len(boxes)):
        start, left, top, width, height = boxes[n]
        left, top = left + int(np.floor(xs[n] + 0.5)), top + int(np.floor(ys[n] + 0.5))
        for y in range(max(0, -top), min(height, page.shape[0] - top)):
            for x in range(max(0, -left), min(width, page.shape[1] - left)):
                value = np.uint8(ink[start + y * width + x] * strengths[n])
                page[top + y, left + x] = max(page[top + y, left + x], value)


def scan(page: np.ndarray, damage: Degradation, rng: Random) -> np.ndarray:
    """Turn a map of ink, in which 255 is full coverage, into the grey levels of a scan."""
    taps = np.exp(-0.5 * (np.arange(-3, 4) / damage.blur) ** 2)
    soft = blur(page, (taps / taps.sum()).astype(np.float32))
    shift = rng.randrange(_SIDE), rng.randrange(_SIDE)
    return threshold(soft, np.array(damage[1:], np.float32), _FINE, _COARSE, *shift)


@kernel
def blur(page: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """The same filter down and across, with blank paper all round."""
    height, width = page.shape
    reach = len(taps) // 2
    out, row = np.zeros((height, width), np.float32), np.empty(width + 2 * reach, np.float32)
    for y in range(height):
        row[:] = 0
        inner, target = row[reach:], out[y]
        for k in range(max(0, reach - y), min(len(taps), height + reach - y)):
            line, tap = page[y + k - reach], taps[k]
            for x in range(width):
                inner[x] += tap * float32(line[x])
        for k in range(len(taps)):
            moved, tap = row[k:], taps[k]
            for x in range(width):
                target[x] += tap * moved[x]
    return out


@kernel
def threshold(
    soft: np.ndarray,
    damage: np.ndarray,
    fine: np.ndarray,
    coarse: np.ndarray,
    down: int,
    right: int,
) -> np.ndarray:
    """Threshold blurred ink, with noise from two textures, and colour it as `damage` says."""
    level, sharpness, roughness, blotches, ink, paper, grain = damage
    height, width = soft.shape
    # Against the darkest ink of the line, so that a thin font is not lost altogether.
    scale = float32(1) / max(soft.max(), float32(1))
    out = np.empty((height, width), np.uint8)
    for y in range(height):
        edges, spots = fine[(y + down) % _SIDE], coarse[(y + right) % _SIDE]
        for x in range(width):
            edge, spot = edges[(x + right) & (_SIDE - 1)], spots[(x + down) & (_SIDE - 1)]
            dark = soft[y, x] * scale
            dark += min(float32(4) * dark, float32(1)) * roughness * edge + dark * blotches * spot
            # The ramp starts at zero or later, so that blank paper stays blank.
            dark = (dark - max(level - float32(0.5) / sharpness, float32(0))) * sharpness
            grey = paper + (ink - paper) * min(max(dark, float32(0)), float32(1)) + grain * edge
            out[y, x] = np.int32(min(max(grey, float32(0)), float32(255)))
    return out
