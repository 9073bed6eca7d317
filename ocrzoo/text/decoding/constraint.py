"""Which texts a reading may be: a length, a set of characters, a list of words or a pattern."""

import functools
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset, normalise, parse_length
from ocrzoo.text.decoding.direction import has_right_to_left
from ocrzoo.text.decoding.pattern import START, Pattern
from ocrzoo.text.decoding.words import WordList, Words

_CACHED_STATES = 1 << 16

Tails = tuple[str, ...]  # the unfinished word that a text ends in; several if entries hold spaces
Position = tuple[Tails, int]  # where a text stands in the list of words, and in the pattern


class State(NamedTuple):
    """How a text can go on."""

    followers: np.ndarray  # the classes that may come next
    chars_to_end: int  # the fewest characters that complete a word, and the pattern
    next_towards_end: int | None  # the class of the first of them


class Constraint:
    """The labels that a reading may have.

    With `words`, a reading is one of them or, if the model reads spaces, several with a space
    between. Words that the model cannot spell are left out, with a warning.
    """

    def __init__(
        self,
        charset: Charset,
        right_to_left: bool,
        length: int | str | None,
        allow: str | None,
        words: Words | None,
        pattern: str | None,
    ) -> None:
        self.charset, self.lengths = charset, None if length is None else parse_length(length)
        self._chars = chars = charset.chars if allow is None else normalise(allow)
        if unknown := charset.lacks(chars):
            raise SettingsError(f"`allow` has {unknown!r}, which the model cannot read")
        if not chars:
            raise SettingsError("`allow` is empty")
        self.word_list = None if words is None else WordList(words, chars, right_to_left)
        self._pattern = None if pattern is None else Pattern(pattern, chars)
        if self._pattern and right_to_left and has_right_to_left(self._pattern.chars):
            raise SettingsError("the pattern cannot match letters that run from right to left")
        if self._pattern and self.lengths and self._pattern.chars_to_end(START) > self.lengths[1]:
            raise SettingsError("the pattern matches no text that is as short as the given length")
        self.start: Position = ("",) if self.word_list else (), START
        self.state = functools.lru_cache(_CACHED_STATES)(self._state)

    def accepts(self, text: str) -> bool:
        if self.lengths and not self.lengths[0] <= len(text) <= self.lengths[1]:
            return False
        if not self.word_list and not self._pattern:
            return set(text) <= set(self._chars)
        tails, places = position = functools.reduce(self.after, text, self.start)
        is_allowed = bool(places and (tails or not self.word_list))
        return is_allowed and not self.state(position).chars_to_end

    def after(self, position: Position, char: str) -> Position:
        """Where a text stands once `char` is added to it."""
        tails, places = position
        if self.word_list:
            prefixes = {tail: self.word_list.prefix(tail) for tail in tails}
            tails = tuple(tail + char for tail in prefixes if char in prefixes[tail].followers)
            ends_word = char == " " and any(p.chars_to_end == 0 for p in prefixes.values())
            if ends_word and " " in self._chars:
                tails = ("", *tails)
        return tails, self._pattern.after(places, char) if self._pattern else places

    def _state(self, position: Position) -> State:
        tails, places = position
        chars, distance, next_char = set(self._chars), 0, ""
        if self.word_list:
            prefixes = [self.word_list.prefix(tail) for tail in tails]
            _, distance, next_char = min(prefixes, key=lambda prefix: prefix.chars_to_end)
            chars &= set("".join(prefix.followers for prefix in prefixes) + " " * (not distance))
        if self._pattern:
            chars &= self._pattern.followers(places)
            in_pattern = self._pattern.chars_to_end(places), self._pattern.next_towards_end(places)
            distance, next_char = max((distance, next_char), in_pattern)
        classes = self.charset.classes
        followers = np.array(sorted(classes[char] for char in chars), int)
        return State(followers, distance, classes[next_char] if next_char in chars else None)
