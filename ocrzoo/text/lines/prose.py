"""What a generated line says: a stretch of a user's text, or dressed-up words from a list."""

from __future__ import annotations

import string
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random

from ocrzoo.errors import DataError
from ocrzoo.text.charset import Charset, normalise
from ocrzoo.textfile import read_text

SYSTEM_WORDS = "/usr/share/dict/words"
ASCII = "".join(map(chr, range(32, 127)))
_LONGEST_WORD = 40
# How often a word of each length, from 1, comes up in running text. A list has mostly long ones.
_LENGTH_WEIGHTS = (2, 8, 10, 11, 11, 11, 11, 10, 9, 7, 5, 3, 2, 1)
_COMMON = (
    "the the the the the of of of of and and and to to in in a a is is for that with as by be "
    "on are this it from at or an was which we can not have has were if all will I its than one"
)
# Shapes of numbers and references: 9 is any digit, 1 any but zero, A a capital, a a small letter.
_NUMBERS = (
    "1 1 19 19 199 1999 1999 2099 9.9 9.99 0.999 19.9 1,999 19,999 19% 9.9% $19 $1.99 £19 €199 "
    "19° ±9.9 §1 1×1 -9.9 +19 19-199 1999-1999 1/1 9:99 99/99/99 1.1.1 [1] [19] [1,19] (1) (19) "
    "(a) (1999) 1a A1 A-19 AA999 a=1 a<1 a>9 A(a) a(a) A. A.A. a.a., #19 1st 19th aa@aaa.aa a_a"
)
_AFTER = {",": 60, ".": 55, ";": 7, ":": 9, "?": 3, "!": 3, "'s": 5, "...": 1, "*": 1}
_AROUND = {"()": 10, '""': 6, "''": 3, "[]": 2, "{}": 1, "<>": 1, "«»": 1}
_JOINTS = {"-": 12, "/": 2, " - ": 2, " & ": 1, " = ": 1, " + ": 1}


class Prose:
    """Each line comes from one of the files. A file of one word a line is a word list."""

    def __init__(self, files: Sequence[str], charset: Charset | None) -> None:
        if not files and not Path(SYSTEM_WORDS).exists():
            raise DataError("there is no word list: give --text FILE, or apt install wamerican")
        self.files = list(files or [SYSTEM_WORDS])
        read = {name: _read(Path(name)) for name in set(self.files)}
        self.charset = charset or Charset.of(_chars(*entry) for entry in read.values())
        sources = {name: self._source(name, *entry) for name, entry in read.items()}
        self._sources = [sources[name] for name in self.files]

    def line(self, source: Random, length: int) -> str:
        """At least `length` characters, all of them in the charset."""
        return source.choice(self._sources).line(source, length)

    def _source(self, name: str, words: list[str], listed: bool) -> _Running | _WordList:
        allowed = set(self.charset.chars)
        if not (words := [word for word in words if allowed.issuperset(word)]):
            raise DataError(f"no word of {name} can be written with --charset")
        return (_WordList if listed else _Running)(words, self.charset)


def _read(path: Path) -> tuple[list[str], bool]:
    """The words of a file, and whether it is a list of words rather than running text."""
    text = normalise(read_text(path))
    words = [word for word in text.split() if len(word) <= _LONGEST_WORD and word.isprintable()]
    if not words:
        raise DataError(f"{path} holds no words")
    lines = sum(bool(line.strip()) for line in text.splitlines())
    # Part numbers, one to a line, are to be drawn as they are; a dictionary is to be dressed up.
    lettered = sum(word.replace("'", "").isalpha() for word in words)
    return words, lines >= 0.9 * len(words) and lettered >= 0.9 * len(words)


def _chars(words: list[str], listed: bool) -> str:
    chars = "".join(set("".join(words)))
    return chars + (ASCII + chars.upper() if listed else " ")


class _Running:
    def __init__(self, words: list[str], charset: Charset) -> None:
        self._words, self._space = words, " " if " " in charset.classes else ""

    def line(self, source: Random, length: int) -> str:
        at, text = source.randrange(len(self._words)), ""
        while len(text) <= length:
            text += self._words[at % len(self._words)] + self._space
            at += 1
        return text


class _WordList:
    def __init__(self, words: list[str], charset: Charset) -> None:
        by_length = defaultdict(list)
        for word in [word for word in words if not word.endswith("'s")] or words:
            by_length[min(len(word), len(_LENGTH_WEIGHTS))].append(word)
        self._groups = [
            group for size, group in by_length.items() for _ in range(_LENGTH_WEIGHTS[size - 1])
        ]
        short = {word for size in range(1, 6) for word in by_length.get(size, ())}
        self._common = [word for word in _COMMON.split() if word in short]
        self._numbers = _NUMBERS.split()
        self._allowed, self._marks = set(charset.chars), charset.chars.replace(" ", "")
        self._space = " " if " " in self._allowed else ""

    def line(self, source: Random, length: int) -> str:
        case = source.choices([str, str.upper, _capital], [86, 7, 7])[0]
        numbers = source.choices([0.06, 0.6], [92, 8])[0]  # prose, or a table or reference
        text = ""
        while len(text) <= length:
            word = self._word(source)
            token = self._number(source) if source.random() < numbers else case(word)
            if text.endswith((". ", "? ", "! ")) or source.random() < 0.06:
                token = _capital(token)
            token = self._punctuated(source, token)
            text += (token if self._allowed.issuperset(token) else word) + self._space
        return text

    def _word(self, source: Random) -> str:
        chance = source.random()
        if chance < 0.04:  # so that the rarest characters are seen too
            return "".join(source.choices(self._marks, k=source.randint(1, 4)))
        if source.random() < len(self._common) / 200:
            return source.choice(self._common)
        word = source.choice(source.choice(self._groups))
        short = word[:4].upper()
        return short if chance < 0.06 and self._allowed.issuperset(short) else word

    def _number(self, source: Random) -> str:
        fillers = {
            "9": string.digits,
            "1": string.digits[1:],
            "A": string.ascii_uppercase,
            "a": string.ascii_lowercase,
        }
        shape = source.choice(self._numbers)
        return "".join(source.choice(fillers.get(char, char)) for char in shape)

    def _punctuated(self, source: Random, token: str) -> str:
        if source.random() < 0.04:
            token += _weighted(source, _JOINTS) + self._word(source)
        if source.random() < 0.04:  # a bracket often opens and closes on different words
            left, right = list(_weighted(source, _AROUND))
            token = source.choice([left + token + right, left + token, token + right])
        return token + _weighted(source, _AFTER) if source.random() < 0.16 else token


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def _weighted(source: Random, weights: dict[str, int]) -> str:
    return source.choices(list(weights), list(weights.values()))[0]
