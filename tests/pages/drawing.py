"""Pages that Pillow sets, with nothing of ocrzoo's own generator."""

import functools
import unicodedata

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ocrzoo.imaging.geometry import LineShape
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.text.decoding.alignment import CtcAlignment

FIRST = [
    "The harbour was quiet when the first",
    "boats came in, and the men who had",
    "waited since dawn began to carry the",
    "baskets up the steps to the market.",
]
SECOND = [
    "By noon nothing was left but some ice",
    "and a few gulls, which stayed on the",
    "roof until the last cart had gone and",
    "the gates were shut for the evening.",
]


def least_confidence(page):
    """A doubtful word can be right on one processor and wrong on another, through rounding."""
    return min(word.confidence for line in page.lines for word in line.words)


@functools.cache
def font(size, name="DejaVuSerif"):
    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/{name}.ttf", size)


def draw(placed, size=(700, 360), ink=0, paper=255):
    """`placed` has (x, y, text, size of type) for each line."""
    image = Image.new("L", size, paper)
    for x, y, text, points in placed:
        ImageDraw.Draw(image).text((x, y), text, ink, font(points))
    return image


def column(lines, x=60, y=60, points=26):
    return [(x, y + round(1.4 * points * row), text, points) for row, text in enumerate(lines)]


def letter(lines=FIRST):
    return _letter(tuple(lines)).copy()


@functools.cache
def _letter(lines):
    return draw(column(lines))


def in_script(lines, margin=60):
    """In the joined letters that STIX has for mathematics, which no model was trained on."""

    def joined(char):
        if not char.isalpha():
            return char
        name = f"SCRIPT {'CAPITAL' if char.isupper() else 'SMALL'} {char.upper()}"
        return unicodedata.lookup(name if char in "egoBEFHILMR" else f"MATHEMATICAL {name}")

    text, script = "".join(map(joined, "\n".join(lines))), font(44, "STIXGeneralItalic")
    ink = Image.new("L", (1400, 80 * len(lines)))
    ImageDraw.Draw(ink).text((20, 10), text, 255, script, spacing=28)
    return ImageOps.invert(ImageOps.expand(ink.crop(ink.getbbox()), margin))


def shape(left, right, y, height=10):
    return LineShape(np.array([(left, y), (right, y)], float), height)


def reading(place, text, nll):
    alignment = CtcAlignment(text, [0.0] * len(text), [-nll] * len(text))
    return ReadLine(place, None, None, (0, 0), alignment, None)
