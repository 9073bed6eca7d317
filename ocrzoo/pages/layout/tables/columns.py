"""Where the columns of a table part: at its upright rules, and at gaps that line up."""

from itertools import pairwise

import numpy as np

from ocrzoo.pages.layout.tables.pieces import MARKER, Piece

_CROSSING = 0.3  # the most texts that may cross a gap, for each row that has it


def aligned_gaps(rows: list[list[Piece]], height: float) -> list[float]:
    """The x of gaps that several rows share, and that few texts cross, as headers do."""
    pieces = np.array([(piece.left, piece.right) for row in rows for piece in row])
    gaps = np.array(
        [(a.right, b.left) for row in rows for a, b in pairwise(row) if a.right < b.left]
    )
    if not len(gaps):
        return []
    # Between two neighbouring ends of texts, nothing changes.
    ends = np.unique(np.round(pieces * 8 / height)) * height / 8
    xs = (ends[1:] + ends[:-1]) / 2
    crossing, chosen = _count_around(pieces, xs), list[float]()
    while len(xs) and len(gaps):
        support = _count_around(gaps, xs)
        scores = np.where(crossing <= _CROSSING * support, support - crossing, 0)
        best = int((scores + np.diff(ends) / np.ptp(ends)).argmax())  # the widest of equals
        if not scores[best]:
            break
        x = float(xs[best])
        gaps = gaps[(gaps[:, 0] > x) | (gaps[:, 1] < x)]
        before = max((one for one in chosen if one < x), default=-np.inf)
        after = min((one for one in chosen if one > x), default=np.inf)
        sides = ((a < pieces[:, 0]) & (pieces[:, 1] < b) for a, b in ((before, x), (x, after)))
        if min(map(np.count_nonzero, sides)) >= 2:
            chosen.append(x)
    return sorted(chosen)


def gaps_between_numbers(rows: list[list[Piece]], height: float) -> list[float]:
    """Within two rules, a gap parts columns only if numbers follow it in most rows."""

    def parts_numbers(x: float) -> bool:
        pairs = [(a, b) for row in rows for a, b in pairwise(row) if a.right < x < b.left]
        numbers = [a for a, b in pairs if b.is_number and not MARKER.fullmatch(a.line.text)]
        return len(numbers) >= max(3, len(rows) / 2)

    return list(filter(parts_numbers, aligned_gaps(rows, height)))


def _count_around(spans: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """For each x, how many of the spans, each a start and an end, hold it."""
    starts, stops = np.sort(spans, axis=0).T
    return np.asarray(starts.searchsorted(xs) - stops.searchsorted(xs))
