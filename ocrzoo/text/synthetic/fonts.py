"""Opening a user's font, and finding one that has certain characters."""

import logging
from contextlib import suppress

from fontTools.ttLib import TTFont
from PIL import ImageFont

from ocrzoo.errors import DataError, first_line

# Its remarks name no font, and are about flaws that do not affect drawing.
logging.getLogger("fontTools").addHandler(logging.NullHandler())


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


def font_for(chars: set[str], size: int) -> tuple[ImageFont.FreeTypeFont, set[str]]:
    """DejaVu Sans, or the system's font that has most of the characters; and those it lacks."""
    from matplotlib import font_manager, get_data_path

    chars = set(filter(str.isprintable, chars))
    best, covered = open_font(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)
    lacking = chars - covered
    for path in sorted(font_manager.findSystemFonts()) if lacking else []:
        with suppress(DataError):
            font, covered = open_font(path, size)
            if len(chars - covered) < len(lacking):
                best, lacking = font, chars - covered
        if not lacking:
            break
    return best, lacking
