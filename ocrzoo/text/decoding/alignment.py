"""Best-path CTC decoding that also gives each character's place and probability."""

import math
import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_WORD = re.compile(r"\S+")


class CtcAlignment(NamedTuple):
    """The likeliest path through one line's output. The lists have an entry for each character."""

    text: str
    places: list[float]  # as a fraction of the image's width
    log_probs: list[float]  # that it is right, and that none is missing after it

    @property
    def letters(self) -> int:
        return sum(map(str.isalnum, self.text))

    @property
    def mean_nll(self) -> float:
        """The characters' mean negative log-likelihood: near 0 for a line that reads well."""
        return -sum(self.log_probs) / max(1, len(self.text))

    def only(self, kept: list[int]) -> "CtcAlignment":
        """The characters at these indices."""
        places, log_probs = ([values[at] for at in kept] for values in self[1:])
        return CtcAlignment("".join(self.text[at] for at in kept), places, log_probs)

    def words(self) -> list[tuple[int, int, float]]:
        """The start and the end of each word in `text`, and its likelihood."""
        spans = (word.span() for word in _WORD.finditer(self.text))
        return [(a, b, math.exp(sum(self.log_probs[max(0, a - 1) : b]))) for a, b in spans]


def best_paths(outputs: list[np.ndarray], chars: str) -> list[CtcAlignment]:
    """Each output has the shape (frames, classes + 1), with the blank last.

    They are decoded as one long sequence, which is far faster than a loop over them.
    """
    output, ends = np.concatenate(outputs), np.cumsum([0, *map(len, outputs)])
    path, blanks, frames = output.argmax(axis=1), output[:, -1], np.arange(len(output))
    is_char, is_new = path < len(chars), path != np.roll(path, 1)
    is_new[ends[:-1]] = True
    starts = np.flatnonzero(is_char & is_new)  # the first frame of each character
    if not len(starts):
        return [CtcAlignment("", [], [])] * len(outputs)
    # Each frame lies between two characters of its own line, or beside its first or its last.
    lines, bounds = ends.searchsorted(starts, "right") - 1, starts.searchsorted(ends)
    first, stop = bounds[:-1].repeat(np.diff(ends)), bounds[1:].repeat(np.diff(ends))
    following = starts.searchsorted(frames, "right")
    owners = np.maximum(following - 1, first)
    before, after = (
        path[starts.take(at, mode="clip")] for at in (owners, np.minimum(following, stop - 1))
    )
    # A frame that hesitates between the blank and a character next to it spells the same text.
    agreeing = blanks + output[frames, before] + output[frames, after] * (after != before)
    # So each character owns the frames up to the next, and needs only one of them.
    present = 1 - np.multiply.reduceat(np.where(is_char, blanks, 1), starts)
    has_text = first < stop
    log_probs = np.bincount(owners[has_text], np.log(agreeing[has_text].clip(1e-9, 1)))
    log_probs += np.log(present.clip(1e-9))
    places = ((starts - ends[lines] + 0.5) / np.diff(ends)[lines]).tolist()
    text, values = "".join([chars[number] for number in path[starts].tolist()]), log_probs.tolist()
    return [CtcAlignment(text[a:b], places[a:b], values[a:b]) for a, b in pairwise(bounds.tolist())]
