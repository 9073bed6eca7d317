"""From any image to the pixels that a network takes. Training and reading share this path."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import Box, LineShape
from ocrzoo.imaging.images import RESAMPLE, ImageLike
from ocrzoo.imaging.strips import ABOVE, BELOW, IS_STRIP, StripCutter
from ocrzoo.imaging.tones import (
    Tones,
    has_light_ink,
    to_grey,
    with_even_ground,
    with_full_contrast,
    without_shadows,
)
from ocrzoo.limits import MAX_WIDTH
from ocrzoo.text.preprocess.bounds import (
    find_line,
    find_rules,
    find_tilt,
    ink_box,
    is_filled_box,
    is_punctuation,
)

# A model has `margins` or `strip`, which are two ways to frame a line. The reader does `turn`.
STEPS = ("polarity", "contrast", "tilt", "margins", "strip", "turn")
ROWS = "rows"  # a step that stands alone, for images that may have two rows of text
TWO_ROWS = 2.6  # such an image is at most so many times as wide as high
ROW_SHARE = 0.56  # of its height, for each row
_INK, _FAINT_INK = 0.35, 0.2  # of the way from the paper's level to the darkest ink's
_MARGIN, _SIDE_MARGIN = 0.15, 0.3  # the most that is left, over the height of the line
_SURPLUS = 0.15  # of a strip's height: the part of its side margins that a photograph's crop lacks
_LONG = 5  # line heights
_OVER_CORE = 2.7  # the most height of a line, over that of the middle 60% of its strokes
_SMALL = 40  # pixels: lower text is enlarged before it is rotated, or it would blur
_MOST_PIXELS = 4_000_000  # a larger image is reduced first
WIDTH_STEP = 16


class Crop(NamedTuple):
    image: Image.Image
    lines: int = 1  # how many lines the original seems to hold; `image` shows one of them
    tallness: float = 0.0  # the height of all its ink over the width
    columns: tuple[int, int] | None = None  # of a strip that `image` shows, if not all


def prepare_crop(image: Image.Image, steps: Collection[str], colour: bool = False) -> Crop:
    """Apply these `STEPS` to an image of mode L or RGB. One without ink stays as it is."""
    if ROWS in steps:
        return Crop(image if image.width >= TWO_ROWS * image.height else with_rows(image))
    if IS_STRIP in image.info:
        if "strip" in steps:
            return Crop(image)
        steps = {*steps, "margins"} - {"tilt"}  # any other model has seen only lines that fill it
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
    if {"margins", "strip"} & {*steps} and inked.box and is_filled_box(inked.box.of(inked.ink)):
        inset = -inked.box.height / 12 - 1
        inner = _InkImage(inked.image.crop(inked.box.grown(inset, inset, inked.image.size)), steps)
        inked = inner if inner.box else inked
    line, lines = inked.line(inked.box) if inked.box else (None, 1)
    if "strip" in steps:
        return Crop(
            inked.strip(line, "contrast" in steps) if line else inked.image, lines, tallness
        )
    box = inked.with_margins(line) if line and "margins" in steps else None
    image = inked.image.crop(box) if box else inked.image
    if "contrast" in steps:
        tones = inked.tones
        if box and image.mode == "L" and (even := with_even_ground(image, tones)):
            image, tones = even, Tones.of(even)
        image = with_full_contrast(image, tones)
    return Crop(image, lines, tallness, box and (box.left, box.right))


def with_rows(image: Image.Image) -> Image.Image:
    """Side by side: the whole image, its upper part, and its lower part.

    A model learns to read the text where it stands in one row, and nothing elsewhere.
    """
    width, height = image.width, max(1, round(ROW_SHARE * image.height))
    narrow = max(1, round(ROW_SHARE * width))
    result = Image.new(image.mode, (narrow + 2 * width, height))
    result.paste(image.resize((narrow, height), RESAMPLE))
    result.paste(image, (narrow, 0))
    result.paste(image, (narrow + width, height - image.height))
    return result


def with_dark_ink(strip: Image.Image, steps: Collection[str]) -> Image.Image:
    """The steps `polarity` and `contrast`, for a strip at the size that a network takes."""
    grey = strip if strip.mode == "L" else strip.convert("L")
    tones = Tones.of(grey)
    if "polarity" in steps and has_light_ink(grey, tones):
        strip, tones = ImageOps.invert(strip), Tones.of(ImageOps.invert(grey))
    return with_full_contrast(strip, tones) if "contrast" in steps else strip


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

    def with_margins(self, line: Box) -> Box:
        return line.grown(_SIDE_MARGIN * line.height, _MARGIN * line.height, self.image.size)

    def strip(self, line: Box, evens: bool) -> Image.Image:
        """The strip of the line whose ink has this box. Beyond its margins there is only paper."""
        kept = self.with_margins(line)
        middle, height = self._middle_and_height(line)
        ends = np.array([(line.left, middle), (line.right, middle)]) - kept[:2]
        image, paper = self.image.crop(kept), self.tones.paper
        if evens and image.mode == "L" and (even := with_even_ground(image, self.tones)):
            image, paper = even, Tones.of(even).paper
        cutter = StripCutter(image, (paper,) * len(image.mode))
        return cutter.cut(LineShape(ends, height)).image

    def _middle_and_height(self, line: Box) -> tuple[float, float]:
        """The box of a long line may hold the rims of its neighbours. Most ink is its own."""
        middle = (line.top + line.bottom + (ABOVE - BELOW) * line.height) / 2
        if line.width < _LONG * line.height:
            return middle, line.height
        strokes = np.diff(line.of(self.ink), axis=1).sum(axis=1).cumsum()
        rows = np.arange(line.height) + line.top + 1
        upper, lower = np.interp(strokes[-1] * np.array([0.2, 0.8]), strokes, rows).tolist()
        height = max(_OVER_CORE * (lower - upper), line.height / 2)
        return (middle, line.height) if height > line.height else ((upper + lower) / 2, height)

    def line(self, box: Box) -> tuple[Box | None, int]:
        """The ink of the main line, and the number of lines. `box` holds all the ink."""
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
        # Only the space around dots and dashes tells them apart.
        return None if is_punctuation(line.of(ink)) else line, lines


class Sample(NamedTuple):
    """An image with its true text, and a name for reports."""

    name: str
    image: ImageLike
    label: str


@dataclass(frozen=True)
class Preprocess:
    """The rule that brings an image to a network's size.

    With `width` None, the image keeps its proportions (times `stretch`), to the nearest multiple
    of `step`. Nothing is padded: only images of one width share a batch, so a result can never
    depend on the rest of its batch. `prepare` names those of `prepare.STEPS` that come first.
    """

    channels: int
    height: int
    width: int | None
    stretch: float = 1.0
    step: int = WIDTH_STEP
    prepare: tuple[str, ...] = ()

    def shape(self, free_width: int) -> tuple[int, int, int]:
        """The shape of a prepared image. `free_width` counts only if the width is not fixed."""
        return self.channels, self.height, self.width or free_width

    def natural_width(self, size: tuple[int, int]) -> float:
        """The width of an image of `size`, (width, height), once it is scaled but not rounded."""
        return size[0] * self.stretch * self.height / size[1]

    def width_for(self, size: tuple[int, int]) -> int:
        return self.width or self.step * max(1, int(self.natural_width(size) / self.step + 0.5))

    def __call__(self, image: Image.Image) -> np.ndarray:
        """uint8 (channels, height, W) from what `open_image` gives, or from a strip."""
        return self.resize(self.crop(image).image)

    @property
    def is_for_photographs(self) -> bool:
        """Whether it takes crops as they are and widens them, as for lstm_ctc_photo."""
        return self.step > WIDTH_STEP and self.prepare in ((), (ROWS,))

    def crop(self, image: Image.Image) -> Crop:
        if self.is_for_photographs and IS_STRIP in image.info:  # its ink cannot be told by tones
            cut = min(round(_SURPLUS * image.height), (image.width - 1) // 2)
            columns = cut, image.width - cut
            return Crop(image.crop((columns[0], 0, columns[1], image.height)), columns=columns)
        return prepare_crop(image, self.prepare, colour=self.channels == 3)

    def before_resizing(self, crop: Crop) -> dict[str, float]:
        """The measures of a crop that its resized pixels no longer show.

        They are the number of `lines`, and the logarithms of the `height` in pixels and of the
        `stretch` that rounding the width adds.
        """
        measures, size = (
            {"lines": crop.lines, "height": math.log(crop.image.height)},
            crop.image.size,
        )
        if self.width is None:
            measures["stretch"] = math.log(self.width_for(size) / self.natural_width(size))
        return measures

    def resize(self, image: Image.Image) -> np.ndarray:
        width = self.width_for(image.size)
        if width > MAX_WIDTH:
            raise DataError(
                f"{image.width}x{image.height} is {width} pixels wide at the model's height, "
                f"and the limit is {MAX_WIDTH}: cut it into shorter lines"
            )
        mode, is_strip = "L" if self.channels == 1 else "RGB", "strip" in self.prepare
        if image.mode != mode:
            image = to_grey(image) if is_strip and mode == "L" else image.convert(mode)
        image = image.resize((width, self.height), RESAMPLE)
        image = with_dark_ink(image, self.prepare) if is_strip else image
        pixels = np.frombuffer(image.tobytes(), np.uint8)
        return pixels.reshape(self.height, width, -1).transpose(2, 0, 1).copy()
