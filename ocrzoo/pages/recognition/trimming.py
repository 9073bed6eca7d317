"""From a strip to a recogniser's pixels.

This does for a strip what `text.crops` does for any crop. It is several times as fast, and safer,
because it knows that the line is level and where its middle is.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ocrzoo.limits import MAX_WIDTH
from ocrzoo.pages.recognition.restoring import with_even_ink, without_dots
from ocrzoo.pages.recognition.strips import ABOVE, BESIDE, Strip, middle_rows
from ocrzoo.text.preprocess.images import RESAMPLE, Preprocess
from ocrzoo.text.preprocess.tones import (
    Tones,
    with_even_ground,
    with_full_contrast,
    without_shadows,
)

_INK_THRESHOLD = 0.5  # of the way from the paper's level to the darkest ink's
_MARGIN, _SIDE_MARGIN = 0.08, 0.25  # line heights
_SPECKS = 0.015  # a row with this fraction of the strokes of the busiest counts as blank
_NEAREST_NEIGHBOUR = 0.45  # line heights from the middle, within which no other line begins
# Line heights from the middle to the end of the ink.
_MIN_REACH, _MAX_UP, _MAX_DOWN = 0.25, 0.74, 0.58


class Trimmed(NamedTuple):
    """`pixels` shows the strip's columns from `left` on. `inked` says which of those have ink.

    `contrast` is how much darker the line's ink is than its paper, from 0 to 1.
    """

    pixels: np.ndarray
    left: int
    inked: np.ndarray
    contrast: float


class _Cleaned(NamedTuple):
    image: Image.Image  # as the recogniser wants it
    tones: Tones
    contrast: float
    ink: np.ndarray
    strokes: list[int]  # that each row crosses


def trim(strip: Strip, preprocess: Preprocess) -> Trimmed:
    height, middle = strip.line_height, round(ABOVE * strip.line_height)
    image, tones, contrast, ink, strokes = _clean(strip.image, height, preprocess)
    if smooth := without_dots(strip.image, strokes, height):
        image, tones, contrast, ink, strokes = _clean(smooth, height, preprocess)
    top = middle - _reach(strokes[:middle][::-1][: round(_MAX_UP * height)], height)
    bottom = middle + _reach(strokes[middle:][: round(_MAX_DOWN * height)], height)
    inked = ink[top:bottom].any(axis=0)
    left = _columns_to_trim(ink, inked, height)
    right = len(inked) - _columns_to_trim(ink[:, ::-1], inked[::-1], height)
    left, right = (left, right) if left < right else (0, len(inked))
    margin = _MARGIN * height
    box = left, max(0, top - margin), right, min(len(strokes), max(top + 1, bottom) + margin)
    width = min(MAX_WIDTH, preprocess.width_for((right - left, round(box[3] - box[1]) or 1)))
    image = image.resize((width, preprocess.height), RESAMPLE, box)
    if "contrast" in preprocess.prepare:
        image = with_full_contrast(image, tones)
    pixels = np.asarray(image if preprocess.channels == 1 else image.convert("RGB"))
    pixels = np.atleast_3d(pixels).transpose(2, 0, 1)
    return Trimmed(pixels, left, inked[left:right], contrast)


def _clean(image: Image.Image, height: float, preprocess: Preprocess) -> _Cleaned:
    grey = image if image.mode == "L" else image.convert("L")
    tones = Tones.of(grey)
    is_light = tones.dark_fraction > 0.5 and _has_light_ink(grey, height)
    if is_light:
        grey = ImageOps.invert(grey)
        tones = Tones.of(grey)
    if restored := with_even_ground(grey, tones, height):
        grey, tones = restored, Tones.of(restored)
    contrast = tones.contrast / max(1, tones.paper)
    if tones.noise > 0.1 * tones.contrast:
        flat = without_shadows(grey)
        flat_tones = Tones.of(flat)
        if flat_tones.has_ink:
            grey, tones = flat, flat_tones
    if restored := with_even_ink(grey, tones, height):
        grey, tones = restored, Tones.of(restored)
    if "contrast" in preprocess.prepare and image.mode == "L":
        image = grey
    elif is_light and "polarity" in preprocess.prepare:
        image = ImageOps.invert(image)
    ink = np.asarray(grey) < tones.threshold(_INK_THRESHOLD)
    strokes = (ink[:, 1:] > ink[:, :-1]).view(np.uint8).sum(axis=1, dtype=np.uint16).tolist()
    return _Cleaned(image, tones, contrast, ink, strokes)


def _columns_to_trim(ink: np.ndarray, inked: np.ndarray, height: float) -> int:
    """The columns before a line's margin. A rule, or the edge of other text, is cut off too."""
    zone, marks = round((BESIDE - 0.1) * height), inked.tobytes()
    rules = ((ink[0, :zone] | ink[-1, :zone]) & ink[len(ink) // 2, :zone]).tobytes()
    last_rule = rules.rfind(1)
    start = 0 if last_rule < 0 else last_rule + 2 + zone // 10
    if marks[0]:  # other text reaches into the strip, up to the first gap
        start = max(start, marks.find(bytes(max(2, zone // 2)), 0, zone + zone // 3))
    return max(start, marks.find(1, start) - int(_SIDE_MARGIN * height))


def _has_light_ink(grey: Image.Image, height: float) -> bool:
    """Most of a line is ground, even in bold type. Each piece counts alone, as light may vary."""
    columns = middle_rows(np.asarray(grey), height, 0.45).T
    count = max(1, round(len(columns) / max(1, 1.5 * height)))
    pieces = columns[: len(columns) // count * count].reshape(count, -1)[:, ::3]
    darkest, middle, lightest = np.percentile(pieces, [2, 50, 98], axis=1)
    return bool((lightest + darkest - 2 * middle).sum() > 0)


def _reach(strokes: list[int], height: float) -> int:
    """How far a line's ink reaches from its middle, given the strokes that each row crosses.

    It ends at the last row with ink before the next line begins.
    """
    least, busiest = round(_MIN_REACH * height), max(strokes, default=0)
    outer = strokes[round(_NEAREST_NEIGHBOUR * height) :]
    quietest = len(strokes) - len(outer) + outer.index(min(outer)) if outer else len(strokes)
    if outer and outer[-1] > min(outer) + 1 + 0.04 * busiest:
        strokes = strokes[: quietest + 1]
    inked = [row + 1 for row, count in enumerate(strokes) if count > _SPECKS * busiest]
    return max([min(least, len(strokes)), *inked])
