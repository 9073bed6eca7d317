"""Beam search for the likeliest label that keeps to a length, some characters or some words."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset, normalise
from ocrzoo.text.decode import greedy, likelihood
from ocrzoo.text.settings import parse_length

DEFAULT_WIDTH = 8

Label = tuple[int, ...]


class Constraint:
    """The labels that a reading may have.

    With `words`, a reading is one of them or, if the model reads spaces, several with a space
    between. Words that the model cannot spell are left out.
    """

    def __init__(
        self,
        charset: Charset,
        length: int | str | None = None,
        allow: str | None = None,
        words: Iterable[str] | None = None,
    ) -> None:
        self.lengths = None if length is None else parse_length(length)
        chars = charset.chars if allow is None else normalise(allow)
        if unknown := charset.lacks(chars):
            raise SettingsError(f"--allow has {unknown!r}, which the model cannot read")
        if not chars:
            raise SettingsError("--allow is empty")
        self.classes = np.array(sorted({charset.classes[char] for char in chars}))
        self._space = charset.classes[" "] if " " in chars else None
        self.words: set[Label] = set()
        self._next: dict[Label, set[int]] = defaultdict(set)
        if words is not None:
            if isinstance(words, str):
                raise SettingsError("words takes a list of words, not one string")
            allowed = set(chars)
            spelt = [word for word in map(normalise, words) if word and allowed.issuperset(word)]
            self.words = {tuple(charset.classes[char] for char in word) for word in spelt}
            if not self.words:
                raise SettingsError("the model can spell none of the words")
            for word in self.words:
                for end in range(len(word)):
                    self._next[word[:end]].add(word[end])

    def followers(self, label: Label) -> np.ndarray:
        """The classes that may come next."""
        if self.lengths and len(label) >= self.lengths[1]:
            return self.classes[:0]
        if not self.words:
            return self.classes
        found: set[int] = set()
        for tail in self._tails(label):
            found |= self._next.get(tail, set())
            if self._space is not None and tail in self.words:
                found.add(self._space)
        return np.array(sorted(found), dtype=np.int64)

    def accepts(self, label: Label) -> bool:
        if self.lengths and not self.lengths[0] <= len(label) <= self.lengths[1]:
            return False
        if self.words:
            return any(tail in self.words for tail in self._tails(label))
        return set(label) <= set(self.classes)

    def _tails(self, label: Label) -> list[Label]:
        """What remains of the label after each run of whole words. Entries may hold spaces."""
        starts = [0]
        for end, number in enumerate(label):
            if number == self._space and any(label[start:end] in self.words for start in starts):
                starts.append(end + 1)
        return [label[start:] for start in starts]


def beam_search(
    probabilities: np.ndarray, merge: bool, constraint: Constraint, width: int = DEFAULT_WIDTH
) -> Label | None:
    """The likeliest label found that `constraint` accepts; None if none fits the positions."""
    probabilities = np.maximum(probabilities.astype(np.float64), 1e-30)

    def chance(label: Label) -> float:
        return float(likelihood(probabilities, np.array(label, dtype=np.int64), merge))

    first = tuple(greedy(probabilities, merge).tolist())
    found = [first] if constraint.accepts(first) else []
    if found and chance(first) > 0.5:
        return first  # all other labels together are less likely
    found += filter(constraint.accepts, _survivors(probabilities, merge, constraint, width))
    if not found:  # the beam ended inside words; score each of them whole
        found = sorted(filter(constraint.accepts, constraint.words))
    best = max(found, key=chance, default=None)
    return best if best is not None and chance(best) > 0 else None


def _survivors(
    probabilities: np.ndarray, merge: bool, constraint: Constraint, width: int
) -> list[Label]:
    beam: dict[Label, list[float]] = {(): [1.0, 0.0]}  # mass ending on a blank, on a character
    followers: dict[Label, np.ndarray] = {}
    for frame in probabilities:
        followers = {
            label: followers[label] if label in followers else constraint.followers(label)
            for label in beam
        }
        grown: dict[Label, list[float]] = defaultdict(lambda: [0.0, 0.0])
        chances = frame.tolist()
        for label, (on_blank, on_char) in beam.items():
            grown[label][0] += (on_blank + on_char) * chances[-1]
            if merge and label:
                grown[label][1] += on_char * chances[label[-1]]
            options = followers[label]
            if len(options) > width:
                options = options[np.argpartition(-frame[options], width)[:width]]
            for number in options.tolist():
                repeat = merge and label[-1:] == (number,)
                grown[(*label, number)][1] += (on_blank + (0 if repeat else on_char)) * chances[
                    number
                ]
        # Held to a length, each length has its own beam, or the short would crowd out the long.
        groups: dict[int, list[Label]] = defaultdict(list)
        for label in grown:
            groups[len(label) if constraint.lengths else 0].append(label)
        total = sum(map(sum, grown.values())) or 1.0
        beam = {
            label: [mass / total for mass in grown[label]]
            for group in groups.values()
            for label in heapq.nlargest(width, group, key=lambda label: sum(grown[label]))
        }
    return list(beam)
