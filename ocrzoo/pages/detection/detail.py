"""Where a drawn page has more than plain grounds and straight rules.

Every glyph has corners: places where the four pixels of a square are no sum of a row's and a
column's level. Noise has them too, so nothing of a scan or a photograph is passed over.
"""

import numpy as np
from scipy import ndimage

from ocrzoo.pages.spec import SIZE_STEP

_CONTEXT = 16  # rows or columns that are kept on each side of a corner
_STRAIGHT = 26  # of SIZE_STEP pixels along a rule; other rules may cross it in the rest


def rows_and_columns_with_detail(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their numbers, in whole blocks of `SIZE_STEP`, of which the image's sides are multiples."""
    # The differences wrap round, which leaves every one of them that is not 0.
    down = np.diff(pixels, axis=0, prepend=pixels[:1])
    across = np.diff(pixels, axis=1, prepend=pixels[:, :1])
    corners = np.diff(down, axis=1, prepend=down[:, :1]) != 0
    if np.count_nonzero(corners) < corners.size / 4:
        level, upright = (down != 0) & ~corners, (across != 0) & ~corners
        corners &= ~(_on_rules(upright) | _on_rules(level.T).T.copy())
    return _near(corners.any(axis=1)), _near(corners.any(axis=0))


def _on_rules(edges: np.ndarray) -> np.ndarray:
    """The edges that run far down, with their ends."""
    is_straight = edges.reshape(-1, SIZE_STEP, edges.shape[1]).sum(1, np.uint8) >= _STRAIGHT
    return np.asarray(ndimage.maximum_filter1d(is_straight, 3, 0).repeat(SIZE_STEP, 0))


def _near(has_detail: np.ndarray) -> np.ndarray:
    is_near = ndimage.maximum_filter1d(has_detail, 2 * _CONTEXT + 1)
    return np.flatnonzero(is_near.reshape(-1, SIZE_STEP).any(axis=1).repeat(SIZE_STEP))
