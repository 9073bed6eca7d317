"""From probabilities, (positions, classes + 1) with the blank last, to labels.

A path picks one class at each position. Its label is the path without blanks, after merging
neighbours of one class if `merge` is set, as CTC does.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ocrzoo.kernels import kernel

IMPOSSIBLE = -1e30  # stands for the logarithm of zero; the kernels may assume finite numbers


def greedy(probabilities: np.ndarray, merge: bool) -> np.ndarray:
    """The label of the likeliest path."""
    path = probabilities.argmax(axis=1)
    keep = path != probabilities.shape[1] - 1
    if merge:
        keep[1:] &= path[1:] != path[:-1]
    label: np.ndarray = path[keep]
    return label


def frames_needed(label: Sequence[object]) -> int:
    """CTC needs a frame for each character, and a blank between two that are alike."""
    return len(label) + sum(a == b for a, b in pairwise(label))


@kernel
def likelihood(probabilities: np.ndarray, label: np.ndarray, merge: bool) -> float:
    """The summed probability of all the paths that spell `label`."""
    blank = probabilities.shape[1] - 1
    # The mass of the paths that have spelt i characters and end on the last one, or on a blank.
    on_char, on_blank = np.zeros(len(label) + 1), np.zeros(len(label) + 1)
    on_blank[0] = 1.0
    for frame in probabilities:
        for i in range(len(label), 0, -1):
            arriving = on_blank[i - 1]
            if not (merge and i > 1 and label[i - 1] == label[i - 2]):
                arriving += on_char[i - 1]
            on_blank[i] = (on_blank[i] + on_char[i]) * frame[blank]
            on_char[i] = (arriving + (on_char[i] if merge else 0.0)) * frame[label[i - 1]]
        on_blank[0] *= frame[blank]
    return float(on_char[-1] + on_blank[-1])


@kernel
def log_likelihood(logs: np.ndarray, label: np.ndarray, merge: bool) -> float:
    """The logarithm of `likelihood`, from those of the probabilities. It never underflows."""
    blank = logs.shape[1] - 1
    on_char, on_blank = np.full(len(label) + 1, IMPOSSIBLE), np.full(len(label) + 1, IMPOSSIBLE)
    on_blank[0] = 0.0
    for frame in logs:
        for i in range(len(label), 0, -1):
            arriving = on_blank[i - 1]
            if not (merge and i > 1 and label[i - 1] == label[i - 2]):
                arriving = _log_sum(arriving, on_char[i - 1])
            on_blank[i] = _log_sum(on_blank[i], on_char[i]) + frame[blank]
            on_char[i] = (_log_sum(arriving, on_char[i]) if merge else arriving) + frame[
                label[i - 1]
            ]
        on_blank[0] += frame[blank]
    return _log_sum(on_char[-1], on_blank[-1])


@kernel
def _log_sum(a: float, b: float) -> float:
    gap = abs(a - b)
    return max(a, b) + (np.log1p(np.exp(-gap)) if gap < 37 else 0.0)
