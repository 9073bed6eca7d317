"""Copies of the real pages, whose labels say what is printed and nothing else."""

import re
import unicodedata
from html import escape, unescape

SETS = ("books", "columns", "typescripts", "archives")
# One set writes a hyphen at a line's end as a not sign, and one has Cyrillic umlauts in German.
_AS_PRINTED = {"\N{NOT SIGN}": "-", "\N{HORIZONTAL ELLIPSIS}": "..."}
_AS_PRINTED |= {"\u04d3": "ä", "\u04e7": "ö", "\u04d2": "Ä", "\N{LATIN SMALL LETTER LONG S}": "s"}
_TYPED = {"\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
_TYPESET = {"'": "\N{RIGHT SINGLE QUOTATION MARK}"}
_UNDERLINED = re.compile(r"(?<!\w)_(?=[^\s_])")
_EDITORS_MARKS = re.compile(r"[_^~|\\\u1d2c-\u1eff]|\[\[|><")


def _label(text, name):
    """Empty for a line with the transcribers' own marks, which then trains only the detector."""
    spelling = _AS_PRINTED | (_TYPESET if name in ("books", "columns") else _TYPED)
    text = unicodedata.normalize("NFC", text).translate(str.maketrans(spelling))
    text = _UNDERLINED.sub("", text)
    return "" if _EDITORS_MARKS.search(text) else text


def _copy(xml, folder, name):
    def respelt(match):
        return f'CONTENT="{escape(_label(unescape(match[1]), name))}"'

    folder.mkdir(parents=True, exist_ok=True)
    content = re.sub(r'CONTENT="([^"]*)"', respelt, xml.read_text(encoding="utf-8"))
    (folder / xml.name).write_text(content, encoding="utf-8")
    named = xml.with_name(re.search(r"<fileName>(.*?)<", content)[1])
    scan = named if named.exists() else xml.with_suffix(".jpg")
    (folder / scan.name).symlink_to(scan)


def copy_pages(pages, out):
    """Every seventh page validates. The detector also gets a little handwriting."""
    for name in (*SETS, "handwriting"):
        for number, xml in enumerate(sorted((pages / name / "train").glob("*.xml"))):
            part = "val" if number % 7 == 3 else "train"
            if name in SETS:
                _copy(xml, out / "reader" / part / name, name)
            if name in SETS or (part == "train" and number % 6 == 0):
                _copy(xml, out / "detector" / part / name, name)
