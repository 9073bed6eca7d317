"""Clean pages of running text in many languages and scripts, set by Pillow.

The sentences are Django's translated messages, which have no part in training. Neither have the
fonts for the three alphabets.
"""

import functools
import gettext
import importlib.util
import random
import re
import unicodedata
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

FONTS = Path("/usr/share/fonts")
EUROPEAN = (
    *("be", "bg", "ca", "cs", "cy", "da", "de", "el", "en_GB", "es", "et", "eu", "fi", "fr", "ga"),
    *("gl", "hr", "hu", "is", "it", "lt", "lv", "mk", "nb", "nl", "pl", "pt", "ro", "ru", "sk"),
    *("sl", "sq", "sr", "sv", "tr", "uk"),
)
UNSEEN_FONTS = (
    "truetype/paratype/PTF55F.ttf",
    "truetype/paratype/PTS55F.ttf",
    "truetype/vollkorn/Vollkorn-Regular.ttf",
    "opentype/inter/Inter-Regular.otf",
    "fonts-go/Go-Regular.ttf",
)
# Training has no words in the last two scripts.
OTHER_SCRIPTS = {
    "he": ("truetype/culmus/HadasimCLM-Regular.ttf", "truetype/noto/NotoSansHebrew-Regular.ttf"),
    "ar": ("truetype/noto/NotoNaskhArabic-Regular.ttf", "truetype/noto/NotoSansArabic-Bold.ttf"),
    "hi": ("truetype/noto/NotoSerifDevanagari-Regular.ttf", "truetype/freefont/FreeSans.ttf"),
    "zh_Hans": ("truetype/wqy/wqy-microhei.ttc", "truetype/arphic/uming.ttc"),
    "ja": ("truetype/vlgothic/VL-PGothic-Regular.ttf",),
    "te": ("truetype/noto/NotoSansTelugu-Regular.ttf",),
    "km": ("truetype/noto/NotoSansKhmer-Regular.ttf",),
}
_WIDTH, _MARGIN = 1654, 150  # A4 at 200 dpi


@functools.cache
def sentences(language):
    home = Path(importlib.util.find_spec("django").origin).parent
    found = set()
    for path in home.glob(f"**/locale/{language}/LC_MESSAGES/django.mo"):
        with path.open("rb") as file:
            found |= set(gettext.GNUTranslations(file)._catalog.values())
    plain = (" ".join(unicodedata.normalize("NFC", text).split()) for text in found)
    return sorted(text for text in plain if len(text) > 15 and not re.search(r"[%<{_=\\…]", text))


@functools.cache
def _covered(font):
    return {" ", *map(chr, TTFont(FONTS / font, fontNumber=0).getBestCmap())}


def page(language, font_name, rows=12, seed=0):
    """An image with type of 10 to 12 points, and its text. None if the font lacks the letters."""
    source = random.Random(f"{language} {font_name} {seed}")
    writable = list(filter(_covered(font_name).issuperset, sentences(language)))
    if len(writable) < 0.1 * len(sentences(language)):
        return None
    size = source.randint(28, 33)
    font, lines = ImageFont.truetype(FONTS / font_name, size), [""]
    for word in " ".join(source.choices(writable, k=8 * rows)).split():
        longer = f"{lines[-1]} {word}".strip()
        if font.getlength(longer) < _WIDTH - 2 * _MARGIN:
            lines[-1] = longer
        elif len(lines) < rows:
            lines.append(word)
        else:
            break
    image = Image.new("L", (_WIDTH, 2339), 255)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((_MARGIN, _MARGIN + 1.45 * size * row), line, 0, font)
    return image, "\n".join(lines)
