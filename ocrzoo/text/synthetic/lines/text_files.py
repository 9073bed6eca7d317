"""Reading the files that generated lines take their words from."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import DataError
from ocrzoo.io.text_files import read_text
from ocrzoo.text.charset import normalise

_LONGEST_WORD = 40
# How often a word of each length, from 1, comes up in running text. A list has mostly long ones.
_LENGTH_WEIGHTS = (6, 14, 14, 13, 11, 11, 11, 10, 9, 7, 5, 3, 2, 1)
_WORD_AND_COUNT = re.compile(r"^(\S+)[ \t,;]+(\d+)\s*$", re.MULTILINE)


class Words(NamedTuple):
    """The words of a file. Those of a list have `weights`; running text has none."""

    words: list[str]
    weights: list[float] | None = None

    def only(self, wanted: list[bool]) -> "Words":
        kept = [number for number, keep in enumerate(wanted) if keep]
        weights = None if self.weights is None else [self.weights[number] for number in kept]
        return Words([self.words[number] for number in kept], weights)


def read_words(path: Path) -> Words:
    """Running text, a dictionary, or a list that has a word and its count on each line."""
    text = normalise(read_text(path))
    lines = sum(bool(line.strip()) for line in text.splitlines())
    counted = _WORD_AND_COUNT.findall(text)
    if len(counted) >= 0.9 * lines and _are_lettered([word for word, _ in counted]):
        found = Words([word for word, _ in counted], [float(count) + 1 for _, count in counted])
    else:
        words = text.split()
        # A list of part numbers is drawn as it is. Only a dictionary gets capitals and punctuation.
        is_dictionary = lines >= 0.9 * len(words) and _are_lettered(words)
        found = Words(words, _by_length(words) if is_dictionary else None)
    found = found.only([len(word) <= _LONGEST_WORD and word.isprintable() for word in found.words])
    if not found.words:
        raise DataError(f"{path} holds no words")
    return found


def _are_lettered(words: list[str]) -> bool:
    return sum(not any(map(str.isdigit, word)) for word in words) >= 0.9 * len(words)


def _by_length(words: list[str]) -> list[float]:
    sizes = [min(len(word), len(_LENGTH_WEIGHTS)) for word in words]
    counts = Counter(sizes)
    # English dictionaries list the possessive of every noun.
    return [
        _LENGTH_WEIGHTS[size - 1] / counts[size] / (100 if word.endswith("'s") else 1)
        for word, size in zip(words, sizes, strict=True)
    ]
