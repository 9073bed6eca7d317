"""Typefaces that are drawn from strokes, for plates and displays, whose fonts systems lack."""

import functools
import math
from itertools import pairwise
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from ocrzoo.text.synthetic.glyphs import FontGlyphs

Point = tuple[float, float]

FACES = 48  # of each kind
HEIGHT = 32
_SCALE, _MARGIN = 4, 5  # glyphs are drawn larger and then reduced, which smooths their edges

# Each character has variants, and each variant strokes. A stroke lists its points as an x and a y
# from 0 to 8, counted from the top left. After a ~ its corners are rounded.
_RING = "~40 00 08 88 80 40"
_PLATE = {
    "A": "08 40 88,16 76|08 30 50 88,16 76|08 40 88,16 76|~08 00 80 88,05 85",
    "B": "00 08,~00 70 74 04,~04 84 88 08|20 28,~00 80 84 24,~24 84 88 08",
    "C": "~82 80 00 08 88 86|~81 80 00 08 88 87|~80 00 08 88",
    "D": "00 08,~00 80 88 08|20 28,~00 80 88 08",
    "E": "80 00 08 88,04 64|80 00 08 88,04 74",
    "F": "80 00 08,04 64|80 00 08,04 74",
    "G": "~82 80 00 08 88 84,84 44|~70 00 08 88,88 84 54|~81 80 00 08 88 85,85 55",
    "H": "00 08,80 88,04 84",
    "I": "40 48|40 48|40 48,10 70,18 78",
    "J": "~80 88 08 06|~70 78 18|20 80,~80 88 08 06",
    "K": "00 08,80 05,33 88|00 08,80 24 88,04 24",
    "L": "00 08 88",
    "M": "08 00 45 80 88|08 00 44 80 88|08 00 47 80 88",
    "N": "08 00 88 80",
    "O": f"{_RING}|{_RING}|~40 10 05 08 88 85 70 40",
    "P": "00 08,~00 80 85 05|00 08,~00 80 84 04",
    "Q": f"{_RING},56 88|{_RING},45 88|{_RING},57 79",
    "R": "00 08,~00 80 84 04,44 88|00 08,~00 80 85 05,55 88",
    "S": "~81 80 00 04 84 88 08 07|~81 70 00 03 85 88 18 07|~82 80 00 03 85 88 08 06",
    "T": "00 80,40 48",
    "U": "~00 08 88 80",
    "V": "00 48 80|00 38 58 80",
    "W": "00 28 42 68 80|00 18 43 78 80|00 08 44 88 80",
    "X": "00 88,80 08",
    "Y": "00 44 80,44 48|00 45 80,45 48",
    "Z": "00 80 08 88|00 80 81 07 08 88",
    "0": f"{_RING}|{_RING}|{_RING}|~60 00 08 88 83",
    "1": "40 48|22 50 58|12 40 48,08 88|20 50 58|03 50 58",
    "2": "~02 00 80 84 08,08 88|~01 00 80 84 05 08,08 88|~01 10 80 83 08,08 88",
    "3": "~01 00 80 84 34,~34 84 88 08 07|00 80 33,~33 83 88 08 07|~00 80 84 24,~24 84 88 08",
    "4": "68 60 06 86|40 06 86,63 68|50 06 86,64 68",
    "5": "80 00 04,~04 83 88 08 07|70 10 03,~03 83 88 08|80 00 03,~03 83 88 08 06",
    "6": "~81 80 00 08 88 84 04|~60 04 08 88 83 13|~70 00 08 88 83 03",
    "7": "00 80 28|01 00 80 38|00 80 81 38",
    "8": "~44 04 00 80 84 44,~44 04 08 88 84 44|~44 14 10 70 74 44,~44 04 08 88 84 44",
    "9": "~07 08 88 80 00 04 84|~28 84 80 00 05 75|~18 88 80 00 05 85",
    "-": "24 64|34 54",
}
_BARS = ("00 80", "80 84", "84 88", "08 88", "04 08", "00 04", "04 84")  # the segments a to g
_LIT = {"0": "abcdef", "1": "bc", "2": "abdeg", "3": "abcdg", "4": "bcfg", "5": "acdfg"}
_LIT |= {"6": "acdefg", "7": "abc", "8": "abcdefg", "9": "abcdfg", "-": "g"}
_LIT |= {"A": "abcefg", "C": "adef", "E": "adefg", "F": "aefg", "H": "bcefg", "L": "def"}
_LIT |= {"P": "abefg"}
_ALSO_LIT = {"6": "cdefg", "7": "abcf", "9": "abcfg"}


@functools.cache
def plate_face(number: int) -> FontGlyphs:
    """Capitals and digits of one stroke width, from squarish to round."""
    rng = Random(number)
    width, pen, radius = rng.uniform(11, 17), rng.uniform(3.2, 5.6), rng.uniform(4, 12)
    glyphs = {}
    for char, variants in _PLATE.items():
        image, shape = _canvas(width), rng.choice(variants.split("|"))
        for stroke in shape.split(","):
            points = _points(stroke.lstrip("~"), width, pen)
            _line(image, _rounded(points, radius * _SCALE) if "~" in stroke else points, pen)
        is_narrow = shape in ("40 48", "34 54") and number % 3 > 0
        glyphs[char] = image, (width / 2 if is_narrow else width) + pen + 2
    return _packed(glyphs)


@functools.cache
def segment_face(number: int) -> FontGlyphs:
    """The digits of a seven-segment display, a few of its letters, the point and the colon."""
    rng = Random(number)
    width, pen, gap = rng.uniform(11, 17), rng.uniform(2.2, 5), rng.uniform(0, 1.2)
    glyphs = {}
    for char, lit in (_LIT | (_ALSO_LIT if number % 4 == 0 else {})).items():
        image = _canvas(width)
        for segment in lit:
            start, end = _points(_BARS[ord(segment) - ord("a")], width, pen)
            _bar(image, start, end, pen, gap)
        glyphs[char] = image, width + 2 * pen + 4
    for char, dots, advance in ((".", "48", 0), (":", "42 46", 2 * pen)):
        image = _canvas(width)
        for point in _points(dots, width, pen):
            _line(image, [point], pen)
        glyphs[char] = image, advance
    return _packed(glyphs)


def _canvas(width: float) -> Image.Image:
    return Image.new("L", (_SCALE * (round(width) + 2 * _MARGIN), _SCALE * (HEIGHT + 2 * _MARGIN)))


def _points(stroke: str, width: float, pen: float) -> list[Point]:
    return [
        (
            _SCALE * (_MARGIN + int(x) / 8 * width),
            _SCALE * (_MARGIN + pen / 2 + int(y) / 8 * (HEIGHT - pen)),
        )
        for x, y in map(tuple, stroke.split())
    ]


def _rounded(points: list[Point], radius: float) -> list[Point]:
    """Each corner becomes a quadratic Bézier curve, which takes at most half of a side."""
    path, corners, along = [points[0]], np.array(points), np.linspace(0, 1, 7)[:, None]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        start, end = (
            corner + (other - corner) * min(0.5, radius / math.dist(other, corner))
            for other in (before, after)
        )
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * corner + along**2 * end
        path += map(tuple, curve.tolist())
    return [*path, points[-1]]


def _line(image: Image.Image, points: list[Point], pen: float) -> None:
    draw = ImageDraw.Draw(image)
    for ends in pairwise(points):
        draw.line(ends, 255, round(pen * _SCALE))
    reach = pen * _SCALE / 2 - 0.5
    for x, y in points:
        draw.ellipse((x - reach, y - reach, x + reach, y + reach), 255)


def _bar(image: Image.Image, start: Point, end: Point, pen: float, gap: float) -> None:
    """A segment with pointed ends."""
    along = np.subtract(end, start) / math.dist(start, end) * _SCALE
    first, last = start + along * gap, end - along * gap
    tip, side = along * pen / 2, along[::-1] * pen / 2
    corners = first, first + tip + side, last - tip + side, last, last - tip - side
    ImageDraw.Draw(image).polygon([tuple(one) for one in (*corners, first + tip - side)], 255)


def _packed(glyphs: dict[str, tuple[Image.Image, float]]) -> FontGlyphs:
    """From each character's image and advance. The image is centred on the advance."""
    boxes, inks, start = [], [], 0
    for large, advance in glyphs.values():
        image = large.reduce(_SCALE)
        left, top, _, _ = box = image.getbbox() or (0, 0, 1, 1)
        ink = np.asarray(image.crop(box))
        origin = round((image.width - advance) / 2), _MARGIN + HEIGHT
        boxes.append((start, left - origin[0], top - origin[1], *ink.shape[::-1]))
        inks.append(ink.ravel())
        start += ink.size
    rows = {char: row for row, char in enumerate(glyphs)}
    advances = np.array([advance for _, advance in glyphs.values()], np.float32)
    return FontGlyphs("", "", True, rows, np.array(boxes, np.int32), advances, np.concatenate(inks))
