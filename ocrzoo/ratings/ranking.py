"""Finding the highest scores in each row of a matrix."""

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import SettingsError

_EXCLUDED = np.finfo(np.float32).min


def best_columns(scores: np.ndarray, excluded: csr_matrix, top: int) -> np.ndarray:
    """Each row's best columns, best first and padded with -1. Of equals, the first wins.

    It overwrites the excluded scores. Raises SettingsError if `top` is not 1 or more.
    """
    if not isinstance(top, int | np.integer) or top < 1:
        raise SettingsError(f"--top must be a whole number from 1 up, not {top!r}")
    (count, width), top = scores.shape, min(top, scores.shape[1])
    scores[np.repeat(np.arange(count), np.diff(excluded.indptr)), excluded.indices] = _EXCLUDED
    # Partitioning whole rows is slow. The best scores of `top` groups of columns are `top` scores,
    # so none below the least of them can be among the best, and that leaves very few.
    groups = min(width, max(256, 8 * top))
    highest = scores[:, : width // groups * groups].reshape(count, -1, groups).max(axis=1)
    least = np.partition(highest, groups - top, axis=1)[:, groups - top, None]
    found = np.flatnonzero(scores >= np.maximum(least, np.nextafter(_EXCLUDED, np.float32(0))))
    rows, columns = np.divmod(found, width)
    columns = columns[np.lexsort((-scores[rows, columns], rows))]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    best, kept = np.full((count, top), -1), places < top
    best[rows[kept], places[kept]] = columns[kept]
    return best
