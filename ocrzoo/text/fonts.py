"""Opening a user's font."""

from __future__ import annotations

from fontTools.ttLib import TTFont
from PIL import ImageFont

from ocrzoo.errors import DataError, first_line


def open_font(path: str, size: int) -> tuple[ImageFont.FreeTypeFont, set[str]]:
    """The font, and the characters that it has. Pillow would draw a box for the others."""
    try:
        with open(path, "rb") as file:
            covered = TTFont(file, fontNumber=0, lazy=True).getBestCmap() or {}
        font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    except Exception as error:  # a damaged font fails in fontTools with errors of any type
        raise DataError(
            f"{path}: cannot read this as a TrueType or OpenType font ({first_line(error)})"
        ) from error
    return font, set(map(chr, covered))
