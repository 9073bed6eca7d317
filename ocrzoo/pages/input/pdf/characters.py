"""The characters that a PDF's page has as text, with their places in the pixels of its picture."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from ocrzoo.pages.input.pdf.rendering import ShownPage, to_the_page

SOFT_HYPHEN = "\N{SOFT HYPHEN}"
_HYPHENS = 2, 0xFFFE  # PDFium's marks for one at a line's end
# Word sets its bullets in fonts of symbols, whose codes lie in Unicode's private area.
_BULLETS = dict.fromkeys((0xF0B7, 0xF0A7, 0xF0A8, 0xF0D8, 0xF0FC, 0xF076, 0xF06E), "\N{BULLET}")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi|cmbx|sfbx|-bd", re.IGNORECASE)  # fonts' names
_BEARING = 0.08  # ems beside the ink of a glyph whose advance is not known
SHAPED = "\u0590"  # the scripts from here on may draw one character with several glyphs


@dataclass(eq=False)
class TextObject:
    """What PDFium draws or hides as a whole: characters in one font, size and direction."""

    handle: Any
    font: int  # equal for equal fonts
    is_bold: bool
    mode: int  # how it is rendered
    size: float  # of an em
    along: tuple[float, float]  # the unit vector of its direction


@dataclass(eq=False, slots=True)
class Character:
    """Its ends are measured along `along`, and its baseline down from that.

    Attributes:
        text: Several characters if the glyph stands for them, as a ligature does.
        box: The left, top, right and bottom of its ink.
        space: How surely a space comes before it: 1 if PDFium guesses one, 2 if the file has one,
            which may be a mere filler after a ligature, and 3 for a no-break space.
        is_spread: Whether its place is only an even share of a span with `/ActualText`.
        is_cut: Whether it is the last that shows of a longer text.
    """

    text: str
    owner: TextObject
    along: tuple[float, float]
    start: float
    stop: float
    baseline: float
    box: list[float]
    space: int = 0
    is_spread: bool = False
    is_cut: bool = False

    @property
    def rises(self) -> tuple[float, float]:
        """How far the bottom and the top of its ink lie above its baseline, in ems."""
        (cos, sin), (left, top, right, bottom) = self.along, self.box
        first, second = (
            self.baseline - y * cos + x * sin for x, y in ((left, top), (right, bottom))
        )
        return min(first, second) / self.owner.size, max(first, second) / self.owner.size


def read_characters(page: ShownPage, text: pdfium.PdfTextPage) -> list[Character]:
    """In PDFium's order, which within a line may be any, and without the spaces."""
    matrix = to_the_page(page.pdfium, page.size)
    turn = np.linalg.inv(matrix[:2])
    found = list(_from_pdfium(text, turn, page.scale))
    if not found:
        return []
    texts, owners, spaces, places = zip(*found, strict=True)
    points = (np.reshape(places, (-1, 4, 2)) - matrix[2]) @ turn
    origins, middles, corners = points[:, 0], points[:, 1], points[:, 2:]
    along = np.array([owner.along for owner in owners])
    starts, baselines = (origins * along).sum(1), (origins * along[:, ::-1]) @ (-1, 1)
    stops = np.maximum(starts, 2 * (middles * along).sum(1) - starts)
    boxes = np.hstack([corners.min(1), corners.max(1)]).tolist()
    numbers = (array.tolist() for array in (starts, stops, baselines))
    characters: list[Character] = []
    for char, owner, space, start, stop, baseline, box in zip(
        texts, owners, spaces, *numbers, boxes, strict=True
    ):
        own, last = (
            Character(char, owner, owner.along, start, stop, baseline, box, space),
            characters[-1:],
        )
        if not (last and last[0].owner is owner):
            characters.append(own)
        elif last[0].box == own.box:
            last[0].text += char
        elif _is_vowel_of(last[0], own):
            last[0].text, last[0].is_spread = last[0].text + char, True
            last[0].box = [*map(min, last[0].box[:2], box), *map(max, last[0].box[2:], box[2:])]
        else:
            own.is_spread = _share_their_origin(last[0], own)
            last[0].is_spread |= own.is_spread
            characters.append(own)
    for character in characters:
        if character.is_spread or (
            character.stop < character.start + 1 and character.text.isalpha()
        ):
            first, last = sorted((np.reshape(character.box, (2, 2)) @ character.along).tolist())
            is_indic = "\u0900" <= character.text < "\u0e00"  # their letters touch
            bearing = 0.0 if is_indic else _BEARING * character.owner.size
            character.start, character.stop = first - bearing, last + bearing
        if not character.text.isascii():  # one outside the basic plane may come as two halves
            character.text = character.text.encode("utf-16", "surrogatepass").decode(
                "utf-16", "replace"
            )
    return characters


def address(handle: Any) -> int:
    """The same for all handles of one of PDFium's objects."""
    return ctypes.addressof(handle.contents) if handle else 0


def _share_their_origin(first: Character, second: Character) -> bool:
    return (first.start, first.baseline) == (second.start, second.baseline)


def _is_vowel_of(letter: Character, mark: Character) -> bool:
    """Whether a span has both, of which PDFium gives each an even share."""
    is_mark = SHAPED < mark.text < "\u0700" and unicodedata.category(mark.text) == "Mn"
    return is_mark and letter.text[0].isalpha() and _share_their_origin(letter, mark)


def _from_pdfium(
    text: pdfium.PdfTextPage, turn: np.ndarray, scale: float
) -> Iterator[tuple[str, TextObject, int, tuple[float, ...]]]:
    """The places are on the page: the origin, the middle of the advance, and two corners of ink."""
    page, owners, space = text.raw, dict[int, TextObject](), 0
    x, y, left, right, bottom, top = (ctypes.c_double() for _ in range(6))
    loose, last = raw.FS_RECTF(), ""
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(page, index)
        is_hyphen = code in _HYPHENS and raw.FPDFText_IsHyphen(page, index)
        char = "-" if is_hyphen else _BULLETS.get(code) or chr(min(code, 0x10FFFF))
        if last >= SHAPED and last.isprintable() and _is_filler(page, index, last):
            continue
        kind = unicodedata.category(char)
        if kind == "Cf" and char != SOFT_HYPHEN:  # such as a mark of direction
            continue
        is_space = char in "\t\n\r" or kind == "Zs"
        if is_space or not (handle := raw.FPDFText_GetTextObject(page, index)):
            is_guess = raw.FPDFText_IsGenerated(page, index)
            space = max(space, 1 if is_guess else 3 if char == "\N{NO-BREAK SPACE}" else 2)
            continue
        key = address(handle)
        if key not in owners:
            owners[key] = _text_object(page, index, handle, turn, scale)
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        raw.FPDFText_GetLooseCharBox(page, index, loose)
        raw.FPDFText_GetCharBox(page, index, left, right, bottom, top)
        middle = (loose.left + loose.right) / 2, (loose.top + loose.bottom) / 2
        corners = left.value, bottom.value, right.value, top.value
        yield char, owners[key], space, (x.value, y.value, *middle, *corners)
        space, last = 0, char


def _is_filler(page: Any, index: int, before: str) -> bool:
    """Whether it is a glyph without a meaning, in a word of which another glyph has the letters."""
    is_letter = unicodedata.category(before)[0] in "LM"
    return is_letter and raw.FPDFText_HasUnicodeMapError(page, index) == 1


def _text_object(page: Any, index: int, handle: Any, turn: np.ndarray, scale: float) -> TextObject:
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(page, index, matrix)
    font, points = raw.FPDFTextObj_GetFont(handle), raw.FPDFText_GetFontSize(page, index)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    length = math.copysign(math.hypot(matrix.a, matrix.b) or 1, points)
    size = abs(points * (matrix.a * matrix.d - matrix.b * matrix.c) / length)
    if not name.value or size < 1:  # a Type 3 font has a scale of its own
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(page, index, box)
        sides = abs(box.top - box.bottom), abs(box.right - box.left)
        extent = sides[abs(matrix.b) > abs(matrix.a)]
        size = size if 0.3 * size < extent < 2 * size else max(1.3 * extent, 0.1)
    across, down = ((matrix.a / length, matrix.b / length) @ turn).tolist()
    angle = math.radians(round(math.degrees(math.atan2(down, across)), 1))
    return TextObject(
        handle,
        address(font),
        bool(_BOLD.search(name.value)),
        raw.FPDFTextObj_GetTextRenderMode(handle),
        size * scale,
        (round(math.cos(angle), 6), round(math.sin(angle), 6)),
    )
