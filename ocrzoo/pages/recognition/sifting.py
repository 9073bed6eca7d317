"""Telling text from what is none, and reporting what looks like text and cannot be read."""

from collections.abc import Iterator, Sequence

import numpy as np

from ocrzoo.errors import counted
from ocrzoo.pages.layout.order import reading_order
from ocrzoo.pages.page import PageWarning
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding.alignment import CtcAlignment
from ocrzoo.text.preprocess.geometry import Box
from ocrzoo.text.preprocess.tones import Tones

_MESSAGES = {
    "unknown_script": "text in a script that the model cannot read, in {}",
    "left_out": "what looks like text could not be read, in {}",
}
_SURE_NLL, _GARBLED_NLL = 0.1, 1.2  # a line reads well below the first, and not at all above
_READABLE_NLL = 0.4
_SURE_WORD = 0.9  # the likelihood of a word that is kept, beside text in an unknown script
# A line looks like text if the detector is this sure of it, and it is this long, in its heights.
_SURE_BAND, _WORD_LENGTH = 0.8, 2.5
_FAINT = 0.4  # of the contrast of the page's text: a line with less shows through the paper
_LEAST_CONTRAST = 40  # grey levels, on a page without any text


def sift(
    lines: Sequence[ReadLine], size: tuple[int, int]
) -> tuple[list[ReadLine], list[PageWarning]]:
    """The lines that have text, and warnings for the others, on a page of this width and height."""
    kept, lost = [], []
    for line in lines:
        line = line._replace(alignment=_without_stray_unknowns(line.alignment))
        is_unknown = UNKNOWN in line.alignment.text
        if is_unknown:
            lost.append(line)
            line = line._replace(alignment=_sure_words(line.alignment))
        if _is_text(line):
            kept.append(line)
        elif not is_unknown:
            lost.append(line)
    lost = [line for line in lost if _looks_like_text(line)]
    if lost:
        longest = sorted(kept, key=lambda line: -line.shape.length)[:9]
        least = _FAINT * np.median(list(map(_contrast, longest))) if kept else _LEAST_CONTRAST
        lost = [line for line in lost if _contrast(line) >= least]
    return kept, list(_warnings(lost, size))


def _is_text(line: ReadLine) -> bool:
    """Specks and parts of pictures give nothing, or unsure characters on a weak band."""
    nll = line.alignment.mean_nll
    is_likely = nll < _SURE_NLL or nll < _GARBLED_NLL * line.shape.score**2
    return bool(line.alignment.text.strip()) and is_likely


def _looks_like_text(line: ReadLine) -> bool:
    return line.shape.score > _SURE_BAND and line.shape.length > _WORD_LENGTH * line.shape.height


def _contrast(line: ReadLine) -> int:
    tones = Tones.of(line.strip.image.convert("L"))
    return tones.brightest - tones.ink


def _without_stray_unknowns(line: CtcAlignment) -> CtcAlignment:
    """Within a word of a line that reads well, a sign that is not known only makes that unsure."""
    words = line.text.split()
    strays = [word for word in words if UNKNOWN in word]
    is_in_words = all(sum(map(str.isalnum, word)) > word.count(UNKNOWN) for word in strays)
    if not (0 < len(strays) <= len(words) / 4 and is_in_words and line.mean_nll < _READABLE_NLL):
        return line
    log_probs = list(line.log_probs)
    for start, stop, _ in line.words():
        if UNKNOWN in line.text[start:stop]:
            log_probs[start:stop] = [min(value, -_READABLE_NLL) for value in log_probs[start:stop]]
    kept = [at for at, char in enumerate(line.text) if char != UNKNOWN]
    return line._replace(log_probs=log_probs).only(kept)


def _sure_words(line: CtcAlignment) -> CtcAlignment:
    """The words that stand among unknown text, such as numbers and names, if they are certain."""
    kept = [
        at
        for start, stop, likelihood in line.words()
        if likelihood > _SURE_WORD and UNKNOWN not in line.text[start:stop]
        for at in range(start, min(stop + 1, len(line.text)))
    ]
    return line.only(kept)


def _warnings(lost: list[ReadLine], size: tuple[int, int]) -> Iterator[PageWarning]:
    """One for each paragraph."""
    for block in reading_order([line.shape for line in lost]):
        lines = [lost[number] for row in block for number in row]
        unknown = sum(UNKNOWN in line.alignment.text for line in lines)
        code = "unknown_script" if 2 * unknown >= len(lines) else "left_out"
        points = np.concatenate([line.shape.outline() for line in lines])
        (box,) = Box.within(np.hstack([points.min(axis=0), points.max(axis=0)])[None], size)
        words = sum(line.shape.length / line.shape.height for line in lines) / _WORD_LENGTH
        yield PageWarning(code, _MESSAGES[code].format(counted(len(block), "line")), box, words)
