"""Finding fonts, and drawing each of their glyphs once."""

import functools
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFont

from ocrzoo.errors import DataError
from ocrzoo.io.folders import walk
from ocrzoo.limits import MAX_GLYPHS
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.synthetic.derived_glyphs import (
    DERIVED,
    EMPTY_BOX,
    TICKED_BOX,
    box,
    smaller,
    with_derived,
)
from ocrzoo.text.synthetic.fonts import open_font

log = logging.getLogger(__name__)

SYSTEM_FONTS = "/usr/share/fonts"
EM = 40  # pixels: ten points at 300 dpi
_WORDS_OF_A_FONT = 150
_BLACKLETTER = re.compile("Fraktur|Gotisch|Schwabach|Blackletter", re.IGNORECASE)
_SUFFIXES = (".ttf", ".otf", ".ttc")
# What print shows for characters that labels spell plainly. A charset that has the typographic
# character itself tells the two apart.
LOOKALIKES = {
    "'": "\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}",
    '"': "\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}",
    "-": "\N{EN DASH}\N{EM DASH}",
}
LONG_S = "\N{LATIN SMALL LETTER LONG S}"
LIGATURES = {"ffi": "\ufb03", "ffl": "\ufb04", "ff": "\ufb00", "fi": "\ufb01", "fl": "\ufb02"}


class FontGlyphs(NamedTuple):
    """One font's glyphs: `rows[char]` is a row of `boxes` and of `advances`."""

    path: str
    family: str
    regular: bool
    rows: dict[str, int]
    boxes: np.ndarray  # start in `ink`, left, top (from the baseline), width, height
    advances: np.ndarray
    ink: np.ndarray
    em: int = EM  # the size in pixels

    @property
    def monospaced(self) -> bool:
        widths = [self.advances[self.rows[char]] for char in "im.W" if char in self.rows]
        return len(widths) > 1 and len(set(widths)) == 1

    @property
    def blackletter(self) -> bool:
        return bool(_BLACKLETTER.search(self.family))

    def at_size(self, em: int, smooth: bool, chars: set[str]) -> "FontGlyphs":
        """Some glyphs, fitted to a few pixels: `smooth` as on a screen, or else without greys."""
        mode, wanted = "L" if smooth else "1", sorted(self.rows.keys() & {*chars, *"im.W -"})
        glyphs = {char: _small_glyph(self.path, em, char, mode) for char in wanted}
        return _packed(_small_font(self.path, em), self.path, glyphs) or self


class _Glyph(NamedTuple):
    box: tuple[int, ...]  # left, top, width, height
    advance: float
    ink: np.ndarray


def load_fonts(
    locations: Sequence[str], charset: Charset, x_height: float | None = None
) -> list[list[FontGlyphs]]:
    """The usable fonts of each file or folder. Those of other scripts are for `draw_words`.

    With `x_height`, each is scaled so that its small letters are that fraction of `EM` high.
    """
    locations = locations or [SYSTEM_FONTS]
    files = {location: _font_files(Path(location)) for location in locations}
    count = sum(map(len, files.values())) * len(charset)
    if count > MAX_GLYPHS:
        raise DataError(
            f"these fonts and characters make {count:,} glyphs, and the limit is "
            f"{MAX_GLYPHS:,}: give fewer fonts with `font`"
        )
    extras = "".join([*LOOKALIKES.values(), *LIGATURES.values(), LONG_S])
    chars, groups = charset.chars.replace(UNKNOWN, "") + charset.lacks(extras), {}
    letters = set(filter(str.isalpha, charset.chars))
    visible = letters if UNKNOWN in charset.classes and letters else set(charset.chars.strip())
    for location, paths in files.items():
        # A font that the user names is taken as it is; a folder also holds fonts of symbols.
        drawn = [_draw_glyphs(path, chars, Path(location).is_dir(), x_height) for path in paths]
        groups[location] = [font for font in drawn if font and font.rows.keys() & visible]
    for location, group in groups.items():
        if not group and not (UNKNOWN in charset.classes and any(groups.values())):
            raise DataError(f"{location} has no font for this text: give another `font`")
    used = {glyphs.path for group in groups.values() for glyphs in group}
    unused = len(set().union(*files.values()) - used)
    note = (
        f"; {unused} more are unreadable, or of symbols, small capitals or other scripts"
        if unused
        else ""
    )
    log.info("Drawing %d characters in %d fonts%s", len(charset), len(used), note)
    return [groups[location] for location in locations if groups[location]]


def draw_words(locations: Sequence[str], texts: Sequence[Sequence[str]]) -> list[list[FontGlyphs]]:
    """For each list of words, fonts in which a whole word is one glyph.

    Scripts such as Arabic and Devanagari join and reorder their letters, which Pillow does for a
    word. A list that no font can write is left out.
    """
    paths = {path for place in locations or [SYSTEM_FONTS] for path in _font_files(Path(place))}
    groups: list[list[FontGlyphs]] = [[] for _ in texts]
    for path in sorted(paths) if texts else []:
        try:
            _, covered = open_font(path, EM)
        except DataError:
            continue
        for words, group in zip(texts, groups, strict=True):
            writable = list(filter(covered.issuperset, words))
            if 2 * len(writable) > len(words):
                chosen = Random(path).sample(writable, min(len(writable), _WORDS_OF_A_FONT))
                glyphs = _glyphs_of(ImageFont.truetype(path, EM), path, chosen)
                group += [glyphs] if glyphs else []
    return list(filter(None, groups))


def _font_files(location: Path) -> list[str]:
    if not location.exists():
        raise DataError(f"{location}: there is no such file or folder")
    if location.is_file():
        return [str(location)]
    paths = [name for name in walk(location) if name.lower().endswith(_SUFFIXES)]
    if not paths:
        remedy = ", or apt install fonts-liberation" if str(location) == SYSTEM_FONTS else ""
        raise DataError(f"{location} holds no TrueType or OpenType font: give `font`{remedy}")
    return paths


def _draw_glyphs(
    path: str, chars: str, in_folder: bool, x_height: float | None
) -> FontGlyphs | None:
    """None for a font without these characters and, `in_folder`, for any unsuitable font."""
    try:
        font, covered = open_font(path, EM)
    except DataError:
        if in_folder:  # as fonts of coloured emoji are, which come in one size
            return None
        raise
    if x_height and {*"aenu"} <= covered:
        tops = [font.getbbox(char, anchor="ls")[1] for char in "aenu"]
        font = font.font_variant(size=round(EM * x_height * EM / max(4.0, -median(tops))))
    if in_folder and {*"hpx"} <= covered and not _has_small_letters(font):
        return None
    glyphs = _glyphs_of(font, path, filter(with_derived(covered).__contains__, chars))
    return glyphs and glyphs._replace(em=EM)


@functools.lru_cache(256)
def _small_font(path: str, em: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, em, layout_engine=ImageFont.Layout.BASIC)


@functools.lru_cache(300_000)
def _small_glyph(path: str, em: int, char: str, mode: str) -> _Glyph:
    return _glyph(_small_font(path, em), char, mode)


def _glyph(font: ImageFont.FreeTypeFont, text: str, mode: str) -> _Glyph:
    if text in (EMPTY_BOX, TICKED_BOX):
        image, corner, advance = box(font, text)
        return _Glyph((*corner, *image.size), advance, np.frombuffer(image.tobytes(), np.uint8))
    font, text, rise = smaller(font, text) if text in DERIVED else (font, text, 0)
    mask, (left, top) = font.getmask2(text, mode, anchor="ls")
    ink = np.frombuffer(Image.Image()._new(mask).tobytes(), np.uint8)
    return _Glyph((left, top - rise, *mask.size), font.getlength(text, mode), ink)


def _glyphs_of(font: ImageFont.FreeTypeFont, path: str, texts: Iterable[str]) -> FontGlyphs | None:
    return _packed(font, path, {text: _glyph(font, text, "L") for text in texts})


def _packed(font: ImageFont.FreeTypeFont, path: str, drawn: dict[str, _Glyph]) -> FontGlyphs | None:
    index: dict[str, int] = {}
    boxes, advances, inks, start = [], [], [], 0
    for char, glyph in drawn.items():
        if char == " " or glyph.ink.any():
            index[char] = len(index)
            boxes.append((start, *glyph.box))
            advances.append(glyph.advance)
            inks.append(glyph.ink)
            start += glyph.ink.size
    if not boxes:
        return None
    family, style = (name or "" for name in font.getname())
    regular = style.lower() in ("regular", "roman", "book", "medium")
    arrays = np.array(boxes, np.int32), np.array(advances, np.float32), np.concatenate(inks)
    return FontGlyphs(path, family, regular, index, *arrays, round(font.size))


def _has_small_letters(font: ImageFont.FreeTypeFont) -> bool:
    """In fonts of symbols or small capitals, h does not rise and p does not sink."""
    h, p, x = (font.getbbox(char, anchor="ls") for char in "hpx")
    return bool(h[1] < x[1] - 0.1 * EM and p[3] > 0.1 * EM and abs(p[1] - x[1]) < 0.1 * EM)
