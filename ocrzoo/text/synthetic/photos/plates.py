"""Licence plates: their numbers, and their frames, bands, seals and small print."""

from random import Random
from string import ascii_uppercase, digits

import numpy as np
from PIL import Image, ImageDraw

from ocrzoo.text.synthetic.glyphs import FontGlyphs
from ocrzoo.text.synthetic.photos.scene import Colour, GlyphRow, Layer, Scene, extent, fill, tinted

# A stands for a letter, 9 for a digit, 1 for one that is not zero, and X for a letter or a digit.
_EUROPEAN = """
    A AA 999|AA AA 999|AA A 9999|AAA AA 99|A AA 9999|AA AA 9999|AAA A 999|AA-999-AA|AA 999AA|
    AA 999AA|AA 999 AA|AA-999AA|AA99 AAA|AA99 AAA|A999 AAA|9999 AAA|99-AAA-9|AA-99-AA|1-AAA-999|
    99-AA-99|AA 99999|AA 9999A|AAA 99AA|AAA 9X99|1A9 9999|1AA 9999|AAA-999|AAA 999|AAA 99A|
    AA 99 999|AA 999999|AA 99 AAA|A 999 AA|A 99999 A|AA 9999 AA|AA 999-AA|999 AAA|AA-9999|
    99-A-99999|99 AA 999|999 AAA 99|AAA-9999|A999AA 99
"""
_OTHER = """
    AAA-9999|AAA 9999|AAA 9999|AAA9A99|1AAA999|AAA 999|999-AAA|AAAA 999|AA 99999|AA9 A9A|
    AA 99 AA 9999|XXXXXX|XXXXXXX
"""
_FORMATS = [[one.strip() for one in formats.split("|")] for formats in (_EUROPEAN, _OTHER)]
_LETTERS = ascii_uppercase + ascii_uppercase.translate(str.maketrans("", "", "IOQ"))
_SYMBOLS = {"A": _LETTERS, "9": digits, "1": digits[1:], "X": _LETTERS + 4 * digits}
_BLUE, _YELLOW = (10.0, 60.0, 170.0), (240.0, 200.0, 30.0)


def plate_number(rng: Random) -> str:
    (formats,) = rng.choices(_FORMATS, (7, 3))
    return "".join(rng.choice(_SYMBOLS.get(char, char)) for char in rng.choice(formats))


def plate(rng: Random, font: FontGlyphs, text: str) -> Scene:
    """A long plate with a band at its side, or a higher one with small print. Neither is read."""
    row = GlyphRow.of(font, text, rng.uniform(0, 3), rng.uniform(7, 18))
    ink, glyphs = row.draw(), row.boxes()
    left, top, right, bottom = extent(glyphs)
    is_long = rng.random() < 0.68
    band = rng.uniform(13, 21) * (is_long and rng.random() < 0.8)
    second_band = band * (rng.random() < 0.2)
    above, below = (
        (rng.uniform(4, 8),) * 2 if is_long else (rng.uniform(13, 23), rng.uniform(4, 16))
    )
    side = rng.uniform(3, 14)
    rim = left - side - band, top - above, right + side + second_band, bottom + below

    paper, paint = _colours(rng)
    panel, blue = fill(np.zeros_like(ink), *rim), np.zeros_like(ink)
    layers = [Layer(fill(np.zeros_like(ink), *np.add(rim, (-3, -3, 3, 9))), tinted(rng, 30))]
    layers = [*layers[: rng.random() < 0.6], Layer(panel, paper)]
    light = np.zeros_like(ink)  # small print on the bands and on the plate's holder
    _small_print(rng, light, font, (left, rim[3] + 2, right, rim[3] + 8), rng.randint(8, 24))
    for start, width in ((rim[0], band), (rim[2] - second_band, second_band)):
        if width:
            fill(blue, start, rim[1], start + width, rim[3])
            box = start + 2, bottom - 10, start + width - 2, bottom + 1
            _small_print(rng, light, font, box, rng.randint(1, 2))
    if not is_long:
        box = left + 15, rim[1] + 4, right - 15, top - 4
        is_banded = rng.random() < 0.2
        fill(blue, rim[0], rim[1], rim[2], (top - 3) * is_banded)
        _small_print(rng, light if is_banded else ink, font, box, rng.randint(5, 18))
        if below > 11:
            _small_print(rng, ink, font, (left, bottom + 3, right, rim[3] - 2), rng.randint(8, 22))
    marks = Image.new("L", (ink.shape[1], ink.shape[0]))
    draw = ImageDraw.Draw(marks)
    if band:
        draw.ellipse((rim[0] + 3, top, rim[0] + band - 3, top + band - 6), None, 140, 2)
    _seals(rng, draw, text, glyphs)
    for x in (left + (right - left) * share for share in (0.18, 0.82) if rng.random() < 0.4):
        y = rng.choice((rim[1] + 4, rim[1] + 4, rim[3] - 4, (top + bottom) / 2))
        draw.ellipse((x - 2, y - 2, x + 2, y + 2), 255)  # a screw
    if rng.random() < 0.7:
        border = Image.fromarray(ink)
        ImageDraw.Draw(border).rounded_rectangle(rim, 4, None, 255, rng.randint(1, 2))
        ink = np.array(border)
    layers += [Layer(blue, _BLUE), Layer(light, (230, 230, 230), rng.uniform(0.5, 1))]
    layers.append(Layer(np.array(marks), tinted(rng, rng.uniform(30, 170))))
    if rng.random() < 0.3:  # embossed characters
        layers.append(Layer(ink, tinted(rng, 128), 0.7, (rng.uniform(-1.5, 1.5), 1.5)))
    boxes = np.array([rim]) if rng.random() < 0.85 else glyphs
    return Scene(tinted(rng, rng.uniform(0, 255)), [*layers, Layer(ink, paint)], boxes, 130, True)


def _colours(rng: Random) -> tuple[Colour, Colour]:
    """Those of the plate and of its characters."""
    light, dark = tinted(rng, rng.uniform(150, 255)), tinted(rng, rng.uniform(0, 70))
    return rng.choices([(light, dark), (_YELLOW, dark), (dark, light)], (80, 12, 8))[0]


def _small_print(
    rng: Random, sheet: np.ndarray, font: FontGlyphs, box: tuple[float, ...], length: int
) -> None:
    """Random letters in the middle of the box, as high as it is."""
    letters = [char for char in ascii_uppercase if char in font.rows] or list(font.rows)
    row = GlyphRow.of(font, "".join(rng.choices(letters, k=length)), rng.uniform(1, 8))
    left, top, right, bottom = map(round, extent(row.boxes()))
    height = max(1, round(box[3] - box[1]))
    width = max(1, round(min(box[2] - box[0], (right - left) * height / (bottom - top))))
    small = Image.fromarray(row.draw()[top:bottom, left:right]).resize((width, height), 2)
    x, y = round((box[0] + box[2] - width) / 2), round(box[1])
    sheet[y : y + height, x : x + width] |= np.asarray(small)


def _seals(rng: Random, draw: ImageDraw.ImageDraw, text: str, glyphs: np.ndarray) -> None:
    """Stickers, a coat of arms or a dot in the first space. The label has only that space."""
    if " " not in text:
        return
    (_, top, left, bottom), (right, *_) = glyphs[text.index(" ") - 1 :][:2].tolist()
    x, y, reach = (left + right) / 2, (top + bottom) / 2, min(7.5, (right - left) / 2 - 1.5)
    kind = rng.choice(("none", "stickers", "stickers", "arms", "arms", "dot"))
    if kind == "dot" or reach < 2:
        draw.rectangle((x - 1.5, y - 1.5, x + 1.5, y + 1.5), 255)
    elif kind == "stickers":
        for middle in rng.sample((y - 8, y + 8), rng.randint(1, 2)):
            box = x - reach, middle - reach, x + reach, middle + reach
            draw.ellipse(box, rng.randint(60, 255), 255)
    elif kind == "arms":
        shield = (-1, -1.3), (1, -1.3), (1, 0.6), (0, 1.4), (-1, 0.6)
        draw.polygon([(x + reach * a, y + reach * b) for a, b in shield], 255)
        draw.line((x, y - reach, x, y + reach / 2), rng.randint(0, 255), 2)
        draw.line((x - reach / 2, y - 2, x + reach / 2, y - 2), rng.randint(0, 255), 2)
