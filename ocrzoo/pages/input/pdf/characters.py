"""The words that a PDF's page has as text, with their places."""

import ctypes
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

_LINE_END_HYPHENS = {2: "-", 0xFFFE: "-", 0xAD: "-"}  # as PDFium marks them
# Word sets its bullets in fonts of symbols, whose codes lie in Unicode's private area.
_BULLETS = dict.fromkeys((0xF0B7, 0xF0A7, 0xF0A8, 0xF0D8, 0xF0FC, 0xF076, 0xF06E), "\N{BULLET}")
_PLAIN = _LINE_END_HYPHENS | _BULLETS
_WORD_GAP, _OFF_THE_LINE = 0.25, 0.55  # ems, between two characters


class TextRun(NamedTuple):
    """What PDFium calls a text object: characters in one font, size and direction."""

    handle: Any
    font: int  # equal for equal fonts
    is_bold: bool
    is_invisible: bool
    size: float
    along: tuple[float, float]  # the unit vector of its direction


@dataclass
class PdfWord:
    """Its ends are measured along the direction of `run`, and its baseline up from that."""

    text: str
    run: TextRun
    start: float
    stop: float
    baseline: float
    runs: list[TextRun]  # all that it has characters of


def read_words(text: pdfium.PdfTextPage) -> list[PdfWord]:
    """In the order in which the page draws them."""
    words: list[PdfWord] = []
    word = None
    for char, run, start, stop, baseline in _characters(text):
        if run is None:
            word = None
            continue
        if word and _continues(word, run, start, stop, baseline):
            word.text += char
            word.start, word.stop = min(word.start, start), max(word.stop, stop)
            if run is not word.runs[-1]:
                word.runs.append(run)
                if run.size > word.run.size:  # it began with a raised mark
                    word.run, word.baseline = run, baseline
        else:
            words.append(word := PdfWord(char, run, start, stop, baseline, [run]))
    for word in words:
        # A character outside the basic plane may come as two halves.
        joined = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        word.text = unicodedata.normalize("NFC", joined)
    return words


def _continues(word: PdfWord, run: TextRun, start: float, stop: float, baseline: float) -> bool:
    if run.along != word.run.along or run.is_invisible != word.run.is_invisible:
        return False
    size, gap = max(run.size, word.run.size), max(start - word.stop, word.start - stop)
    return gap < _WORD_GAP * size and abs(baseline - word.baseline) < _OFF_THE_LINE * size


def _characters(
    text: pdfium.PdfTextPage,
) -> Iterator[tuple[str, TextRun | None, float, float, float]]:
    """Each with its run and its place, as for `PdfWord`. A space has no run."""
    page, runs = text.raw, dict[int, TextRun]()
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(page, index)
        char = _PLAIN.get(code) or chr(min(code, 0x10FFFF))
        is_space = char in "\t\n\r" or unicodedata.category(char) == "Zs"
        handle = None if is_space else raw.FPDFText_GetTextObject(page, index)
        if not handle:
            yield char, None, 0.0, 0.0, 0.0
            continue
        key = ctypes.addressof(handle.contents)
        run = runs.get(key) or runs.setdefault(key, _run(page, index, handle))
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        raw.FPDFText_GetLooseCharBox(page, index, box)
        cos, sin = run.along
        start = x.value * cos + y.value * sin
        middle = ((box.left + box.right) * cos + (box.top + box.bottom) * sin) / 2
        yield char, run, start, max(start, 2 * middle - start), y.value * cos - x.value * sin


def _run(page: Any, index: int, handle: Any) -> TextRun:
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(page, index, matrix)
    font = raw.FPDFTextObj_GetFont(handle)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    mode, points = raw.FPDFTextObj_GetTextRenderMode(handle), raw.FPDFText_GetFontSize(page, index)
    length = math.copysign(math.hypot(matrix.a, matrix.b) or 1, points)
    size = abs(points * (matrix.a * matrix.d - matrix.b * matrix.c) / length)
    if not name.value or size < 1:  # a Type 3 font has a scale of its own
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(page, index, box)
        sides = abs(box.top - box.bottom), abs(box.right - box.left)
        extent = sides[abs(matrix.b) > abs(matrix.a)]
        size = size if 0.3 * size < extent < 2 * size else max(1.3 * extent, 0.1)
    return TextRun(
        handle,
        ctypes.addressof(font.contents) if font else 0,
        any(weight in name.value.lower() for weight in (b"bold", b"black", b"heavy", b"cmbx")),
        mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE,
        size,
        (round(matrix.a / length, 4), round(matrix.b / length, 4)),
    )
