"""Best-path CTC decoding that also gives each character's place and probability."""

import math
import re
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


def align(output: np.ndarray, chars: str) -> CtcAlignment:
    """One line's output has the shape (frames, classes + 1), with the blank last."""
    path, blanks, frames = output.argmax(axis=1), output[:, -1], np.arange(len(output))
    is_char = path < len(chars)
    starts = np.flatnonzero(is_char & (np.diff(path, prepend=-1) != 0))  # of each character
    if not len(starts):
        return CtcAlignment("", [], [])
    # Each frame lies between two characters, or beside the first or the last.
    label, following = path[starts], starts.searchsorted(frames, "right")
    owners = np.maximum(following - 1, 0)
    before, after = label[owners], label.take(following, mode="clip")
    # A frame that hesitates between the blank and a character next to it spells the same text.
    agreeing = blanks + output[frames, before] + output[frames, after] * (after != before)
    # So each character owns the frames up to the next, and needs only one of them.
    present = 1 - np.multiply.reduceat(np.where(is_char, blanks, 1), starts)
    log_probs = np.bincount(owners, np.log(agreeing.clip(1e-9, 1))) + np.log(present.clip(1e-9))
    text = "".join(chars[number] for number in label.tolist())
    return CtcAlignment(text, ((starts + 0.5) / len(output)).tolist(), log_probs.tolist())


def peak_probabilities(output: np.ndarray, label: list[int]) -> tuple[float, ...]:
    """For any label, also one that a constraint chose: each class's probability at its frame.

    The frames are those, in rising order, that give the highest product.
    """
    chosen = output.T[label]
    totals = np.log(chosen + 1e-30)
    totals[1:, 0] = -np.inf
    for before, row in zip(totals[:-1, :-1], totals[1:, 1:], strict=True):
        row += np.maximum.accumulate(before)
    peaks, end = [], len(output)
    for row, probabilities in zip(totals[::-1], chosen[::-1], strict=True):
        end = int(row[:end].argmax())
        peaks.append(probabilities.item(end))
    return tuple(peaks[::-1])
