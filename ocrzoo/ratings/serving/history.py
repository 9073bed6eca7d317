"""What a model keeps of its data."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ocrzoo.ratings.data.arrays import Ratings

HISTORY = "history.npz"


class History(NamedTuple):
    """Who rated what, as the rows of a CSR matrix, and the bias-only baseline.

    It lists held-out ratings only so that their items are not recommended again.
    """

    starts: np.ndarray
    items: np.ndarray
    user_bias: np.ndarray
    item_bias: np.ndarray
    trained: np.ndarray  # for each entry of `items`: False if it was held out
    weights: np.ndarray | None = None  # each entry's rating, or the sum of its events' values
    times: np.ndarray | None = None  # its last time, if the table had any

    @classmethod
    def read(cls, path: Path) -> History:
        with np.load(path) as arrays:  # version 1 did not mark what was held out
            return cls(**{"trained": np.ones(len(arrays["items"]), bool), **arrays})

    @classmethod
    def of(cls, pairs: Ratings, train: Ratings, biases: list[np.ndarray]) -> History:
        """From distinct pairs, those of them that are trained on, and the two arrays of biases."""
        trained = (pairs.matrix(np.ones(len(pairs), np.int8)) + train.matrix()).data == 2
        times = None if pairs.times is None else pairs.matrix(pairs.times).data
        rows = pairs.matrix(pairs.values)
        return cls(rows.indptr, rows.indices, biases[0], biases[1], trained, rows.data, times)
