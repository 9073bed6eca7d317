"""Which texts a reading may be: a length, a set of characters or a list of words."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset, normalise, parse_length
from ocrzoo.text.decoding.words import WordList

_CACHED_STATES = 1 << 16

Tails = tuple[str, ...]  # the unfinished word that a text ends in; several if entries hold spaces


class State(NamedTuple):
    """Where a text stands in the list of words."""

    followers: np.ndarray  # the classes that may come next
    missing: int  # characters to the nearest end of a word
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
        self.start: Tails = ("",) if self.word_list else ()
        self.state = functools.lru_cache(_CACHED_STATES)(self._state)

    def accepts(self, text: str) -> bool:
        if self.lengths and not self.lengths[0] <= len(text) <= self.lengths[1]:
            return False
        if not self.word_list:
            return set(text) <= set(self._chars)
        tails = functools.reduce(self.after, text, self.start)
        return bool(tails) and not self.state(tails).missing

    def after(self, tails: Tails, char: str) -> Tails:
        """The unfinished words of a text, once `char` is added to it."""
        if not self.word_list:
            return tails
        prefixes = {tail: self.word_list.prefix(tail) for tail in tails}
        longer = tuple(tail + char for tail, one in prefixes.items() if char in one.followers)
        ends = char == " " and " " in self._chars and not all(p.missing for p in prefixes.values())
        return ("", *longer) if ends else longer

    def _state(self, tails: Tails) -> State:
        chars, missing, way = set(self._chars), 0, ""
        if self.word_list:
            prefixes = [self.word_list.prefix(tail) for tail in tails]
            _, missing, way = min(prefixes, key=lambda prefix: prefix.missing)
            chars &= set("".join(prefix.followers for prefix in prefixes) + " " * (not missing))
        classes = self.charset.classes
        return State(
            np.array(sorted(classes[char] for char in chars), int), missing, classes.get(way)
        )
