"""Giving the lines that the reader of print cannot read to the other pretrained readers."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ocrzoo.pages.recognition.filtering import CLEAR_BAND, is_text
from ocrzoo.pages.recognition.lines import ReadLine, read_lines
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.recognizer import Recognizer


class OtherReader(NamedTuple):
    """The NLLs are means over a line's characters, as in `CtcAlignment`.

    Attributes:
        name: That of a pretrained model.
        longest: The length of the longest line that it is given, in line heights.
        doubtful: The NLL of the first reading from which it is asked.
        readable: The NLL below which its own reading is kept. If it reads only a small share of
            the text, such as a signature, it must be sure or replace a worse guess.
    """

    name: str
    longest: float
    doubtful: float
    readable: float


_SURE_NLL = 0.15  # a reading below it is kept wherever it stands
OTHER_READERS = (
    OtherReader("lstm_ctc_photo", 14, 0.05, _SURE_NLL),
    OtherReader("lstm_ctc_handwriting", math.inf, 0.2, 0.5),
)
_COMMON_SHARE = 0.3  # of the length of all lines, from which a kind of text is expected on the page
_LEAST_LETTERS = 3  # different ones: a speck, a fence or the ticks of an axis can be read as fewer
_BETTER = 0.5  # of the first reading's NLL


@functools.cache
def _load(name: str) -> Recognizer:
    return replace(Recognizer.load(ModelFolder.open_to_run(name, on_cpu=True)), threads=1)


def with_other_readings(lines: Sequence[ReadLine]) -> list[ReadLine]:
    best = list(lines)
    for other in OTHER_READERS:
        asked = [
            number
            for number, line in enumerate(best)
            if _doubt(line) > other.doubtful
            and line.shape.score > CLEAR_BAND
            and 1 < line.shape.length / line.shape.height < other.longest
        ]
        strips, shapes = [lines[n].strip for n in asked], [lines[n].shape for n in asked]
        readings = read_lines(_load(other.name), strips, shapes) if asked else []
        better = {
            number: line
            for number, line in zip(asked, readings, strict=True)
            if _doubt(line) < min(other.readable, _BETTER * _doubt(best[number]))
            and len({*filter(str.isalnum, line.alignment.text)}) >= _LEAST_LETTERS
        }
        is_common = _length(better.values()) > _COMMON_SHARE * _length(lines)
        for number, line in better.items():
            # A line with an unknown sign is kept or reported as it is, and is no mere guess.
            is_guessed = is_text(best[number]) and UNKNOWN not in best[number].alignment.text
            if is_common or is_guessed or _doubt(line) < _SURE_NLL:
                best[number] = line._replace(is_second_reading=True)
    return best


def _length(lines: Iterable[ReadLine]) -> float:
    return sum(line.shape.length for line in lines)


def _doubt(line: ReadLine) -> float:
    text = line.alignment.text
    return line.alignment.mean_nll if text.strip() and UNKNOWN not in text else 1.0
