"""Finding the highest scores in each row of a matrix."""

import heapq

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.kernels import kernel

_EXCLUDED = np.finfo(np.float32).min


def best_columns(scores: np.ndarray, excluded: csr_matrix, top: int) -> np.ndarray:
    """Each row's best columns, best first and padded with -1. Overwrites the excluded scores."""
    rows = np.repeat(np.arange(len(scores)), np.diff(excluded.indptr))
    scores[rows, excluded.indices] = _EXCLUDED
    best = np.full((len(scores), min(top, scores.shape[1])), -1)
    _select(scores, best)
    return best


@kernel
def _select(scores: np.ndarray, best: np.ndarray) -> None:
    """One pass a row: nearly every score fails one comparison with the worst that is kept."""
    for row in range(len(scores)):
        values = scores[row]
        kept = [(_EXCLUDED, 1)] * best.shape[1]  # negated columns: of equals, the first wins
        worst = _EXCLUDED
        for column in range(len(values)):
            if values[column] > worst:
                heapq.heapreplace(kept, (values[column], -column))
                worst = kept[0][0]
        for place in range(best.shape[1] - 1, -1, -1):
            best[row, place] = -heapq.heappop(kept)[1]
