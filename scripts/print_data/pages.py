"""Copies of the real pages and lines, whose labels say what is written and nothing else."""

import re
import unicodedata
from html import escape, unescape

from PIL import Image

PRINTED = ("books", "columns", "typescripts", "archives")
HANDWRITTEN = ("copyists", "letters", "handwriting")
# One set writes a hyphen at a line's end as a not sign, and one has Cyrillic umlauts in German.
_AS_PRINTED = {"\N{NOT SIGN}": "-", "\N{HORIZONTAL ELLIPSIS}": "..."}
_AS_PRINTED |= {"\u04d3": "ä", "\u04e7": "ö", "\u04d2": "Ä", "\N{LATIN SMALL LETTER LONG S}": "s"}
# Blackletter has a small e over its umlauts, a double hyphen, and a round r.
_AS_PRINTED |= {"\u0364": "\u0308", "\u2e17": "-", "\ua75b": "r", "\u03f0": "κ", "\u03d1": "θ"}
_TYPED = {"\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
_TYPESET = {"'": "\N{RIGHT SINGLE QUOTATION MARK}"}
_UNDERLINED = re.compile(r"(?<!\w)_(?=[^\s_])")
_EDITORS_MARKS = re.compile(r"[_^~|\\\u1d2c-\u1eff●]|\[\[|><")
_STRUCK_OUT = re.compile(r"[<>{}⋎#~]")
_ONE_LINE = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Description><sourceImageInformation><fileName>{name}</fileName></sourceImageInformation>
</Description><Layout><Page WIDTH="{0}" HEIGHT="{1}"><PrintSpace><TextBlock>
<TextLine ID="line" HPOS="0" VPOS="0" WIDTH="{0}" HEIGHT="{1}"><String CONTENT="{text}"/></TextLine>
</TextBlock></PrintSpace></Page></Layout></alto>
"""


def as_printed(text):
    """In the characters that the readers have for what transcribers spell in ways of their own."""
    return unicodedata.normalize("NFC", text.translate(str.maketrans(_AS_PRINTED)))


def _label(text, name):
    """Empty for a line with the transcribers' own marks, which then trains only the detector."""
    spelling = _TYPESET if name in ("books", "columns", "fraktur") else _TYPED
    text = as_printed(text).translate(str.maketrans(spelling))
    if name in HANDWRITTEN:  # a caret stands before raised letters
        return "" if _STRUCK_OUT.search(text) else text.replace("^", "")
    text = _UNDERLINED.sub("", text)
    return "" if _EDITORS_MARKS.search(text) else text


def _copy(xml, folder, name):
    def respelt(match):
        return f'CONTENT="{escape(_label(unescape(match[1]), name))}"'

    folder.mkdir(parents=True, exist_ok=True)
    content = re.sub(r'CONTENT="([^"]*)"', respelt, xml.read_text(encoding="utf-8"))
    (folder / xml.name).write_text(content, encoding="utf-8")
    named = xml.with_name(re.search(r"<fileName>(.*?)<", content)[1])
    scan = next(path for path in (named, *map(xml.with_suffix, (".jpg", ".webp"))) if path.exists())
    (folder / scan.name).symlink_to(scan)


def copy_pages(pages, out):
    """Every seventh page of print validates. The detector also gets some handwriting."""
    for name in (*PRINTED, *HANDWRITTEN):
        for number, xml in enumerate(sorted((pages / name / "train").glob("*.xml"))):
            part = "val" if number % 7 == 3 else "train"
            if name in PRINTED:
                _copy(xml, out / "reader" / part / name, name)
            if name in PRINTED or (part == "train" and number % 4 == 0):
                _copy(xml, out / "detector" / part / name, name)


def copy_handwriting(pages, out):
    """Every twelfth text validates, with all its pages: most of them have a writer of their own."""
    for name in HANDWRITTEN:
        files = sorted((pages / name / "train").glob("*.xml"))
        text_of = {xml: re.sub(r"^imp_|[-_]\d$", "", xml.stem) for xml in files}
        held = sorted(set(text_of.values()))[5::12] if name != "handwriting" else []  # one writer
        for xml in files:
            _copy(
                xml, out / "handwriting" / ("val" if text_of[xml] in held else "train") / name, name
            )


def copy_fraktur(lines, out):
    """Each line becomes a page of its own. The lines of every tenth book validate."""
    images = sorted((lines / "train").glob("*.jpg"))
    held = sorted({path.stem.rpartition("_")[0] for path in images})[4::10]
    for path in images:
        part = "val" if path.stem.rpartition("_")[0] in held else "train"
        if text := _label(path.with_suffix(".txt").read_text(encoding="utf-8").strip(), "fraktur"):
            (folder := out / "reader" / part / "fraktur").mkdir(parents=True, exist_ok=True)
            (folder / path.name).symlink_to(path)
            write_as_page(folder / path.name, text)


def write_as_page(path, text):
    """Label the image of one line with an ALTO file, so that it can train beside whole pages."""
    with Image.open(path) as image:
        content = _ONE_LINE.format(*image.size, name=path.name, text=escape(text))
    path.with_suffix(".xml").write_text(content, encoding="utf-8")
