"""From the readings of a page, and any text of its own, to the runs of words that it shows."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import Box, LineShape
from ocrzoo.pages.input.pdf.words import PdfWord
from ocrzoo.pages.page import Line, PageWarning, Word
from ocrzoo.pages.recognition.drop_caps import with_drop_caps
from ocrzoo.pages.recognition.filtering import READABLE_NLL, filter_lines, warnings_about
from ocrzoo.pages.recognition.lines import ReadLine, place_words
from ocrzoo.pages.recognition.spelling import Coverage, Spelling
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding import direction
from ocrzoo.text.decoding.alphabets import in_one_alphabet, main_alphabet
from ocrzoo.text.reader import PixelReader

_BOLD = 1.5  # the boldness of a PDF's bold fonts
_LIKELY = 0.5  # the confidence that a word needs if only the picture has it, among the PDF's own
_IN_DOUBT = 0.5  # that of a word on which the two disagree


class PageText(NamedTuple):
    """`lines` are in no particular order."""

    lines: list[Line]
    warnings: list[PageWarning]
    right_to_left: bool  # whether most of the page runs that way


def page_text(
    reader: PixelReader, grey: Image.Image, readings: Sequence[ReadLine], spelling: Spelling
) -> PageText:
    """The PDF's words where they are right, and what was read everywhere else."""
    own, size = spelling.own, grey.size
    alone, lines = _beside_own_words(readings, spelling, size)
    alone, warnings = filter_lines(
        with_drop_caps(alone, reader, grey), size, [r[0].word for r in own.runs]
    )
    if reader.reads_any_print:
        texts = (line.alignment.text for line in alone if line.alignment.mean_nll < READABLE_NLL)
        alphabet = main_alphabet("".join(texts))
        alone = [_respelt(line, alphabet) for line in alone]
    lines += [_read_line(line, size) for line in alone]
    if reader.right_to_left:
        lines = [_in_typing_order(line) for line in lines]
    if own.runs:  # the weight of type is measured differently in a picture
        lines = [replace(line, boldness=1.0) for line in lines]
    replaced = Coverage((w for line in lines for w in line.words), [w.box for w in warnings], size)
    own_lines, doubts = _own_lines(spelling, replaced)
    own_lines += [_line(words, source="pdf") for _, rows in own.fields for words in rows]
    from_the_right = direction.is_mostly_right_to_left("".join(line.text for line in own_lines))
    lines += [_in_typing_order(line, from_the_right, mends_brackets=True) for line in own_lines]
    warnings += warnings_about(doubts, ["text_differs"] * len(doubts), size)
    return PageText(lines, warnings, reader.right_to_left or from_the_right)


def _beside_own_words(
    readings: Sequence[ReadLine], spelling: Spelling, size: tuple[int, int]
) -> tuple[list[ReadLine], list[Line]]:
    """The readings that lie on none of the PDF's words, and what the others have besides those."""
    alone, parts = [], []
    needed = Coverage((one.word for one in spelling.wrong), (), size)

    def is_added(word: Word) -> bool:
        is_likely = word.confidence >= _LIKELY or needed.share(word.shape) > 0.5
        return is_likely and spelling.covered.share(word.shape) < 0.5

    for line in readings:
        share = spelling.covered.share(line.shape)
        if share < 0.5 and line.alignment.text.strip():
            words = place_words(line, size) if share else []
            share *= any(spelling.covered.share(word.shape) >= 0.5 for word in words)
        if not share:
            alone.append(line)
        elif share < 1 and line.alignment.text.strip():
            groups = groupby(place_words(line, size), is_added)
            parts += [_line([*words], model=line.reader.name) for is_new, words in groups if is_new]
    return alone, parts


def _own_lines(spelling: Spelling, replaced: Coverage) -> tuple[list[Line], list[LineShape]]:
    """Also gives the places of the words in doubt, and of wrong ones that nothing has replaced."""
    lines, doubts = [], []

    def judged(own: PdfWord) -> Iterator[Word]:
        word, is_wrong = own.word, own in spelling.wrong
        if is_wrong and replaced.share(word.shape) > 0.3:
            return
        if len(word.text) > 1 and (is_wrong or spelling.is_in_doubt(own)):
            doubts.append(word.shape)
            word = replace(word, confidence=_IN_DOUBT)
        if is_wrong:
            text = "".join(char if char.isprintable() else UNKNOWN for char in word.text)
            word = replace(word, text=text, confidence=0.0)
        yield word

    for run in spelling.own.runs:
        for is_kept, group in groupby((list(judged(own)) for own in run), bool):
            if is_kept:
                lines.append(own_line([word for (word,) in group], run))
    return lines, doubts


def own_line(words: Sequence[Word], run: Sequence[PdfWord]) -> Line:
    """Of some words of a PDF's run, in the type of that run."""
    owners = [own.characters[0].owner for own in run]
    boldness = _BOLD if all(owner.is_bold for owner in owners) else 1.0
    return _line(words, source="pdf", boldness=boldness, font=mode(one.font for one in owners))


def _line(words: Sequence[Word], **more: Any) -> Line:
    """Of words that stand side by side, from left to right."""
    ends = np.array([words[0].shape.points[0], words[-1].shape.points[-1]])
    shape, box = LineShape(ends, words[0].shape.height), Box.around(word.box for word in words)
    text, confidence = " ".join(w.text for w in words), math.prod(w.confidence for w in words)
    return Line(text, confidence, box, tuple(words), (shape,), **more)


def _in_typing_order(
    line: Line, from_the_right: bool = False, mends_brackets: bool = False
) -> Line:
    """From a line whose words and letters are as the page shows them, from left to right."""
    if line.text.isascii():
        return line
    words, text = line.words, line.text
    if direction.has_right_to_left(text):
        places = direction.typing_places(text.split(" "), from_the_right)
        words = tuple(words[number] for number in np.argsort(places, kind="stable"))
        text = direction.logical_order(text, from_the_right)
        text = direction.with_brackets_facing(text) if mends_brackets else text
    text = unicodedata.normalize("NFC", text)
    pairs = zip(words, text.split(" "), strict=True)
    return replace(line, text=text, words=tuple(replace(word, text=own) for word, own in pairs))


def _respelt(line: ReadLine, alphabet: str | None) -> ReadLine:
    text = in_one_alphabet(line.alignment.text, alphabet)
    return line._replace(alignment=line.alignment._replace(text=text))


def _read_line(line: ReadLine, size: tuple[int, int]) -> Line:
    whole = _line(place_words(line, size), boldness=_stroke_width(line))
    confidence = line.reader.calibration(math.exp(sum(line.alignment.log_probs)))
    confidence = min(confidence, *(word.confidence for word in whole.words))
    return replace(whole, confidence=confidence, parts=(line.shape,), model=line.reader.name)


def _stroke_width(line: ReadLine) -> float:
    """In the page's pixels, from the rows through the middle of the small letters."""
    _, height, width = line.pixels.shape
    ink = 255 - line.pixels[0, height * 7 // 16 : height * 10 // 16].astype(np.float32)
    strokes = np.abs(np.diff(ink)).sum() / 2
    return float(ink.sum() / max(strokes, 1) * line.shape.length / width)
