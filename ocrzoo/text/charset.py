"""The characters that a model reads, and their class numbers."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ocrzoo.errors import DataError, SettingsError

PADDING = -1  # fills a label on the right, as Gluon's CTCLoss expects


def normalise(text: str) -> str:
    """One spelling for each character: an accent typed apart joins its letter."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class Charset:
    """Class i is `chars[i]`. The class after the last is the blank, or "no character"."""

    chars: str

    @classmethod
    def parse(cls, chars: str) -> Charset:
        """The charset as a user typed it, in that order and without repeats."""
        if not chars:
            raise SettingsError("--charset is empty")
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
