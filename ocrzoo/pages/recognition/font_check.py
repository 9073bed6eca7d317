"""Finding the fonts and the words of a PDF whose text does not say what they show."""

import math
import unicodedata
from collections import defaultdict
from dataclasses import replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.imaging.geometry import LineShape
from ocrzoo.imaging.strips import StripCutter
from ocrzoo.pages.input.pdf.characters import PdfWord
from ocrzoo.pages.input.pdf.own_text import PdfText
from ocrzoo.pages.page import Line, Word
from ocrzoo.pages.recognition.lines import read_lines
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding.alignment import CtcAlignment
from ocrzoo.text.reader import PixelReader

_LEAST_CHARACTERS, _ENOUGH_CHARACTERS = 5, 16  # of a line that is read to check its font
_MOST_LINES, _CANDIDATES = 3, 60  # lines of a font that are read, and words that they come from
_SURE_NLL = 0.25  # a reading that is less sure proves nothing
_MOST_ERRORS = 0.5  # the share of the characters in which a reading may differ from a true text
_NO_CHARACTER = ("Cc", "Co", "Cn")  # Unicode's categories for control, private and unassigned codes


def garbled_fonts(text: PdfText, width: int, reader: PixelReader) -> set[int]:
    """`width` is that of the page in pixels. A font is trusted once one line reads as its text."""
    by_font: dict[int, list[PdfWord]] = defaultdict(list)
    for word in text.shown:
        by_font[word.run.font].append(word)
    garbled = {font for font, words in by_font.items() if _has_no_characters(words)}
    for font in by_font.keys() - garbled:
        verdicts = []
        for line in _samples(text, by_font[font]):
            verdicts.append(_agree(line.text, _read(text, width, reader, line.shape), reader))
            if verdicts[-1]:
                break
        if False in verdicts and True not in verdicts:
            garbled.add(font)
    return garbled


def with_all_characters(line: Line, text: PdfText, width: int, reader: PixelReader) -> Line:
    """A word with a glyph that stands for no character, as a ligature may, is read instead."""

    def mended(word: Word) -> Word:
        if not any(map(_is_no_character, word.text)):
            return word
        reading = _read(text, width, reader, word.shape)
        read = "".join(reading.text.split())
        confidence = reader.word_calibration(math.exp(sum(reading.log_probs)))
        return replace(word, text=read or UNKNOWN, confidence=confidence if read else 0.0)

    if line.text.isprintable() and UNKNOWN not in line.text:
        return line
    words = tuple(map(mended, line.words))
    confidence = math.prod(word.confidence for word in words)
    joined = " ".join(word.text for word in words)
    mended_line = replace(line, text=joined, confidence=confidence, words=words)
    return replace(mended_line, source="ocr") if confidence < 1 else line


def _read(text: PdfText, width: int, reader: PixelReader, shape: LineShape) -> CtcAlignment:
    assert text.picture
    in_the_picture = shape.moved(np.eye(2) * text.picture.width / width)
    return read_lines(reader, StripCutter(text.picture), [in_the_picture])[0].alignment


def _is_no_character(char: str) -> bool:
    return char == UNKNOWN or unicodedata.category(char) in _NO_CHARACTER


def _has_no_characters(words: list[PdfWord]) -> bool:
    chars = "".join(word.text for word in words[:_CANDIDATES])
    missing = sum(map(_is_no_character, chars))
    return missing > 0.3 * len(chars) and len(chars) > 2 * len(words[:_CANDIDATES])


def _samples(text: PdfText, words: list[PdfWord]) -> list[Line]:
    """The beginnings of a few long lines."""
    lines = sorted(text.lines(words[:_CANDIDATES]), key=lambda line: -len(line.text))
    samples = []
    for line in lines[:_MOST_LINES]:
        counts = np.cumsum([len(word.text) for word in line.words])
        if counts[-1] >= _LEAST_CHARACTERS:
            samples.append(
                line.with_only(line.words[: counts.searchsorted(_ENOUGH_CHARACTERS) + 1])
            )
    return samples


def _agree(text: str, reading: CtcAlignment, reader: PixelReader) -> bool | None:
    """None if the reader cannot tell."""
    own, read = ("".join(one.casefold().split()) for one in (text, reading.text))
    if Levenshtein.normalized_distance(own, read) < _MOST_ERRORS:
        return True
    is_sure = reading.mean_nll < _SURE_NLL and reading.letters >= _LEAST_CHARACTERS
    if not reader.reads_any_print:  # a model for one kind of text says nothing about another
        return False if is_sure and not reader.charset.lacks(text) else None
    if UNKNOWN in read:  # right for a text in another script, and wrong for one in our letters
        return 2 * len(reader.charset.lacks(own)) > len(set(own))
    return False if is_sure else None
