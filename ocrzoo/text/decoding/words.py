"""A list of allowed words. The time to look up a prefix grows with the log of its length."""

import functools
import logging
import os
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.io.text_files import check_size, read_lines
from ocrzoo.limits import MAX_LABEL, MAX_WORDS
from ocrzoo.text.charset import normalise
from ocrzoo.text.decoding.direction import visual_order

log = logging.getLogger(__name__)

_LAST_CHAR = chr(0x10FFFF)
_CACHED_PREFIXES = 1 << 16

Words = Iterable[str] | os.PathLike[str]  # the words, or a file with one on each line


class Prefix(NamedTuple):
    """What can follow the beginning of a word."""

    followers: str
    chars_to_end: int  # of the shortest word that begins so; 0 if it is a word itself
    next_towards_end: str  # the next character of that word


class WordList:
    """The words that can be spelt with `chars`, in the order in which an image shows letters."""

    def __init__(self, words: Words, chars: str, right_to_left: bool) -> None:
        if isinstance(words, str):
            raise SettingsError("words takes a list of words, not one string")
        if isinstance(words, os.PathLike):
            check_size(Path(words))
            words = (line.strip() for _, line in read_lines(Path(words)))
        allowed, spelt, left_out = set(chars), set(), []
        for number, word in enumerate(words, 1):
            if number > MAX_WORDS:
                raise SettingsError(f"there are more words than the limit of {MAX_WORDS:,}")
            if len(word) > MAX_LABEL:
                raise SettingsError(
                    f"the word on line {number} is over the limit of {MAX_LABEL:,} characters"
                )
            word = normalise(word)
            if not allowed.issuperset(word):
                left_out.append((number, word))
            elif word:
                spelt.add(visual_order(word) if right_to_left else word)
        if not spelt:
            raise SettingsError("the model can spell none of the words")
        if left_out:
            shown = ", ".join(f"{word[:40]!r} on line {number}" for number, word in left_out[:3])
            log.warning(f"{len(left_out):,} words cannot be read and are left out, such as {shown}")
        self.words = sorted(spelt)
        self._lengths = np.array([len(word) for word in self.words])
        self.prefix = functools.lru_cache(_CACHED_PREFIXES)(self._look_up)

    def _look_up(self, start: str) -> Prefix:
        """`start` must begin some word."""
        words, size = self.words, len(start)
        first = bisect_left(words, start)
        end = bisect_left(words, start + _LAST_CHAR, first)
        shortest = words[first + int(self._lengths[first:end].argmin())]
        followers, at = "", first + (words[first] == start)
        while at < end:
            followers += words[at][size]
            at = bisect_left(words, start + followers[-1] + _LAST_CHAR, at, end)
        return Prefix(followers, len(shortest) - size, shortest[size : size + 1])
