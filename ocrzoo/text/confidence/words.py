"""Calibrating the confidence of single words."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.text.confidence.calibration import Calibration
from ocrzoo.text.decoding.alignment import CtcAlignment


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
