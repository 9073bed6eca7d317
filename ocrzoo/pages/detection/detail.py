"""Where a drawn page has more than plain grounds and straight rules.

Every glyph has corners: places where the four pixels of a square are no sum of a row's and a
column's level. Noise has them too, so nothing of a scan or a photograph is passed over.
"""

import numpy as np

from ocrzoo.pages.spec import SIZE_STEP

_CONTEXT = 16  # rows or columns that are kept on each side of a corner
_STRAIGHT = 26  # of SIZE_STEP pixels along a rule; other rules may cross it in the rest
_BUSY = 0.1  # of the pixels are corners, in a picture that is not worth searching

Places = tuple[np.ndarray, np.ndarray]  # rows and columns


def rows_and_columns_with_detail(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their numbers, in whole blocks of `SIZE_STEP`, of which the image's sides are multiples."""
    down = pixels[1:] - pixels[:-1]  # which wraps round, and is 0 only for equal pixels
    corners = down[:, 1:] != down[:, :-1]
    if np.count_nonzero(corners) > _BUSY * corners.size:
        return np.arange(pixels.shape[0]), np.arange(pixels.shape[1])
    rows, columns = _places(corners)
    is_detail = ~_on_rules(_places(down != 0), (rows, columns), pixels.shape)
    upright = _places(pixels[:, 1:] != pixels[:, :-1])
    is_detail &= ~_on_rules(upright[::-1], (columns, rows), pixels.shape[::-1])
    return _near(rows[is_detail], pixels.shape[0]), _near(columns[is_detail], pixels.shape[1])


def _places(mask: np.ndarray) -> Places:
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return rows, columns


def _on_rules(edges: Places, corners: Places, shape: tuple[int, ...]) -> np.ndarray:
    """Whether each corner lies on an edge that runs far along its row, or at the end of one."""
    width = shape[1] // SIZE_STEP + 2
    of_edges, of_corners = (ys * width + xs // SIZE_STEP + 1 for ys, xs in (edges, corners))
    counts = [np.bincount(blocks, minlength=shape[0] * width) for blocks in (of_edges, of_corners)]
    is_straight = counts[0] - counts[1] >= _STRAIGHT
    return np.asarray(is_straight[of_corners + np.array([[-1], [0], [1]])].any(axis=0))


def _near(places: np.ndarray, size: int) -> np.ndarray:
    is_kept = np.zeros(size // SIZE_STEP, bool)
    for offset in -_CONTEXT, _CONTEXT:
        is_kept[(places + offset).clip(0, size - 1) // SIZE_STEP] = True
    return np.flatnonzero(is_kept.repeat(SIZE_STEP))
