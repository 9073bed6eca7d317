"""From a crop as a person makes it to a level line of dark ink that fills its image."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ocrzoo.text.preprocess.bounds import (
    Box,
    find_line,
    find_rules,
    ink_box,
    is_filled_box,
    is_punctuation,
)
from ocrzoo.text.preprocess.tilt import find_tilt
from ocrzoo.text.preprocess.tones import (
    Tones,
    has_light_ink,
    to_grey,
    with_even_ground,
    with_full_contrast,
    without_shadows,
)

STEPS = ("polarity", "contrast", "tilt", "margins", "turn")  # the reader does the last
_INK, _FAINT_INK = 0.35, 0.2  # of the way from the paper's level to the darkest ink's
_MARGIN, _SIDE_MARGIN = 0.15, 0.3  # the most that is left, over the height of the line
_SMALL = 40  # pixels: lower text is enlarged before it is rotated, or it would blur
_MOST_PIXELS = 4_000_000  # a larger image is reduced first


class Crop(NamedTuple):
    image: Image.Image
    lines: int = 1  # how many lines the original seems to hold; `image` shows one of them
    tallness: float = 0.0  # the height of all its ink over the width


def prepare_crop(image: Image.Image, steps: Collection[str], colour: bool = False) -> Crop:
    """Apply these `STEPS` to an image of mode L or RGB. One without ink stays as it is."""
    if not steps:
        return Crop(image)
    excess = image.width * image.height / _MOST_PIXELS
    if excess > 1:
        image = image.reduce(min(int(excess**0.5) + 1, max(1, min(image.size) // 64)))
    inked = _InkImage(image.convert("RGB") if colour else to_grey(image), steps)
    if not inked.box:
        return Crop(inked.image)
    tallness = inked.box.height / inked.box.width
    if "tilt" in steps and (angle := find_tilt(inked.box.of(inked.ink))):
        inked = _InkImage(inked.rotated(inked.box, angle), {*steps} - {"polarity"})
    if "margins" in steps and inked.box and is_filled_box(inked.box.of(inked.ink)):
        inset = -inked.box.height / 12 - 1
        inner = _InkImage(inked.image.crop(inked.box.grown(inset, inset, inked.image.size)), steps)
        inked = inner if inner.box else inked
    box, lines = inked.line(inked.box) if inked.box else (None, 1)
    image = inked.image.crop(box) if box and "margins" in steps else inked.image
    if "contrast" in steps:
        tones = inked.tones
        is_line = box and "margins" in steps and image.mode == "L"
        if is_line and (even := with_even_ground(image, tones, 0.8 * image.height)):
            image, tones = even, Tones.of(even)
        image = with_full_contrast(image, tones)
    return Crop(image, lines, tallness)


class _InkImage:
    """An image with dark ink, as far as the steps allow, and where that ink is."""

    def __init__(self, image: Image.Image, steps: Collection[str]) -> None:
        grey = image.convert("L") if image.mode == "RGB" else image
        tones = Tones.of(grey)
        if "polarity" in steps and has_light_ink(grey, tones):
            image, grey = ImageOps.invert(image), ImageOps.invert(grey)
            tones = Tones.of(grey)
        if "contrast" in steps and image.mode == "L" and tones.noise > 0.1 * tones.contrast:
            even = without_shadows(grey)
            even_tones = Tones.of(even)
            if even_tones.has_ink:
                image, grey, tones = even, even, even_tones
        self.image, self.tones, self._pixels = image, tones, np.asarray(grey)
        self.ink = self._pixels < tones.threshold(_INK)
        self.box = ink_box(self.ink) if tones.has_ink else None

    def rotated(self, box: Box, angle: float) -> Image.Image:
        image = self.image.crop(box.grown(box.height / 2, box.height / 4, self.image.size))
        if box.height - box.width * abs(np.tan(np.radians(angle))) < _SMALL > box.height / 8:
            image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.BICUBIC)
        paper = (self.tones.paper,) * len(image.getbands())
        return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)

    def line(self, box: Box) -> tuple[Box, int]:
        """The main line with its margins, and the number of lines. `box` holds all the ink."""
        faint, size = self._pixels < self.tones.threshold(_FAINT_INK), self.image.size
        ink, (rows, columns) = self.ink, find_rules(box.of(self.ink))
        if rows.any() or columns.any():
            ink = ink.copy()
            for mask in (ink, faint):
                mask[box.top : box.bottom][rows] = False
                mask[:, box.left : box.right][:, columns] = False
            box = ink_box(ink) or box
        top, bottom, lines = find_line(box.of(ink), (box.top < 3, box.bottom > size[1] - 3))
        top, bottom = box.top + top, box.top + bottom
        if lines == 1 and (top, bottom) == (box.top, box.bottom):  # hairlines may reach further
            reach, has_ink = (bottom - top) // 3, faint[:, box.left : box.right].any(1).tobytes()
            top = max(top - reach, len(has_ink[:top].rstrip(b"\1")))
            bottom = min(bottom + reach, len(has_ink) - len(has_ink[bottom:].lstrip(b"\1")))
        across = ink_box(faint[top:bottom]) or box
        line = Box(across.left, top, across.right, bottom)
        if is_punctuation(line.of(ink)):  # which only the space around it tells apart
            return Box(0, 0, *size), lines
        return line.grown(_SIDE_MARGIN * line.height, _MARGIN * line.height, size), lines
