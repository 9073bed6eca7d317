"""Beam search for the likeliest label that keeps to a length, some characters or some words."""

from __future__ import annotations

import functools
import heapq
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset, normalise
from ocrzoo.text.decode import IMPOSSIBLE, greedy, log_likelihood
from ocrzoo.text.settings import parse_length
from ocrzoo.text.words import WordList

DEFAULT_WIDTH = 8
_FEW_WORDS = 200  # so few are all scored, when the beam finds nothing likely
_LEAST_PROBABILITY = 1e-30
_CACHED_STATES = 1 << 16

Label = tuple[int, ...]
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
        """The tails of a text that is one character longer."""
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


def beam_search(
    probabilities: np.ndarray, merge: bool, constraint: Constraint, width: int = DEFAULT_WIDTH
) -> Label | None:
    """The likeliest label found that `constraint` accepts; None if none fits the positions."""
    probabilities = np.maximum(probabilities.astype(np.float64), _LEAST_PROBABILITY)
    logs, classes = np.log(probabilities), constraint.charset.classes

    @functools.cache
    def score(text: str) -> float:
        return log_likelihood(logs, np.array([classes[char] for char in text], np.int64), merge)

    def is_likeliest(texts: list[str]) -> bool:
        """Whether all other labels together are less likely than one of these."""
        return any(score(text) > np.log(0.5) for text in texts)

    first = constraint.charset.decode(greedy(probabilities, merge))
    found = [first] if constraint.accepts(first) else []
    if not is_likeliest(found):
        found += filter(constraint.accepts, _survivors(probabilities, merge, constraint, width))
    words = constraint.word_list.words if constraint.word_list else []
    if len(words) <= _FEW_WORDS and not is_likeliest(found):
        found += filter(constraint.accepts, words)
    best = max(found, key=score, default=None)
    if best is None or score(best) < IMPOSSIBLE / 2:
        return None
    return tuple(classes[char] for char in best)


def _survivors(
    probabilities: np.ndarray, merge: bool, constraint: Constraint, width: int
) -> list[str]:
    chars, classes = constraint.charset.chars, constraint.charset.classes
    longest = constraint.lengths[1] if constraint.lengths else len(probabilities)
    beam: dict[str, list[float]] = {"": [1.0, 0.0]}  # mass ending on a blank, on a character
    tails = {"": constraint.start}
    for frames_left, frame in zip(range(len(probabilities))[::-1], probabilities, strict=True):
        grown: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        chances, likeliest = frame.tolist(), {}
        for text, (on_blank, on_char) in beam.items():
            grown[text][0] += (on_blank + on_char) * chances[-1]
            if merge and text:
                grown[text][1] += on_char * chances[classes[text[-1]]]
            if len(text) == longest:
                continue
            if (own := tails[text]) not in likeliest:
                likeliest[own] = _likeliest_followers(constraint.state(own), frame, width)
            for number in likeliest[own]:
                repeat = merge and text[-1:] == chars[number]
                if mass := (on_blank + (0 if repeat else on_char)) * chances[number]:
                    grown[longer := text + chars[number]][1] += mass
                    if longer not in tails:
                        tails[longer] = constraint.after(own, chars[number])
        missing = {text: constraint.state(tails[text]).missing for text in grown}
        masses = {
            text: sum(mass)
            for text, mass in grown.items()
            if missing[text] <= min(frames_left, longest - len(text))
        }
        total = sum(masses.values()) or 1.0
        kept = _kept(masses, missing, bool(constraint.lengths), width)
        # The floor keeps texts alive that many unlikely characters had to finish.
        beam = {text: [m and max(m / total, 1e-250) for m in grown[text]] for text in kept}
        tails = {text: tails[text] for text in beam}
    return list(beam)


def _likeliest_followers(state: State, frame: np.ndarray, width: int) -> list[int]:
    options = state.followers
    if len(options) > width:
        options = options[np.argpartition(-frame[options], width)[:width]]
    found: list[int] = options.tolist()
    return found if state.shortest_way in (None, *found) else [*found, state.shortest_way or 0]


def _kept(
    masses: dict[str, float], missing: dict[str, int], by_length: bool, width: int
) -> list[str]:
    """The texts that stay in the beam.

    Held to a length, each length has its own beam, or the short would crowd out the long. And the
    best at each distance from the end of a word stay too, so that some text always reaches one.
    """
    beams: dict[tuple[int, int | None], list[str]] = defaultdict(list)
    for text in masses:
        for distance in (None, missing[text]):
            beams[len(text) * by_length, distance].append(text)
    kept = (
        heapq.nlargest(width if distance is None else -(-width // 4), texts, masses.__getitem__)
        for (_, distance), texts in beams.items()
    )
    return list(dict.fromkeys(text for texts in kept for text in texts))
