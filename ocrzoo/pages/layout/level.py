"""The lines of a page as one array of boxes, rotated so that they are level and run from the left.

The layout rules measure lengths in line heights, so that they hold at any resolution.
"""

from collections.abc import Sequence

import numpy as np

from ocrzoo.imaging.geometry import LineShape, axes, main_angle

LEFT, RIGHT, MIDDLE, HEIGHT = range(4)  # the columns of that array
_SLACK = 0.4  # line heights, by which the end of a line may reach into a gutter


def level_boxes(lines: Sequence[LineShape], right_to_left: bool = False) -> np.ndarray:
    """For each line its left, right, middle y and height. It is shortened a little at both ends."""
    frame = axes(main_angle(lines)) * [[-1 if right_to_left else 1], [1]]
    ends = np.array([line.points[[0, -1]] for line in lines]) @ frame.T
    heights = [line.height for line in lines]
    boxes = np.column_stack([np.sort(ends[:, :, 0]), ends[:, :, 1].mean(axis=1), heights])
    slack = np.minimum(_SLACK * boxes[:, HEIGHT], lengths_of(boxes) / 4)
    boxes[:, :MIDDLE] += np.outer(slack, [1, -1])
    return boxes


def lengths_of(boxes: np.ndarray) -> np.ndarray:
    return np.asarray(boxes[:, RIGHT] - boxes[:, LEFT])


def median_height(boxes: np.ndarray) -> float:
    return quantile(boxes[:, HEIGHT], 0.5)


def quantile(values: np.ndarray, fraction: float) -> float:
    """The value of the nearest rank, at a tenth of the cost of `np.quantile`."""
    return float(np.sort(values)[round(fraction * (len(values) - 1))])
