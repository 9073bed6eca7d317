"""Ranking factors: those that are fitted to who chose what, and not to the size of a rating.

Recommendations are sorted by their score, which is a user's factors times an item's.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ocrzoo.ratings.data.arrays import UNKNOWN
from ocrzoo.ratings.weighting import UserRule, Weighting
from ocrzoo.store.folder import write_arrays

RANKING = "ranking.npz"
_NONE = np.zeros(0, int)


class Basket(NamedTuple):
    """Items as row numbers, each with a weight and a target. Both are 1 for a typical event."""

    rows: np.ndarray
    weights: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class RankingFactors:
    """A row of factors for each user and for each item, and how they were fitted."""

    users: np.ndarray
    items: np.ndarray
    weighting: Weighting
    rule: UserRule

    def write(self, path: Path) -> None:
        write_arrays(path, {"users": self.users, "items": self.items})

    def fold_in(self, basket: Basket, user: int = UNKNOWN, had: np.ndarray = _NONE) -> np.ndarray:
        """The factors of a user who now chose these items. A known one `had` others before.

        The stored factors stand for the earlier choices, so an empty basket changes nothing.
        """
        rows, weights, targets = basket
        count = max(1, len(np.union1d(rows, had)))
        confidence, penalty = self.rule.for_events(count, self.weighting)
        earlier, chosen = self.items[had].astype(float), self.items[rows].astype(float)
        matrix = self._gram + confidence * earlier.T @ earlier + penalty * np.eye(len(self._gram))
        wanted = 0 if user == UNKNOWN else matrix @ self.users[user]
        extra, is_new = confidence * weights, ~np.isin(rows, had)
        matrix += (chosen.T * extra) @ chosen
        wanted = wanted + (is_new + extra) * targets @ chosen
        return np.linalg.solve(matrix, wanted).astype(np.float32)

    @functools.cached_property
    def _gram(self) -> np.ndarray:
        return np.asarray(self.items.T @ self.items)
