"""Distorting an image by a coarse grid of moves."""

import numpy as np
from numba import float32, uint64

from ocrzoo.backend.numba_kernels import kernel


@kernel
def warp(image: np.ndarray, moves: np.ndarray, out: np.ndarray) -> None:
    """Stretch one plane to the size of `out`, moved by a grid of knots. Edges repeat."""
    height, width = out.shape
    last_x, last_y = image.shape[1] - 1, image.shape[0] - 1
    _, rows, columns = moves.shape
    scale = float32(image.shape[1] / width)
    knots = np.empty((2, columns), np.float32)
    per_pixel = float32((columns - 1) / width)
    for y in range(height):
        down = (y + 0.5) * (rows - 1) / height
        row = int(down)
        for axis in range(2):
            for k in range(columns):
                above = moves[axis, row, k]
                knots[axis, k] = above + (down - row) * (moves[axis, row + 1, k] - above)
        for x in range(width):
            centre = float32(x) + float32(0.5)
            along = centre * per_pixel
            at = uint64(np.int32(along))
            part, after = along - float32(at), at + uint64(1)
            dx = knots[0, at] + part * (knots[0, after] - knots[0, at])
            dy = knots[1, at] + part * (knots[1, after] - knots[1, at])
            u = min(max((centre + dx) * scale - float32(0.5), float32(0)), float32(last_x))
            v = min(max(float32(y) + dy, float32(0)), float32(last_y))
            i, j = np.int32(v), np.int32(u)
            top, bottom = uint64(i), uint64(min(i + 1, last_y))
            left, right = uint64(j), uint64(min(j + 1, last_x))
            a, b = float32(image[top, left]), float32(image[top, right])
            c, d = float32(image[bottom, left]), float32(image[bottom, right])
            upper, lower = a + (u - float32(j)) * (b - a), c + (u - float32(j)) * (d - c)
            out[y, x] = upper + (v - float32(i)) * (lower - upper)
