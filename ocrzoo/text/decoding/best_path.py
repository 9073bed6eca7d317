"""Labels and their probabilities, from a network's output.

That output has the shape (frames, classes + 1), and its last class is the blank. A path picks one
class in each frame. The path's label is what remains when the blanks are dropped; with `ctc`, runs
of one class are merged first. The likelihood of a label is the summed probability of its paths.
"""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

_CERTAIN = 1 - 1e-6  # a softmax in float32 is not much more exact than this


def frames_needed(label: Sequence[object]) -> int:
    """CTC needs a frame for each character, and a blank between two equal ones."""
    return len(label) + sum(a == b for a, b in pairwise(label))


def greedy(probabilities: np.ndarray, ctc: bool) -> list[tuple[list[int], float]]:
    """For a batch (N, frames, classes + 1): each likeliest path's label, and its log-likelihood.

    This runs for every image, so it takes the forward algorithm through the whole batch at once
    and without logarithms. A likelihood below 1e-308, which gives no confidence anyway, is zero.
    """
    blank = probabilities.shape[2] - 1
    # Of a run of frames that are blank for certain, all but the first change nothing.
    needed = probabilities[:, :, blank].min(axis=0) < _CERTAIN
    needed[1:] |= needed[:-1]
    needed[0] = True
    probabilities = probabilities.compress(needed, axis=1)
    labels: list[list[int]] = []
    skips: list[bool] = []  # whether a state can be reached past the blank before it
    ends = [0]
    emitted = []
    for frames, path in zip(probabilities, probabilities.argmax(axis=2).tolist(), strict=True):
        runs = (char for char, _ in groupby(path)) if ctc else path
        label = [char for char in runs if char != blank]
        labels.append(label)
        # The states are: start, blank, first character, blank, ..., last character, blank.
        states, skipping = [blank] * (2 * len(label) + 2), [False] * (2 * len(label) + 2)
        states[2::2] = label
        skipping[2::2] = [not ctc or a != b for a, b in pairwise([blank, *label])]
        emitted.append(frames.take(states, axis=1))
        emitted[-1][:, 0] = 0  # no path enters a start, so none leaks into the next image
        skips += skipping
        ends.append(len(skips))
    padded, may_skip = np.zeros(len(skips) + 2), np.array(skips, np.float64)
    mass, one_back, two_back = padded[2:], padded[1:-1], padded[:-2]
    mass.put(ends[:-1], 1)
    for frame in np.concatenate(emitted, axis=1, dtype=np.float64):
        arriving = two_back * may_skip
        arriving += one_back
        arriving += mass if ctc else mass * (1 - may_skip)
        np.multiply(arriving, frame, mass)
    totals = (mass.item(end - 1) + mass.item(end - 2) for end in ends[1:])
    scores = (math.log(total) if total > 0 else -math.inf for total in totals)
    return list(zip(labels, scores, strict=True))


def log_likelihoods(logs: np.ndarray, labels: np.ndarray, ctc: bool) -> np.ndarray:
    """The log-likelihood of each row of `labels`, padded with -1, under one image's output.

    `logs` are the finite logarithms of its probabilities. The result never underflows, and is
    minus infinity only for a label that does not fit into the frames.
    """
    sums = np.pad(np.cumsum(logs.T, axis=1), ((0, 0), (1, 0)))

    def staying(arriving: np.ndarray, cumulative: np.ndarray) -> np.ndarray:
        """The mass in a state that paths may stay in, from the mass that arrives in each frame."""
        mass = np.full_like(arriving, -np.inf)
        arrived = np.logaddexp.accumulate((arriving - cumulative)[:, :-1], axis=1)
        mass[:, 1:] = cumulative[..., 1:] + arrived
        return mass

    # For each label and number of frames: the paths that have spelt its characters so far, and
    # that end on a blank, or on anything.
    on_blank = on_any = np.tile(sums[-1], (len(labels), 1))
    totals = on_any[:, -1].copy()
    for place, chars in enumerate(labels.T):
        if ctc:
            repeats = (chars == labels[:, place - 1]) & (place > 0)
            on_char = staying(np.where(repeats[:, None], on_blank, on_any), sums[chars])
        else:
            on_char = np.full_like(on_any, -np.inf)
            on_char[:, 1:] = on_any[:, :-1] + logs.T[chars]
        on_blank = staying(on_char, sums[-1])
        on_any = np.logaddexp(on_blank, on_char)
        np.copyto(totals, on_any[:, -1], where=chars >= 0)
    return totals
