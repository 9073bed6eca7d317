"""Finding fonts, and drawing each of their glyphs once."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFont

from ocrzoo.errors import DataError
from ocrzoo.limits import MAX_GLYPHS
from ocrzoo.text.charset import Charset
from ocrzoo.text.data.listing import walk
from ocrzoo.text.synthetic.fonts import open_font

log = logging.getLogger(__name__)

SYSTEM_FONTS = "/usr/share/fonts"
EM = 40  # pixels: ten points at 300 dpi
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
        return len({self.advances[self.rows[char]] for char in "im.W" if char in self.rows}) == 1

    def at_size(self, em: int, smooth: bool) -> "FontGlyphs":
        """The glyphs fitted to a few pixels: `smooth` as on a screen, or else without greys."""
        return _small_glyphs(self.path, "".join(self.rows), em, smooth) or self


def load_fonts(locations: Sequence[str], charset: Charset) -> list[list[FontGlyphs]]:
    """The usable fonts of each file or folder."""
    locations = locations or [SYSTEM_FONTS]
    files = {location: _font_files(Path(location)) for location in locations}
    count = sum(map(len, files.values())) * len(charset)
    if count > MAX_GLYPHS:
        raise DataError(
            f"these fonts and characters make {count:,} glyphs, and the limit is "
            f"{MAX_GLYPHS:,}: give fewer fonts with --font"
        )
    extras = "".join([*LOOKALIKES.values(), *LIGATURES.values(), LONG_S])
    chars, groups = charset.chars + charset.lacks(extras), {}
    visible = set(charset.chars.strip())
    for location, paths in files.items():
        # A font that the user names is taken as it is; a folder also holds fonts of symbols.
        drawn = [_draw_glyphs(path, chars, Path(location).is_dir()) for path in paths]
        groups[location] = [font for font in drawn if font and font.rows.keys() & visible]
        if not groups[location]:
            raise DataError(f"{location} has no font for this text: give another --font")
    used = {glyphs.path for group in groups.values() for glyphs in group}
    unused = len(set().union(*files.values()) - used)
    note = f"; {unused} more are unreadable, or of symbols or small capitals" if unused else ""
    log.info("Drawing %d characters in %d fonts%s", len(charset), len(used), note)
    return [groups[location] for location in locations]


def _font_files(location: Path) -> list[str]:
    if not location.exists():
        raise DataError(f"{location}: there is no such file or folder")
    if location.is_file():
        return [str(location)]
    paths = [name for name in walk(location) if name.lower().endswith(_SUFFIXES)]
    if not paths:
        remedy = ", or apt install fonts-liberation" if str(location) == SYSTEM_FONTS else ""
        raise DataError(f"{location} holds no TrueType or OpenType font: give --font DIR{remedy}")
    return paths


def _draw_glyphs(path: str, chars: str, in_folder: bool) -> FontGlyphs | None:
    """None for a font without these characters and, `in_folder`, for any unsuitable font."""
    try:
        font, covered = open_font(path, EM)
    except DataError:
        if in_folder:  # as fonts of coloured emoji are, which come in one size
            return None
        raise
    if in_folder and {*"hpx"} <= covered and not _has_small_letters(font):
        return None
    return _glyphs_of(font, path, "".join(filter(covered.__contains__, chars)), "L")


@functools.lru_cache(8192)
def _small_glyphs(path: str, chars: str, em: int, smooth: bool) -> FontGlyphs | None:
    font = ImageFont.truetype(path, em, layout_engine=ImageFont.Layout.BASIC)
    return _glyphs_of(font, path, chars, "L" if smooth else "1")


def _glyphs_of(font: ImageFont.FreeTypeFont, path: str, chars: str, mode: str) -> FontGlyphs | None:
    index: dict[str, int] = {}
    boxes, advances, inks, start = [], [], [], 0
    for char in chars:
        mask, (left, top) = font.getmask2(char, mode, anchor="ls")
        ink = np.asarray(Image.Image()._new(mask), np.uint8).ravel()
        if ink.any() or char == " ":
            index[char] = len(index)
            boxes.append((start, left, top, *mask.size))
            advances.append(font.getlength(char, mode))
            inks.append(ink)
            start += ink.size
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
