"""The recommendations that need no model, and that a model has to beat."""

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.ratings.serving.factorization import Factorization, Selection
from ocrzoo.ratings.serving.top_k import best_columns


class Baselines:
    """Each method gives the top items of some users, padded with -1."""

    def __init__(self, model: Factorization, selection: Selection, counts: np.ndarray) -> None:
        """`counts` says how popular each item is."""
        self._model, self._selection, self._counts = model, selection, counts
        by_count, barred = np.argsort(-counts, kind="stable"), selection.barred
        self._by_count = by_count if barred is None else by_count[~barred[by_count]]

    def popularity(self, users: np.ndarray, seen: csr_matrix) -> np.ndarray:
        top = self._selection.top
        enough = self._by_count[: top + np.diff(seen.indptr).max()]
        best = best_columns(np.tile(self._counts[enough], (len(users), 1)), seen[:, enough], top)
        return np.where(best < 0, -1, enough[best])

    def bought_before(self, users: np.ndarray, seen: csr_matrix) -> np.ndarray:
        """A user's own items, and then the most popular ones.

        The latest come first if the model has times, and otherwise those with the highest values.
        Of equals, the more popular one wins.
        """
        history, scores = self._model.history, np.zeros((len(users), len(self._counts)), np.float32)
        scores[:] = self._counts / (1 + self._counts.max())
        worth = np.asarray(history.weights if history.times is None else history.times)
        for row, user in zip(scores, users, strict=True):
            own = slice(history.starts[user], history.starts[user + 1])
            row[history.items[own]] += 1 + np.unique(worth[own], return_inverse=True)[1]
        return best_columns(scores, seen, self._selection.top, self._selection.barred)
