"""The text of generated lines: a passage of running text, or random words with punctuation."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

from ocrzoo.errors import DataError
from ocrzoo.io.text_files import read_text
from ocrzoo.text.charset import Charset, normalise
from ocrzoo.text.decoding.direction import has_right_to_left
from ocrzoo.text.synthetic.lines.fields import draw_field

log = logging.getLogger(__name__)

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
_FILLERS = {"9": digits, "1": digits[1:], "A": ascii_uppercase, "a": ascii_lowercase}
_AFTER = {",": 60, ".": 55, ";": 7, ":": 9, "?": 3, "!": 3, "'s": 5, "...": 1, "*": 1}
_AROUND = {"()": 10, '""': 6, "''": 3, "[]": 2, "{}": 1, "<>": 1, "«»": 1}
# The scripts of India and Sri Lanka, Tibetan, Burmese, Khmer and Mongolian.
_SHAPED = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u18af]")
_JOINTS = {"-": 12, "/": 2, " - ": 2, " & ": 1, " = ": 1, " + ": 1}


class TextSampler:
    """Each line comes from one of the files. A file of one word a line is a word list.

    The `labels` of real lines are one more running text, from which a fifth of the lines come.
    """

    def __init__(
        self, files: Sequence[str], charset: Charset | None, labels: Sequence[str] = ()
    ) -> None:
        if not files and not Path(SYSTEM_WORDS).exists():
            raise DataError("there is no word list: give --text FILE, or apt install wamerican")
        self.files = list(files or [SYSTEM_WORDS])
        read = {name: _read(Path(name)) for name in set(self.files)}
        self.charset = charset or Charset.of([*starmap(_chars, read.values()), *labels])
        samplers = {name: self._sampler(name, *entry) for name, entry in read.items()}
        self._samplers = [samplers[name] for name in self.files]
        words = " ".join(labels).split()
        self._labels = _RunningText(words, self.charset) if words else None

    def line(self, rng: Random, length: int, shape: str = "") -> str:
        """At least `length` characters, all of them in the charset.

        With a `shape` of `fields.draw_field`, a word list gives such fields instead of prose.
        """
        if self._labels and not shape and rng.random() < 0.2:
            return self._labels.line(rng, length)
        sampler = rng.choice(self._samplers)
        if shape and isinstance(sampler, _WordList):
            return sampler.fields(rng, length, shape)
        return sampler.line(rng, length)

    def _sampler(self, name: str, words: list[str], listed: bool) -> _RunningText | _WordList:
        allowed = set(self.charset.chars)
        words = list(filter(allowed.issuperset, words))
        if not words:
            raise DataError(f"no word of {name} can be written with --charset")
        return (_WordList if listed else _RunningText)(_drawable(name, words), self.charset)


def _drawable(name: str, words: list[str]) -> list[str]:
    """Glyphs are set one by one from left to right, which would draw some scripts wrongly."""
    wrong = {word for word in set(words) if has_right_to_left(word) or _SHAPED.search(word)}
    kept = [word for word in words if word not in wrong]
    if wrong:
        cause = f"of a script that joins or reorders its letters, such as {min(wrong)}"
        if 2 * len(kept) <= len(words):
            raise DataError(f"{name} has words {cause}: train on real lines, with --data")
        log.warning(f"Skipping the words of {name} that are {cause}")
    return kept


def _read(path: Path) -> tuple[list[str], bool]:
    """The words of a file, and whether it is a list of words rather than running text."""
    text = normalise(read_text(path))
    words = [word for word in text.split() if len(word) <= _LONGEST_WORD and word.isprintable()]
    if not words:
        raise DataError(f"{path} holds no words")
    lines = sum(bool(line.strip()) for line in text.splitlines())
    # A list of part numbers is drawn as it is. Only a dictionary gets capitals and punctuation.
    lettered = sum(word.replace("'", "").isalpha() for word in words)
    return words, lines >= 0.9 * len(words) and lettered >= 0.9 * len(words)


def _chars(words: list[str], listed: bool) -> str:
    chars = "".join(set("".join(words)))
    return chars + (ASCII + chars.upper() if listed else " ")


class _RunningText:
    def __init__(self, words: list[str], charset: Charset) -> None:
        self._words, self._space = words, " " if " " in charset.classes else ""

    def line(self, rng: Random, length: int) -> str:
        at, text = rng.randrange(len(self._words)), ""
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

    def line(self, rng: Random, length: int) -> str:
        case = rng.choices([str, str.upper, _capital], [86, 7, 7])[0]
        numbers = rng.choices([0.06, 0.6], [92, 8])[0]  # prose, or a table or reference
        text = ""
        while len(text) <= length:
            word = self._word(rng)
            token = self._number(rng) if rng.random() < numbers else case(word)
            if text.endswith((". ", "? ", "! ")) or rng.random() < 0.06:
                token = _capital(token)
            token = self._punctuated(rng, token)
            text += (token if self._allowed.issuperset(token) else word) + self._space
        return text

    def fields(self, rng: Random, length: int, shape: str) -> str:
        def word() -> str:
            plain = unicodedata.normalize("NFD", rng.choice(rng.choice(self._groups)).lower())
            return "".join(filter(ascii_lowercase.__contains__, plain))[:10] or "a"

        text = ""
        while len(text) <= length:
            field = draw_field(rng, shape, word)
            if not text and len(field) > 0.6 * length > 5 and rng.random() < 0.4:
                field = field[rng.randrange(len(field) // 2) :].strip()  # or its end is never seen
            text += field + self._space if self._allowed.issuperset(field) else self.line(rng, 0)
        return text

    def _word(self, rng: Random) -> str:
        chance = rng.random()
        if chance < 0.04:  # so that the rarest characters are seen too
            return "".join(rng.choices(self._marks, k=rng.randint(1, 4)))
        if rng.random() < len(self._common) / 200:
            return rng.choice(self._common)
        word = rng.choice(rng.choice(self._groups))
        short = word[:4].upper()
        return short if chance < 0.06 and self._allowed.issuperset(short) else word

    def _number(self, rng: Random) -> str:
        return "".join(rng.choice(_FILLERS.get(char, char)) for char in rng.choice(self._numbers))

    def _punctuated(self, rng: Random, token: str) -> str:
        if rng.random() < 0.04:
            token += _weighted(rng, _JOINTS) + self._word(rng)
        if rng.random() < 0.04:  # a bracket often opens and closes on different words
            left, right = list(_weighted(rng, _AROUND))
            token = rng.choice([left + token + right, left + token, token + right])
        return token + _weighted(rng, _AFTER) if rng.random() < 0.16 else token


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def _weighted(rng: Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]
