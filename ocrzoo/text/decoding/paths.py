"""Labels and their probabilities, from a network's output.

That output has the shape (frames, classes + 1), and its last class is the blank. A path picks one
class in each frame. The path's label is what remains when the blanks are dropped; with `ctc`, runs
of one class are merged first. The likelihood of a label is the summed probability of its paths.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np


def frames_needed(label: Sequence[object]) -> int:
    """CTC needs a frame for each character, and a blank between two equal ones."""
    return len(label) + sum(a == b for a, b in pairwise(label))


def greedy(probabilities: np.ndarray, ctc: bool) -> tuple[list[list[int]], np.ndarray]:
    """For a batch (N, frames, classes + 1): each likeliest path's label, and its log-likelihood.

    This runs for every image, so it takes the forward algorithm through the whole batch at once
    and without logarithms. A likelihood below 1e-308, which gives no confidence anyway, is zero.
    """
    blank, paths = probabilities.shape[2] - 1, probabilities.argmax(axis=2)
    keep = paths != blank
    if ctc:
        keep[:, 1:] &= paths[:, 1:] != paths[:, :-1]
    labels = [path[kept].tolist() for path, kept in zip(paths, keep, strict=True)]
    # Each image has the states: start, blank, first character, blank, ..., last character, blank.
    states = [[blank, blank, *(one for char in label for one in (char, blank))] for label in labels]
    sizes, classes = np.array(list(map(len, states))), np.concatenate(states)
    emitted = probabilities[np.repeat(np.arange(len(labels)), sizes), :, classes].astype(np.float64)
    ends = np.cumsum(sizes)
    emitted[ends - sizes] = 0  # no path enters a start, so none leaks into the next image
    padded = np.zeros(len(classes) + 2)
    mass, one_back, two_back = padded[2:], padded[1:-1], padded[:-2]
    mass[ends - sizes] = 1
    is_char = classes != blank
    skips = (is_char & (classes != np.roll(classes, 2)) if ctc else is_char).astype(np.float64)
    for frame in emitted.T.copy():
        arriving = two_back * skips
        arriving += one_back
        arriving += mass if ctc else mass * ~is_char
        np.multiply(arriving, frame, out=mass)
    with np.errstate(divide="ignore"):
        return labels, np.log(mass[ends - 1] + mass[ends - 2])


def log_likelihoods(logs: np.ndarray, labels: np.ndarray, ctc: bool) -> np.ndarray:
    """The log-likelihood of each row of `labels`, padded with -1, under one image's output.

    `logs` are the finite logarithms of its probabilities. The result never underflows, and is
    minus infinity only for a label that does not fit into the frames.
    """
    sums = np.pad(np.cumsum(logs.T, axis=1), ((0, 0), (1, 0)))

    def staying(arriving: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The mass in a state that paths may stay in, from the mass that arrives in each frame."""
        mass = np.full_like(arriving, -np.inf)
        mass[:, 1:] = own[..., 1:] + np.logaddexp.accumulate((arriving - own)[:, :-1], axis=1)
        return mass

    # For each label and number of frames: the paths that have spelt its characters so far, and
    # that end on a blank, or on anything.
    on_blank = on_any = np.tile(sums[-1], (len(labels), 1))
    found = on_any[:, -1].copy()
    for place, chars in enumerate(labels.T):
        if ctc:
            repeats = (chars == labels[:, place - 1]) & (place > 0)
            on_char = staying(np.where(repeats[:, None], on_blank, on_any), sums[chars])
        else:
            on_char = np.full_like(on_any, -np.inf)
            on_char[:, 1:] = on_any[:, :-1] + logs.T[chars]
        on_blank = staying(on_char, sums[-1])
        on_any = np.logaddexp(on_blank, on_char)
        np.copyto(found, on_any[:, -1], where=chars >= 0)
    return found
