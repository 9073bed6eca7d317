"""Restoring print that has faded, or was dithered or faxed.

A strip is one cut-out line, of mode L and with dark ink. A function that takes one gives None if
the strip needs no repair.
"""

import numpy as np
from PIL import Image, ImageFilter

from ocrzoo.limits import MAX_PIXELS
from ocrzoo.pages.recognition.strips import BESIDE, middle_rows
from ocrzoo.text.preprocess.tones import LEAST_SIGNAL, Tones

_USUAL_RANGE, _WHITE = 180, 240  # grey levels of an ordinary page
_MAX_GAIN = 5  # more would make text of the grain of a blank page
_LETTER_WIDTH, _DOT_PITCH = 0.5, 0.12  # line heights; the dots are those of a halftone
# Fractions of a line's contrast: the least that is ink, what counts as faded, and what it becomes.
_FAINTEST_INK, _FADED, _RESTORED = 0.15, 0.6, 0.9
# A ground is dotted if a row of pixels crosses more strokes than this per line height of its width.
_DOTTED = 0.8  # between two lines of text on plain paper there are almost none


def with_square_pixels(page: Image.Image) -> Image.Image | None:
    """A fax has half as many rows as columns in an inch, and its file says so."""
    dpi = [float(value) for value in page.info.get("dpi", (0, 0))]
    if not all(value >= 50 for value in dpi) or not 1.3 < max(dpi) / min(dpi) < 4.5:
        return None
    width, height = round(page.width * max(dpi) / dpi[0]), round(page.height * max(dpi) / dpi[1])
    if width * height > MAX_PIXELS:
        return None
    return page.resize((width, height), Image.Resampling.BICUBIC)


def with_usual_contrast(page: Image.Image) -> Image.Image:
    """A pale or an underexposed page of mode L gets the range of levels of an ordinary one."""
    tones = Tones.of(page)
    gain = min(_MAX_GAIN, _USUAL_RANGE / max(1, tones.brightest - tones.ink))
    if gain <= 1:
        return page
    levels = _WHITE + gain * (np.arange(256) - tones.brightest)
    return page.point(levels.clip(0, 255).astype(int).tolist())


def with_even_ink(strip: Image.Image, tones: Tones, height: float) -> Image.Image | None:
    """The parts of a line that have faded become as dark as the rest."""
    pixels, step = np.asarray(strip), max(2, round(_LETTER_WIDTH * height))
    darkest = middle_rows(pixels, height, 0.25).min(axis=0, initial=255)
    starts = np.arange(0, strip.width, step)
    depths = np.float32(tones.paper) - np.minimum.reduceat(darkest, starts)
    is_ink = depths > max(_FAINTEST_INK * tones.contrast, LEAST_SIGNAL * tones.noise)
    # What is pale beside the line shows through from another page.
    is_ink &= (starts + step > BESIDE * height) & (starts < strip.width - BESIDE * height)
    # A hairline or a speck between dark letters has not faded.
    near = depths.copy()
    np.maximum(near[1:], depths[:-1], out=near[1:])
    np.maximum(near[:-1], depths[1:], out=near[:-1])
    near = near[is_ink]
    if near.min(initial=255) >= _FADED * tones.contrast:
        return None
    gains = np.maximum(1, _RESTORED * tones.contrast / near)
    gains = np.interp(np.arange(strip.width), starts[is_ink] + step / 2, gains).astype(np.float32)
    restored = tones.paper + (pixels - np.float32(tones.paper)) * gains
    return Image.fromarray(restored.clip(0, 255).astype(np.uint8))


def without_dots(strip: Image.Image, strokes: list[int], height: float) -> Image.Image | None:
    """The dots of a dithered or screened ground become grey. `strokes` are those of each row."""
    # The rows of a screen's dots may have blank rows between them.
    rows = max(3, round(_DOT_PITCH * height))
    busiest = (max(strokes[top : top + rows]) for top in range(max(1, len(strokes) - rows + 1)))
    if min(busiest) <= 1 + _DOTTED * strip.width / height:
        return None
    return strip.filter(ImageFilter.GaussianBlur(0.045 * height))
