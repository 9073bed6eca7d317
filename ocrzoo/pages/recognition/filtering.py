"""Telling text from what is none, and reporting what looks like text and cannot be read."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ocrzoo.errors import counted
from ocrzoo.imaging.geometry import Box, LineShape, axes
from ocrzoo.imaging.tones import Tones
from ocrzoo.pages.layout.order import reading_order
from ocrzoo.pages.page import PageWarning, Word
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding.alignment import CtcAlignment

_MESSAGES = {
    "unknown_script": "text in a script that the model cannot read, in {}",
    "left_out": "what looks like text could not be read, in {}",
    "text_differs": "the PDF's own text may not say what the page shows, in {}",
}
_SURE_NLL, _GARBLED_NLL = 0.1, 1.2  # a line reads well below the first, and not at all above
READABLE_NLL = 0.4
_SIGN_ROOM = 2.0  # heights of its strip, between the characters on the two sides of one sign
_SURE_WORD = 0.9  # the likelihood of a word that is kept, beside text in an unknown script
# A line looks like text if the detector is this sure of it, and it is this long, in its heights.
_SURE_BAND, _WORD_LENGTH = 0.8, 2.5
_WEAK_BAND = 0.55
CLEAR_BAND = 0.7  # which a line needs if its reading does not vouch for it
_DASHES = "-", "\N{EN DASH}", "\N{EM DASH}"
_FAINT = 0.4  # of the contrast of the page's text: a line with less shows through the paper
_LEAST_CONTRAST = 40  # grey levels, on a page without any text


def filter_lines(
    lines: Sequence[ReadLine], size: tuple[int, int], others: Sequence[Word]
) -> tuple[list[ReadLine], list[PageWarning]]:
    """The lines that have text, and warnings for the rest, on a page of this width and height.

    `others` are words that the page is known to have besides.
    """
    kept, lost = [], []
    for line in lines:
        is_unknown = UNKNOWN in line.alignment.text and not _has_only_unknown_signs(line)
        if is_unknown:
            lost.append(line)
            line = line._replace(alignment=_sure_words(line.alignment))
        if is_text(line):
            kept.append(line)
        elif not is_unknown:
            lost.append(line)
    kept = _without_lone_weak_lines(kept, others)
    is_dark = _dark_enough([line for line in kept if line.alignment.mean_nll < _SURE_NLL])
    kept = [line for line in kept if line.alignment.mean_nll < _SURE_NLL or is_dark(line)]
    lost = [line for line in lost if _looks_like_text(line) and is_dark(line)]
    codes = ["unknown_script" if UNKNOWN in line.alignment.text else "left_out" for line in lost]
    return kept, list(warnings_about([line.shape for line in lost], codes, size))


def _without_lone_weak_lines(lines: list[ReadLine], others: Sequence[Word]) -> list[ReadLine]:
    """A weak band or a sign may be a cell or a bullet in a row of text, or else it is a speck."""

    def is_strong(line: ReadLine) -> bool:
        is_sign = not line.alignment.letters and len(line.alignment.text) < 3
        is_guess = len(line.alignment.text) == 1 and line.alignment.mean_nll > _SURE_NLL / 2
        is_word = line.alignment.letters > 1 and line.alignment.mean_nll < _SURE_NLL / 2
        is_clear = line.shape.score >= (CLEAR_BAND if is_guess else _WEAK_BAND)
        return is_word or (is_clear and not is_sign)

    strong = [line.shape for line in filter(is_strong, lines)] + [word.shape for word in others]
    middles = np.array([shape.points.mean(axis=0) for shape in strong]).reshape(-1, 2)

    def has_company(shape: LineShape) -> bool:
        offsets = (middles - shape.points.mean(axis=0)) @ axes(shape.angle)[1]
        return bool((np.abs(offsets) < shape.height / 2).any())

    return [line for line in lines if is_strong(line) or has_company(line.shape)]


def _dark_enough(sure: list[ReadLine]) -> Callable[[ReadLine], bool]:
    """Tells the page's own ink, which the `sure` lines have, from what shows through the paper."""

    @functools.cache
    def least() -> float:
        longest = sorted(sure, key=lambda line: -line.shape.length)[:9]
        return _FAINT * float(np.median(list(map(_contrast, longest)))) if sure else _LEAST_CONTRAST

    return lambda line: _contrast(line) >= least()


def is_text(line: ReadLine) -> bool:
    """Specks and parts of pictures give nothing, or unsure characters on a weak band."""
    nll = line.alignment.mean_nll
    is_likely = nll < _SURE_NLL or nll < _GARBLED_NLL * line.shape.score**2
    is_likely |= line.alignment.text in _DASHES and nll < _GARBLED_NLL  # which of them is a guess
    return bool(line.alignment.text.strip()) and is_likely


def _looks_like_text(line: ReadLine) -> bool:
    return line.shape.score > _SURE_BAND and line.shape.length > _WORD_LENGTH * line.shape.height


def _contrast(line: ReadLine) -> int:
    tones = Tones.of(line.strip.image.convert("L"))
    return tones.brightest - tones.ink


def _has_only_unknown_signs(line: ReadLine) -> bool:
    """A single sign that is not known, in a line that reads well, stays in the text as such."""
    text, (_, height, width) = line.alignment.text, line.pixels.shape
    inked = [at for at, char in enumerate(text) if char != " "]
    places = np.array([0, *(line.alignment.places[at] for at in inked), 1]) * width / height
    rooms = (places[2:] - places[:-2])[[text[at] == UNKNOWN for at in inked]]
    is_readable = line.alignment.mean_nll < READABLE_NLL and len(rooms) <= len(text.split()) / 3
    return is_readable and rooms.max() < _SIGN_ROOM


def _sure_words(line: CtcAlignment) -> CtcAlignment:
    """The words that stand among unknown text, such as numbers and names, if they are certain."""
    kept = [
        at
        for start, stop, likelihood in line.words()
        if likelihood > _SURE_WORD and UNKNOWN not in line.text[start:stop]
        for at in range(start, min(stop + 1, len(line.text)))
    ]
    return line.only(kept)


def warnings_about(
    shapes: Sequence[LineShape], codes: Sequence[str], size: tuple[int, int]
) -> Iterator[PageWarning]:
    """One for each paragraph of these lines, with the commonest of their codes."""
    for block in reading_order(shapes):
        numbers = [number for row in block for number in row]
        code = max(_MESSAGES, key=[codes[number] for number in numbers].count)
        box = Box.around(shapes[number].box(size) for number in numbers)
        words = (
            sum(shapes[number].length / shapes[number].height for number in numbers) / _WORD_LENGTH
        )
        message = _MESSAGES[code].format(counted(len(block), "line"))
        yield PageWarning(code, message, box, 0.0 if code == "text_differs" else words)
