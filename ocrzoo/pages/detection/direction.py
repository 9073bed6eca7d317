"""Which way up the lines are, from a detector's map of directions."""

import numpy as np
from scipy.spatial import KDTree

from ocrzoo.imaging.geometry import LineShape
from ocrzoo.pages.spec import CELL

_SURE = 8.0  # the evidence from which a line decides for itself
_NEIGHBOURS = 8  # that a less sure line follows
_MOST_PER_HEIGHT = 3.0  # of a logit, that counts for each line height of a line's length
_UPRIGHT = 2.0  # the evidence that it takes to turn any line


def right_side_up(lines: list[LineShape], logits: np.ndarray) -> list[LineShape]:
    """`lines` run to the right or upwards, and `logits` say where they run the other way."""
    evidence = np.array([_evidence(line, logits) for line in lines])
    middles = np.array([line.points.mean(axis=0) for line in lines])
    is_level, totals = np.array([abs(line.angle) < 45 for line in lines], bool), evidence.copy()
    for group in is_level, ~is_level:
        if group.any():
            count = min(_NEIGHBOURS, int(group.sum()))
            _, nearest = KDTree(middles[group]).query(middles[group], [*range(1, count + 1)])
            # All lines of a page mostly run one way, so the whole group has a say too.
            totals[group] = evidence[group][nearest].sum(axis=1) + evidence[group].mean()
    is_turned = np.where(np.abs(evidence) > _SURE, evidence, totals) > _UPRIGHT
    return [
        line.reversed() if turned else line for line, turned in zip(lines, is_turned, strict=True)
    ]


def _evidence(line: LineShape, logits: np.ndarray) -> float:
    length, points = line.length / line.height, line.points / CELL
    steps = np.linspace(0, len(points) - 1, 3 + int(2 * length))[1:-1]
    xs, ys = (np.interp(steps, range(len(points)), axis).astype(int) for axis in points.T)
    along = logits[ys.clip(0, len(logits) - 1), xs.clip(0, logits.shape[1] - 1)]
    return float(along.clip(-_MOST_PER_HEIGHT, _MOST_PER_HEIGHT).mean() * np.sqrt(1 + length))
