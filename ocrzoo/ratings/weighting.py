"""Ranking factors, which are fitted to who chose what, and how much each pair counts for them.

This is the weighted matrix factorization of Hu, Koren and Volinsky ("Collaborative filtering for
implicit feedback datasets", 2008), with targets and penalties that vary.

The loss is a sum over all pairs of a user and an item. With the score s, a pair that did not occur
adds s^2, and one that did adds (1 + confidence) (s - target)^2. Each row has an L2 penalty.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ocrzoo.ratings.data.arrays import UNKNOWN, Ratings

_ACTIVITY_POWER = -0.25  # each choice says less about a user who made many
_RATING_CONFIDENCE, _RATING_TARGET = 0.3, 0.45  # for each standard deviation above the mean


class Weighting(NamedTuple):
    """The settings that a search chooses. `RatingSettings` explains them."""

    factor_size: int
    wd: float
    confidence: float
    penalty_power: float
    count_power: float
    recency: float

    @classmethod
    def of(cls, settings: object) -> Weighting:
        return cls(*(getattr(settings, key) for key in cls._fields))


class UserRule(NamedTuple):
    """What training gave a user with one typical event. It lets a new user be fitted alike."""

    confidence: float
    penalty: float


@dataclass(frozen=True)
class RankingFactors:
    """A row of factors for each user and for each item, and how they were fitted.

    Only the first `fitted` items took part in that, if there are new ones from a catalogue.
    """

    users: np.ndarray
    items: np.ndarray
    weighting: Weighting
    rule: UserRule
    fitted: int | None = None

    def fold_in(
        self, user: int, had: np.ndarray, rows: np.ndarray, weights: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """The factors of a user who now chose the items `rows`. A known one `had` others before.

        The stored factors stand for the earlier choices, so an empty basket changes nothing.
        """
        count = max(1, len(np.union1d(rows, had)))
        confidence = self.rule.confidence * count**_ACTIVITY_POWER
        penalty = self.rule.penalty * count**self.weighting.penalty_power
        earlier, chosen = self.items[had].astype(float), self.items[rows].astype(float)
        matrix = self._gram + confidence * earlier.T @ earlier + penalty * np.eye(len(self._gram))
        wanted = 0 if user == UNKNOWN else matrix @ self.users[user]
        extra, is_new = confidence * weights, ~np.isin(rows, had)
        matrix += (chosen.T * extra) @ chosen
        wanted = wanted + (is_new + extra) * targets @ chosen
        return np.linalg.solve(matrix, wanted).astype(np.float32)

    @functools.cached_property
    def _gram(self) -> np.ndarray:
        return np.asarray(self.items[: self.fitted].T @ self.items[: self.fitted])


class Weighted(NamedTuple):
    """For each pair its confidence and its target, and for each row its penalty."""

    confidence: np.ndarray
    targets: np.ndarray
    penalties: tuple[np.ndarray, np.ndarray]
    rule: UserRule


def of_ratings(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The relative confidence and the target for standardised ratings. A bad one has none."""
    standard = np.clip(standard, -3, 3)
    return np.exp(_RATING_CONFIDENCE * standard), np.maximum(0, 1 + _RATING_TARGET * standard)


def weigh(pairs: Ratings, weighting: Weighting, rated: bool = False) -> Weighted:
    """The values of `pairs` are counts or, if `rated`, standardised ratings."""
    if rated:
        weights, targets = of_ratings(pairs.values)
    else:
        weights = np.log1p(pairs.values / np.median(pairs.values)) ** weighting.count_power
        targets = np.ones_like(weights)
    if pairs.times is not None and weighting.recency:
        # Age is the fraction of the pairs that are later, which suits any unit and any gaps.
        later = 1 - np.sort(pairs.times).searchsorted(pairs.times, "right") / len(pairs)
        fading = np.exp(-weighting.recency * later).astype(np.float32)
        weights, targets = weights * fading, targets * fading / fading.mean()
    counts = [np.maximum(side, 1).astype(np.float32) for side in pairs.counts()]
    weights *= (counts[0] ** _ACTIVITY_POWER / weights.mean())[pairs.users]
    unit = weighting.confidence / float(weights.mean())
    weights *= unit
    shares = [side**weighting.penalty_power for side in counts]
    # The penalty is measured against the largest singular value that noise alone would have.
    squares = ((1 + weights) * targets) ** 2 / shares[0][pairs.users] / shares[1][pairs.items]
    noise = (squares.sum(dtype=float) * shares[0].mean() * shares[1].mean()) ** 0.5
    strength = float((weighting.wd + 1e-3) * noise * sum(len(side) ** -0.5 for side in counts))
    users, items = (strength * side / side.mean() for side in shares)
    rule = UserRule(unit, strength / float(shares[0].mean()))
    return Weighted(weights, targets, (users, items), rule)
