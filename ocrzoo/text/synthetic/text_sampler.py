"""The text of generated lines: a passage of running text, or random words with punctuation."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

from ocrzoo.errors import DataError
from ocrzoo.io.text_files import read_text
from ocrzoo.text.charset import UNKNOWN, Charset, normalise
from ocrzoo.text.decoding.direction import has_right_to_left
from ocrzoo.text.synthetic.fields import draw_field

log = logging.getLogger(__name__)

SYSTEM_WORDS = "/usr/share/dict/words"
ASCII = "".join(map(chr, range(32, 127)))
_FROM_LABELS = 0.08  # the share of lines that repeat the text of real ones
_RARE_CAPITAL = 0.04  # the share of words whose capital is chosen evenly among the letters
_RARE_LETTER = 0.2  # the share of words that are chosen for a letter, and not by their frequency
_AFTER = {",": 120, ".": 110, ";": 12, ":": 18, "?": 6, "!": 6, "...": 2, "*": 2}
_AFTER |= {" :": 2, " ;": 2, " ?": 1, " !": 1, "¹": 1, "²": 1, "³": 1, "®": 1, "™": 1, "†": 1}
_AROUND = {"(|)": 30, '"|"': 10, "“|”": 10, "„|“": 5, "„|”": 2, "«|»": 7, "« | »": 3, "»|«": 2}
_AROUND |= {"'|'": 3, "‘|’": 5, "‚|‘": 1, "‹|›": 1, "[|]": 5, "{|}": 1, "<|>": 1, "/|/": 1}
_AROUND |= {"¿|?": 1, "¡|!": 1}
_JOINTS = {"-": 24, "/": 4, " - ": 4, " – ": 6, " — ": 4, "—": 2, " & ": 2, " · ": 1, " | ": 1}
_JOINTS |= {"'": 3, ",": 1, ".": 1}  # typists often leave out the space
_UNSTRESSED = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ")
# The scripts of India and Sri Lanka, Tibetan, Burmese, Khmer and Mongolian.
_SHAPED = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u18af]")
# All letters but the Latin, the Greek and the Cyrillic.
_OTHER_SCRIPT = re.compile("[\u0530-\u1cff\u2d00-\ud7ff]")

_LONGEST_WORD = 40
# How often a word of each length, from 1, comes up in running text. A list has mostly long ones.
_LENGTH_WEIGHTS = (6, 14, 14, 13, 11, 11, 11, 10, 9, 7, 5, 3, 2, 1)
_WORD_AND_COUNT = re.compile(r"^(\S+)[ \t,;]+(\d+)\s*$", re.MULTILINE)


class Words(NamedTuple):
    """The words of a file. Those of a list have `weights`; running text has none."""

    words: list[str]
    weights: list[float] | None = None

    def only(self, wanted: list[bool]) -> Words:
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


class TextSampler:
    """Each line comes from one of the files, or now and then from the `labels` of real lines.

    Attributes:
        other_scripts: If the charset has the character for unknown text, or `learns_unknown` is
            set: some words of each file in a script that the charset lacks.
    """

    def __init__(
        self,
        files: Sequence[str],
        charset: Charset | None,
        labels: Sequence[str] = (),
        learns_unknown: bool = False,
    ) -> None:
        if not files and not Path(SYSTEM_WORDS).exists():
            raise DataError("there is no word list: give `text`, or apt install wamerican")
        self.files = list(files or [SYSTEM_WORDS])
        read = {name: read_words(Path(name)) for name in dict.fromkeys(self.files)}
        others = {}
        if learns_unknown or (charset and UNKNOWN in charset.classes):
            others = {name: _in_another_script(text, charset) for name, text in read.items()}
        own = {name: text for name, text in read.items() if not others.get(name)}
        if not own:
            own, others = read, {}
        self.other_scripts = [others[name] for name in self.files if name not in own]
        unknown = UNKNOWN * bool(self.other_scripts)
        self.charset = charset or Charset.of([*map(_chars, own.values()), *labels, unknown])
        samplers = {name: self._sampler(name, text) for name, text in own.items()}
        self._samplers = [samplers[name] for name in self.files if name in own]
        words = " ".join(labels).split()
        self._labels = _RunningText(words, self.charset) if words else None

    def line(self, rng: Random, length: int, shape: str = "") -> str:
        """At least `length` characters, all of them in the charset.

        With a `shape` of `fields.draw_field`, a word list gives such fields instead of prose.
        """
        if self._labels and not shape and rng.random() < _FROM_LABELS:
            return self._labels.line(rng, length)
        sampler = rng.choice(self._samplers)
        if shape and isinstance(sampler, _WordList):
            return sampler.fields(rng, length, shape)
        return sampler.line(rng, length)

    def _sampler(self, name: str, text: Words) -> _RunningText | _WordList:
        text = text.only(list(map(set(self.charset.chars).issuperset, text.words)))
        if not text.words:
            raise DataError(f"no word of {name} can be written with `charset`")
        words, weights = _drawable(name, text)
        if weights is None:
            return _RunningText(words, self.charset)
        return _WordList(words, weights, self.charset)


def _in_another_script(text: Words, charset: Charset | None) -> list[str]:
    """The first words of a file that is mostly in a script which the charset lacks; else none."""
    first = text.words[:3000]
    words = [word for word in first if _OTHER_SCRIPT.match(word)]
    words = [word for word in words if not charset or charset.lacks(word[0])]
    return words if 2 * len(words) > len(first) else []


def _drawable(name: str, text: Words) -> Words:
    """Glyphs are set one by one from left to right, which would draw some scripts wrongly."""
    chars = set("".join(text.words))
    joining = {char for char in chars if has_right_to_left(char) or _SHAPED.match(char)}
    if not joining:
        return text
    kept = text.only(list(map(joining.isdisjoint, text.words)))
    example = min(set(text.words) - set(kept.words))
    cause = f"of a script that joins or reorders its letters, such as {example}"
    if 2 * len(kept.words) <= len(text.words):
        raise DataError(f"{name} has words {cause}: train on real lines, with `data`")
    log.warning(f"Skipping the words of {name} that are {cause}")
    return kept


def _chars(text: Words) -> str:
    chars = "".join(set("".join(text.words)))
    return chars + (" " if text.weights is None else ASCII + chars.upper())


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
    def __init__(self, words: list[str], weights: list[float], charset: Charset) -> None:
        self._words, self._sums = words, list(accumulate(weights))
        by_letter: dict[str, list[str]] = {}
        for word in words:
            for letter in dict.fromkeys(word.lower()):
                by_letter.setdefault(letter, []).append(word)
        # A letter that hardly any word has is a fault of the list.
        self._by_letter = [some for some in by_letter.values() if len(some) > len(words) / 3000]
        self._letter_sums = list(accumulate(len(some) ** -0.5 for some in self._by_letter))
        by_initial: dict[str, list[str]] = {}
        for word in words:
            by_initial.setdefault(word[0].lower(), []).append(word)
        self._by_initial = [some for some in by_initial.values() if len(some) > len(words) / 3000]
        self._allowed = set(charset.chars)
        self._signs = [char for char in charset.chars if not char.isalpha() and char not in UNKNOWN]
        self._space = " " if " " in self._allowed else ""

    def line(self, rng: Random, length: int) -> str:
        cases: list[Callable[[str], str]] = [str, _capitals, _capital]
        case = rng.choices(cases, [83, 10, 7])[0]
        numbers = rng.choices([0.05, 0.5], [93, 7])[0]  # prose, or a reference
        text = self._allowed_field(rng, "item") if rng.random() < 0.05 else ""
        apostrophe = "’" if "’" in self._allowed and rng.random() < 0.6 else "'"
        while len(text) <= length:
            word = self._word(rng)
            token = self._field(rng, "inline") if rng.random() < numbers else case(word)
            if text.endswith((". ", "? ", "! ")) or rng.random() < (0.08 if text else 0.3):
                token = _capital(token)
            token = self._punctuated(rng, token, case(self._word(rng)), apostrophe)
            text += (token if self._allowed.issuperset(token) else word) + self._space
        return text

    def fields(self, rng: Random, length: int, shape: str) -> str:
        text = ""
        while len(text) <= length:
            field = self._allowed_field(rng, shape)
            if not text and len(field) > 0.6 * length > 5 and rng.random() < 0.4:
                field = field[rng.randrange(len(field) // 2) :].lstrip()  # or its end is never seen
            text += field or self.line(rng, 0)
        return text

    def _allowed_field(self, rng: Random, shape: str) -> str:
        field = self._field(rng, shape)
        return field + self._space if self._allowed.issuperset(field) else ""

    def _field(self, rng: Random, shape: str) -> str:
        def in_ascii() -> str:
            plain = unicodedata.normalize("NFD", self._word(rng).lower())
            letters = "".join(filter(ascii_lowercase.__contains__, plain))[:10]
            return letters or "".join(rng.choices(ascii_lowercase, k=rng.randint(2, 7)))

        return draw_field(rng, shape, in_ascii if shape == "field" else lambda: self._word(rng))

    def _word(self, rng: Random) -> str:
        chance = rng.random()
        if chance < 0.012 and self._signs:  # so that the rarest signs are seen too
            return rng.choice(self._signs).strip() or self._words[0]
        if chance > 1 - _RARE_CAPITAL:
            word = rng.choice(rng.choice(self._by_initial))
            return _capital(word) if self._allowed.issuperset(_capital(word)) else word
        if chance < _RARE_LETTER:
            word = rng.choice(rng.choices(self._by_letter, cum_weights=self._letter_sums)[0])
            capitals = _capitals(word)
            return capitals if rng.random() < 0.2 and self._allowed.issuperset(capitals) else word
        return rng.choices(self._words, cum_weights=self._sums)[0]

    def _punctuated(self, rng: Random, token: str, following: str, apostrophe: str) -> str:
        if rng.random() < 0.04:
            token += _weighted(rng, _JOINTS) + following
        token = token.replace("'", apostrophe)
        if rng.random() < 0.045:  # a bracket often opens and closes on different words
            left, right = _weighted(rng, _AROUND).split("|")
            token = rng.choice([left + token + right, left + token, token + right])
        return token + _weighted(rng, _AFTER) if rng.random() < 0.15 else token


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def _capitals(word: str) -> str:
    """Greek in capitals has no stress marks."""
    return word.upper().translate(_UNSTRESSED)


def _weighted(rng: Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]
