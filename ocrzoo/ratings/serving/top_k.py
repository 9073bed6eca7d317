"""Finding the highest scores in each row of a matrix, and measuring such top-k selections."""

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ratings

_EXCLUDED = np.finfo(np.float32).min
_CHUNK_SCORES = 1 << 22


def in_parts(rows: np.ndarray, items: int) -> list[np.ndarray]:
    """These users, in parts whose scores for so many items can be held at once."""
    size = max(1, _CHUNK_SCORES // items)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def best_columns(
    scores: np.ndarray, excluded: csr_matrix, top: int, barred: np.ndarray | None = None
) -> np.ndarray:
    """Each row's best columns, best first and padded with -1. Of equals, the first wins.

    `barred` marks the columns that are excluded for all rows. It overwrites the excluded scores.
    Raises SettingsError if `top` is not 1 or more.
    """
    if not isinstance(top, int | np.integer) or top < 1:
        raise SettingsError(f"`top` must be a whole number from 1 up, not {top!r}")
    (count, width), top = scores.shape, min(top, scores.shape[1])
    scores[np.repeat(np.arange(count), np.diff(excluded.indptr)), excluded.indices] = _EXCLUDED
    if barred is not None:
        np.copyto(scores, _EXCLUDED, where=barred)
    # Partitioning whole rows is slow. The best scores of `top` groups of columns are `top` scores,
    # so none below the least of them can be among the best, and that leaves very few.
    groups = min(width, max(256, 8 * top))
    highest = scores[:, : width // groups * groups].reshape(count, -1, groups).max(axis=1)
    least = np.partition(highest, groups - top, axis=1)[:, groups - top, None]
    candidates = np.flatnonzero(scores >= np.maximum(least, np.nextafter(_EXCLUDED, np.float32(0))))
    rows, columns = np.divmod(candidates, width)
    columns = columns[np.lexsort((-scores[rows, columns], rows))]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    best, kept = np.full((count, top), -1), places < top
    best[rows[kept], places[kept]] = columns[kept]
    return best


def ranking_scores(hits: np.ndarray, relevant: np.ndarray, top: int) -> np.ndarray:
    """Precision, recall and NDCG, (users, 3), from which of each user's top items were liked."""
    discounts = 1 / np.log2(np.arange(max(hits.shape[1], min(top, relevant.max()))) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant, len(discounts)) - 1]
    count = hits.sum(axis=1)
    return np.stack([count / top, count / relevant, hits @ discounts[: hits.shape[1]] / ideal], 1)


class Hits:
    """The items that some users liked. `users` has the rows of at most `most` of those users."""

    def __init__(self, liked: Ratings, most: int) -> None:
        liked = liked[liked.users != UNKNOWN]
        # A liked item that is unknown can never be recommended, and still counts against recall.
        self._wanted = np.bincount(liked.users, minlength=len(liked.user_ids))
        self._likes, self.users = liked.known().matrix(), np.flatnonzero(self._wanted)
        if len(self.users) > most:
            self.users = np.sort(np.random.default_rng(0).choice(self.users, most, replace=False))

    def parts(self) -> list[np.ndarray]:
        return in_parts(self.users, self._likes.shape[1])

    def others(self, users: np.ndarray, marks: csr_matrix) -> csr_matrix:
        """The marks of these users, without those of the items that they liked."""
        return marks > self._likes[users]

    def ndcg_by_chance(self, candidates: int, top: int) -> float:
        """The mean over all orders of so many items, which include those that were liked."""
        wanted = self._wanted[self.users]
        chances = np.tile((wanted / candidates)[:, None], min(top, candidates))
        return float(ranking_scores(chances, wanted, top)[:, 2].mean())

    def scores(self, users: np.ndarray, best: np.ndarray, top: int) -> np.ndarray:
        """As `ranking_scores`, for the top items of these users."""
        hits = np.take_along_axis(self._likes[users].toarray(), best, axis=1) & (best >= 0)
        return ranking_scores(hits, self._wanted[users], top)
