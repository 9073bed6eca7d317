"""Turning a network's own probability into the chance that a reading is right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.text.decoding.alignment import CtcAlignment

_REGULARIZATION = 2.0  # the pull towards no change; it matters if validation has few mistakes
UPRIGHT = 1.5  # the log-odds that an image is upright, if it reads as well both ways
EPSILON = 1e-6  # float32 probabilities say nothing closer to 0 or 1


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line from the network's log-odds to the true ones."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, likelihoods: np.ndarray, right: np.ndarray) -> Calibration:
        """`right` says for each validation reading whether it equals its label."""
        from scipy.optimize import minimize

        odds = np.array(list(map(_log_odds, likelihoods)))

        def cost(line: np.ndarray) -> float:
            fitted = line[0] * odds + line[1]
            cross_entropy = np.logaddexp(0, np.where(right, -fitted, fitted)).sum()
            return float(cross_entropy + _REGULARIZATION * ((line[0] - 1) ** 2 + line[1] ** 2 / 4))

        slope, intercept = minimize(cost, [1.0, 0.0], bounds=[(0.05, 5), (-10, 10)]).x
        return cls(round(float(slope), 4), round(float(intercept), 4))

    def __call__(self, likelihood: float) -> float:
        return _sigmoid(self.slope * _log_odds(likelihood) + self.intercept) if likelihood else 0.0

    def chance_upright(self, as_given: float, turned: float) -> float:
        """From the likelihoods of an image's readings as it is, and upside down."""
        return _sigmoid(UPRIGHT + self.slope * (_log_odds(as_given) - _log_odds(turned)))


def _sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _log_odds(likelihood: float) -> float:
    clipped = min(max(likelihood, EPSILON), 1 - EPSILON)
    return math.log(clipped / (1 - clipped))


def right_words(words: Sequence[str], label: str) -> np.ndarray:
    """Which words that were read are those of the label, once the two are aligned."""
    right = np.zeros(len(words), bool)
    for block in Levenshtein.editops(words, label.split()).as_matching_blocks():
        right[block.a : block.a + block.size] = True
    return right


def fit_words(alignments: Sequence[CtcAlignment], labels: Sequence[str]) -> Calibration:
    likelihoods = [likelihood for line in alignments for _, _, likelihood in line.words()]
    pairs = zip(alignments, labels, strict=True)
    right = np.concatenate([right_words(line.text.split(), label) for line, label in pairs])
    return Calibration.fit(np.array(likelihoods), right)
