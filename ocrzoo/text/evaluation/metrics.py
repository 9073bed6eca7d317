"""Scores for readings against their labels. Ratios are fractions from 0 to 1."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

_CONFUSIONS = 15
_REJECTED_SHARES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
_LENGTH_GROUPS = 12


def score(
    labels: Sequence[str], texts: Sequence[str], confidences: Sequence[float]
) -> dict[str, Any]:
    from scipy.stats import binomtest  # it takes half a second, which plain reading must not pay

    right = np.array([label == text for label, text in zip(labels, texts, strict=True)])
    confidence_array = np.asarray(confidences)
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(0.95, method="wilson")
    return {
        "samples": len(labels),
        "accuracy": float(right.mean()),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "cer": error_rate(labels, texts),
        "wer": error_rate([label.split() for label in labels], [text.split() for text in texts]),
        "ece": calibration_error(confidence_array, right),
        "by_length": by_length(np.array([len(label) for label in labels]), right),
        "confusions": confusions(labels, texts),
        "rejection": rejection(confidence_array, right),
    }


def error_rate(labels: Sequence[Sequence[str]], texts: Iterable[Sequence[str]]) -> float:
    """Total edits over the total length of the labels."""
    edits = sum(Levenshtein.distance(a, b) for a, b in zip(labels, texts, strict=True))
    return edits / max(1, sum(map(len, labels)))


def calibration_error(confidences: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in equal bins."""
    which = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidences - right)).sum() / len(right))


def by_length(lengths: np.ndarray, right: np.ndarray) -> list[dict[str, Any]]:
    spread = np.ptp(lengths)
    span = 1 if spread < _LENGTH_GROUPS else 5 * math.ceil(spread / 5 / _LENGTH_GROUPS)
    starts = lengths // span * span
    return [
        {
            "shortest": int(start),
            "longest": int(start + span - 1),
            "samples": int((starts == start).sum()),
            "accuracy": float(right[starts == start].mean()),
        }
        for start in np.unique(starts)
    ]


def confusions(labels: Sequence[str], texts: Sequence[str]) -> list[dict[str, Any]]:
    """The commonest edits. An empty side is a character that was dropped or added."""
    counts: Counter[tuple[str, str]] = Counter()
    for label, text in zip(labels, texts, strict=True):
        for edit in Levenshtein.editops(label, text):
            true = "" if edit.tag == "insert" else label[edit.src_pos]
            counts[true, "" if edit.tag == "delete" else text[edit.dest_pos]] += 1
    return [
        {"label": label, "read": read, "count": count}
        for (label, read), count in counts.most_common(_CONFUSIONS)
    ]


def rejection(confidences: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    """The accuracy of the readings whose confidence reaches each of a few thresholds."""
    ordered = np.sort(confidences)
    thresholds = np.unique([ordered[int(share * len(ordered))] for share in _REJECTED_SHARES])
    return [
        {
            "threshold": float(threshold),
            "rejected": float((confidences < threshold).mean()),
            "accuracy": float(right[confidences >= threshold].mean()),
        }
        for threshold in thresholds
    ]
