"""Ranking factors: those that are fitted to who chose what, and not to the size of a rating.

Recommendations are sorted by their score, which is a user's factors times an item's.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ocrzoo.ratings.weighting import UserRule, Weighting, of_ratings
from ocrzoo.store.folder import write_arrays

RANKING = "ranking.npz"


@dataclass(frozen=True)
class RankingFactors:
    """A row of factors for each user and for each item, and how they were fitted."""

    users: np.ndarray
    items: np.ndarray
    weighting: Weighting
    rule: UserRule

    def write(self, path: Path) -> None:
        write_arrays(path, {"users": self.users, "items": self.items})

    def fold_in(self, rows: np.ndarray, standard: np.ndarray | None = None) -> np.ndarray:
        """The factors of a new user who chose these items, perhaps with standardised ratings."""
        weights, targets = of_ratings(np.zeros(len(rows)) if standard is None else standard)
        confidence, penalty = self.rule.for_events(max(1, len(rows)), self.weighting)
        chosen, extra = self.items[rows].astype(float), confidence * weights
        matrix = self._gram + (chosen.T * extra) @ chosen + penalty * np.eye(len(self._gram))
        return np.linalg.solve(matrix, (1 + extra) * targets @ chosen).astype(np.float32)

    @functools.cached_property
    def _gram(self) -> np.ndarray:
        return np.asarray(self.items.T @ self.items)
