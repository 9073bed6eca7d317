"""Which texts a reading may be: a length, a set of characters, a list of words or a pattern."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset, normalise, parse_length
from ocrzoo.text.decoding.direction import has_right_to_left
from ocrzoo.text.decoding.pattern import START, Pattern
from ocrzoo.text.decoding.words import WordList

_CACHED_STATES = 1 << 16

Tails = tuple[str, ...]  # the unfinished word that a text ends in; several if entries hold spaces
Position = tuple[Tails, int]  # where a text stands in the list of words, and in the pattern


class State(NamedTuple):
    """How a text can go on."""

    followers: np.ndarray  # the classes that may come next
    missing: int  # characters to the nearest end of a word, and of the pattern
    shortest_way: int | None  # the class that leads there


class Constraint:
    """The labels that a reading may have.

    With `words`, a reading is one of them or, if the model reads spaces, several with a space
    between. Words that the model cannot spell are left out, with a warning.
    """

    def __init__(
        self,
        charset: Charset,
        length: int | str | None = None,
        allow: str | None = None,
        words: Iterable[str] | None = None,
        right_to_left: bool = False,
        pattern: str | None = None,
    ) -> None:
        self.charset, self.lengths = charset, None if length is None else parse_length(length)
        self._chars = chars = charset.chars if allow is None else normalise(allow)
        if unknown := charset.lacks(chars):
            raise SettingsError(f"--allow has {unknown!r}, which the model cannot read")
        if not chars:
            raise SettingsError("--allow is empty")
        if isinstance(words, str):
            raise SettingsError("words takes a list of words, not one string")
        self.word_list = None if words is None else WordList(words, chars, right_to_left)
        self._pattern = None if pattern is None else Pattern(pattern, chars)
        if self._pattern and right_to_left and has_right_to_left(self._pattern.chars):
            raise SettingsError("--pattern cannot match letters that run from right to left")
        if self._pattern and self.lengths and self._pattern.missing(START) > self.lengths[1]:
            raise SettingsError("--pattern matches no text that is as short as --length")
        self.start: Position = ("",) if self.word_list else (), START
        self.state = functools.lru_cache(_CACHED_STATES)(self._state)

    def accepts(self, text: str) -> bool:
        if self.lengths and not self.lengths[0] <= len(text) <= self.lengths[1]:
            return False
        if not self.word_list and not self._pattern:
            return set(text) <= set(self._chars)
        tails, places = position = functools.reduce(self.after, text, self.start)
        return bool(places and (tails or not self.word_list)) and not self.state(position).missing

    def after(self, position: Position, char: str) -> Position:
        """Where a text stands once `char` is added to it."""
        tails, places = position
        if self.word_list:
            prefixes = {tail: self.word_list.prefix(tail) for tail in tails}
            tails = tuple(tail + char for tail, one in prefixes.items() if char in one.followers)
            if char == " " and " " in self._chars and not all(p.missing for p in prefixes.values()):
                tails = ("", *tails)
        return tails, self._pattern.after(places, char) if self._pattern else places

    def _state(self, position: Position) -> State:
        (tails, places), chars, missing, way = position, set(self._chars), 0, ""
        if self.word_list:
            prefixes = [self.word_list.prefix(tail) for tail in tails]
            _, missing, way = min(prefixes, key=lambda prefix: prefix.missing)
            chars &= set("".join(prefix.followers for prefix in prefixes) + " " * (not missing))
        if self._pattern:
            chars &= self._pattern.followers(places)
            own = self._pattern.missing(places), self._pattern.shortest_way(places)
            missing, way = max((missing, way), own)
        classes = self.charset.classes
        followers = np.array(sorted(classes[char] for char in chars), int)
        return State(followers, missing, classes[way] if way in chars else None)
