"""The grey levels of a crop: which are ink, which are paper, and how to set them apart."""

from __future__ import annotations

import math
from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

_LEAST_CONTRAST = 10  # grey levels
LEAST_SIGNAL = 5  # the contrast over the paper's noise; noise alone reaches about 4
_WIDEST_STROKE = 0.56  # over the height of its image
_UNEVEN = 0.27  # of a line's contrast, between the lightest and the darkest part of its ground


class Tones(NamedTuple):
    """The levels of an image of dark ink on light paper."""

    ink: int
    paper: int
    noise: int  # about the standard deviation of the paper
    brightest: int
    dark_fraction: float  # of the pixels, nearer to the ink than to the brightest level

    @classmethod
    def of(cls, grey: Image.Image) -> Tones:
        below, total = list(accumulate(grey.histogram())), grey.width * grey.height
        outliers = 1 + math.isqrt(total) // 8  # so few pixels decide nothing
        counts = outliers, 0.75 * total, total - outliers + 1
        ink, most, brightest = (bisect_left(below, count) for count in counts)
        inked = below[(ink + most) // 2] if most > ink else 0
        paper, light = (bisect_left(below, inked + (total - inked) * part) for part in (0.5, 0.84))
        return cls(ink, paper, light - paper, brightest, below[(ink + brightest) // 2] / total)

    @property
    def contrast(self) -> int:
        return self.paper - self.ink

    @property
    def has_ink(self) -> bool:
        return self.contrast >= max(_LEAST_CONTRAST, LEAST_SIGNAL * self.noise)

    def threshold(self, fraction: float) -> int:
        """The level that lies this fraction of the way to the ink, or else below the noise."""
        depth = max(fraction * self.contrast, min(4.5 * self.noise, 0.6 * self.contrast))
        return round(self.paper - depth)


def to_grey(image: Image.Image) -> Image.Image:
    """The brightness, or one colour channel if ink and paper are about equally bright."""
    if image.mode == "L":
        return image
    grey = image.convert("L")
    spread = _spread(grey)
    if spread >= 100:
        return grey
    channel = max(image.split(), key=_spread)
    return channel if _spread(channel) > 2 * spread else grey


def has_light_ink(grey: Image.Image, tones: Tones) -> bool:
    """Strokes are thinner than the ground around them, so they stand out of a blurred copy."""
    if tones.dark_fraction < 0.35 and tones.brightest - tones.paper < 0.25 * tones.contrast:
        return False
    if tones.brightest - tones.ink < _LEAST_CONTRAST:
        return False
    grey = grey.reduce(max(1, math.isqrt(grey.width * grey.height) // 700))
    pixels = np.asarray(grey, np.float32)
    blurred = grey.filter(ImageFilter.BoxBlur(min(grey.size) // 3 + 1))
    detail = (pixels - np.asarray(blurred)).ravel()
    skew = (detail * detail).dot(detail) / detail.size / (detail.std() + 1e-3) ** 3
    # In a tight crop of bold type, ink and paper are about equal. Then the border is the paper.
    border = np.concatenate([pixels[0], pixels[-1]]).mean()
    lighter = (pixels.mean() - border) / (tones.brightest - tones.ink)
    return bool(skew + lighter > 0)


def without_shadows(grey: Image.Image) -> Image.Image:
    """Divide by the brightness of the paper nearby."""
    side, pixels = max(8, min(min(grey.size) // 2, max(grey.size) // 12)), np.asarray(grey)
    for axis in (0, 1):
        starts = np.arange(0, max(1, pixels.shape[axis] - side // 2), side)
        pixels = np.maximum.reduceat(pixels, starts, axis)
    paper = np.asarray(Image.fromarray(pixels).resize(grey.size, Image.Resampling.BILINEAR))
    even = np.asarray(grey, np.float32) * np.float32(245) / np.maximum(paper, pixels.max() // 4 + 1)
    return Image.fromarray(np.minimum(even, 255).astype(np.uint8))


def with_even_ground(line: Image.Image, tones: Tones) -> Image.Image | None:
    """Without a shadow that falls across a line, or the colour that marks some of its words.

    The image has little margin around its text. If its ground is even, this gives None.
    """
    pixels, rim = np.asarray(line), line.height // 4
    step = max(3, round(_WIDEST_STROKE * line.height))
    lightest = pixels[rim : line.height - rim].max(axis=0)
    levels = np.maximum.reduceat(lightest, range(0, max(1, line.width - step), 2 * step)).tolist()
    if max(levels) - min(levels) <= _UNEVEN * tones.contrast:
        return None
    from scipy import ndimage  # which takes longer to import than a line takes to read

    ground = np.maximum(ndimage.grey_closing(pixels, step), max(levels) // 5 + 1)
    return Image.fromarray(np.minimum(pixels * (np.float32(250) / ground), 255).astype(np.uint8))


def with_full_contrast(image: Image.Image, tones: Tones) -> Image.Image:
    """The ink becomes black, and the paper white."""
    if not tones.has_ink or tones.contrast == 255:
        return image
    levels = np.interp(np.arange(256), [tones.ink, tones.paper], [0.5, 255]).astype(np.uint8)
    return Image.frombytes(image.mode, image.size, image.tobytes().translate(levels.tobytes()))


def _spread(grey: Image.Image) -> int:
    return int(np.ptp(grey.getextrema()))
