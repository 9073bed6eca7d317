"""Finding the lines that are upside down, which a detector cannot tell."""

from collections.abc import Callable, Sequence

import numpy as np

from ocrzoo.imaging.geometry import LineShape
from ocrzoo.pages.recognition.filtering import CLEAR_BAND
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding.alignment import CtcAlignment

Read = Callable[[Sequence[LineShape]], list[ReadLine]]
Improve = Callable[[Sequence[ReadLine]], list[ReadLine]]

_GOOD_NLL = 0.12  # a line whose letters have a higher mean NLL may be upside down
_TELLING_CHARACTERS = 4  # fewer may read as well both ways
_DIGITS_BOTH_WAYS = "01689"
_MOST_TRIED = 12  # of the lines that read badly, if the page has others that read well
_LETTER_BONUS = 0.25  # turned text is mostly read as a few stray marks, which are likely enough
_UPRIGHT_LOG_ODDS = 3.0  # the prior that a line is upright, if it reads as well both ways
_PAGE_LOG_ODDS = 12.0  # and a page, on which no line reads well either way


def read_right_side_up(shapes: Sequence[LineShape], read: Read, improve: Improve) -> list[ReadLine]:
    """Read lines that all run in one direction, and turn those over that need it.

    Args:
        shapes: The lines.
        read: Gives the first readings.
        improve: Asks other readers, which takes time. They have a say in which side is up only
            where the first readings are mostly bad both ways.
    """
    first = read(shapes)
    turned: dict[int, ReadLine] = {}

    def read_turned(numbers: list[int]) -> list[ReadLine]:
        new = [n for n in numbers if n not in turned]
        turned.update(zip(new, read([first[n].shape.reversed() for n in new]), strict=True))
        return [turned[n] for n in numbers]

    lines = _turned_as_needed(first, read_turned)
    unread = sum(_is_doubtful(line) for line in lines if line.shape.score > CLEAR_BAND)
    if sum(map(_reads_well, lines)) >= unread:
        return improve(lines)
    return _turned_as_needed(improve(first), lambda numbers: improve(read_turned(numbers)))


def _turned_as_needed(
    lines: Sequence[ReadLine], read_turned: Callable[[list[int]], list[ReadLine]]
) -> list[ReadLine]:
    """A line that reads well only one way decides for itself.

    Any other follows the nearest such line or, if there is none, the sum of the evidence.
    """
    verdicts = {n: False for n, line in enumerate(lines) if _reads_well(line)}
    doubtful = [n for n, line in enumerate(lines) if _is_doubtful(line)]
    doubtful.sort(key=lambda n: (UNKNOWN not in lines[n].alignment.text, -lines[n].shape.length))
    turned: dict[int, ReadLine] = {}

    def try_turned(numbers: list[int]) -> None:
        new = [n for n in numbers if n not in turned]
        turned.update(zip(new, read_turned(new), strict=True))

    def gain(number: int) -> float:
        return _evidence(turned[number].alignment) - _evidence(lines[number].alignment)

    for numbers in doubtful[:_MOST_TRIED], doubtful:
        try_turned(numbers)
        better = [n for n in turned if _reads_well(turned[n])]
        verdicts |= {n: True for n in better if gain(n) > _UPRIGHT_LOG_ODDS}
        if not any(verdicts.values()):
            break
    if verdicts:
        over = [n for n in range(len(lines)) if any(verdicts.values())]
        telling = np.array([lines[n].shape.points.mean(axis=0) for n in verdicts])
        choices = list(verdicts.values())
        over = [n for n in over if choices[_nearest(telling, lines[n].shape)]]
    else:
        over = list(range(len(lines))) if sum(map(gain, turned)) > _PAGE_LOG_ODDS else []
    try_turned(over)
    chosen = set(over)
    return [turned[n] if n in chosen else line for n, line in enumerate(lines)]


def _is_good(line: ReadLine) -> bool:
    text, is_sure = line.alignment.text, line.alignment.mean_nll < _GOOD_NLL
    return bool(text) and UNKNOWN not in text and (is_sure or line.is_second_reading)


def _reads_well(line: ReadLine) -> bool:
    telling = (char.isalnum() and char not in _DIGITS_BOTH_WAYS for char in line.alignment.text)
    return _is_good(line) and sum(telling) >= _TELLING_CHARACTERS


def _is_doubtful(line: ReadLine) -> bool:
    return not _is_good(line) and line.shape.length > 1.5 * line.shape.height


def _evidence(line: CtcAlignment) -> float:
    if UNKNOWN in line.text or not line.text:
        return -_UPRIGHT_LOG_ODDS
    return sum(line.log_probs) + _LETTER_BONUS * line.letters


def _nearest(places: np.ndarray, line: LineShape) -> int:
    return int(np.abs(places - line.points.mean(axis=0)).sum(axis=1).argmin())
