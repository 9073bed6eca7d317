"""The characters that a model reads, and their class numbers."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ocrzoo.errors import DataError, SettingsError

DIGITS = "0123456789"
UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # stands for text that a model sees and cannot read
PADDING = -1  # fills a label on the right, as Gluon's CTCLoss expects


def normalise(text: str) -> str:
    """Unicode's NFC form: an accent that was typed as a character of its own joins its letter."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class Charset:
    """Class i is `chars[i]`. The class after the last is the blank, or "no character"."""

    chars: str

    @classmethod
    def parse(cls, chars: Iterable[str]) -> Charset:
        """The charset as a user typed it, in that order and without repeats."""
        chars = "".join(chars)
        if not chars:
            raise SettingsError("`charset` is empty")
        return cls("".join(dict.fromkeys(normalise(chars))))

    @classmethod
    def of(cls, labels: Iterable[str]) -> Charset:
        """The characters of these labels, in code point order."""
        return cls("".join(sorted(set().union(*labels))))

    def __len__(self) -> int:
        return len(self.chars)

    @cached_property
    def classes(self) -> dict[str, int]:
        return {char: number for number, char in enumerate(self.chars)}

    def lacks(self, text: str) -> str:
        """The characters of `text` that have no class."""
        return "".join(char for char in dict.fromkeys(text) if char not in self.classes)

    def encode(self, labels: Sequence[str], columns: int = 1) -> np.ndarray:
        """Class numbers, (N, at least `columns`), padded on the right."""
        rows = np.full((len(labels), max([columns, *map(len, labels)])), PADDING, np.int32)
        for row, label in zip(rows, labels, strict=True):
            if unknown := self.lacks(label):
                raise DataError(f"the label {label!r} has {unknown!r}, which the charset lacks")
            row[: len(label)] = [self.classes[char] for char in label]
        return rows

    def decode(self, classes: Iterable[int]) -> str:
        """The text of these classes; padding and blanks leave nothing."""
        return "".join(self.chars[number] for number in classes if 0 <= number < len(self.chars))


def parse_length(text: str | int) -> tuple[int, int]:
    """The shortest and the longest length of a label, from `4-10` or `4`."""
    match = re.fullmatch(r"\s*(\d{1,4})\s*(?:[-\N{EN DASH}]\s*(\d{1,4})\s*)?", str(text))
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise SettingsError(f"`length` takes a number or a range like 4-10, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
