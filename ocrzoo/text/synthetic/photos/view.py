"""From where a scene is seen, and how the photograph is cropped around its text."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.text.synthetic.photos.scene import Layer, Scene, extent, in_channels

_LOWEST, _HIGHEST = 32, 48  # the rows in which a crop is painted


class View(NamedTuple):
    """For each pixel of the crop, the place on the scene's sheet that it shows."""

    xs: np.ndarray
    ys: np.ndarray
    letter_size: float  # the height of the text in pixels of the crop, or less if it is narrowed

    def paint(self, canvas: np.ndarray, layer: Layer) -> None:
        """Blend the layer into `canvas`, which holds float32 of shape (height, width, C)."""
        colour = in_channels(layer.colour, canvas.shape[2])
        numbers = np.array([layer.opacity, *layer.shift, *colour], np.float32)
        _paint(canvas, layer.mask, self.xs, self.ys, numbers)


def random_view(rng: Random, scene: Scene) -> View:
    left, top, right, bottom = extent(scene.boxes)
    width, height, middle = right - left, max(bottom - top, 20), (left + right, top + bottom)
    bend = 0.0  # the curvature of the baseline
    if not scene.rigid and width > 2 * height and rng.random() < 0.09:
        bend = rng.choice((-1, 1)) * rng.uniform(0.2, min(2.0, 9 * height / width)) / width
    matrix = _homography(rng, width, height, scene.rigid)

    xs = scene.boxes[:, (0, 2, 0, 2)].ravel() - middle[0] / 2
    ys = scene.boxes[:, (1, 1, 3, 3)].ravel() - middle[1] / 2
    if bend:
        radii = 1 / bend - ys
        xs, ys = radii * np.sin(xs * bend), 1 / bend - radii * np.cos(xs * bend)
    corners = matrix @ np.array([xs, ys, np.ones_like(xs)])
    corners = corners[:2] / corners[2]
    (left, top), (right, bottom) = corners.min(1).tolist(), corners.max(1).tolist()
    loose = height * rng.choices((0.12, 0.3, 0.6), (70, 25, 5) if scene.rigid else (45, 43, 12))[0]
    lacking = max(0.0, height - (bottom - top)) / 2  # a dash alone is not blown up
    top, bottom = (
        edge + way * (lacking + rng.uniform(-0.04 * height, loose))
        for edge, way in ((top, -1), (bottom, 1))
    )
    loose = min(loose, 0.35 * height)  # more would show a whole letter of the next word
    left, right = left - rng.uniform(-1, loose), right + rng.uniform(-1, loose)

    rows = round(min(_HIGHEST, max(_LOWEST, 0.8 * (bottom - top))))
    pixel = (bottom - top) / rows
    columns = max(8, round((right - left) / pixel))
    crop = np.array([(max(2, right - left) / columns, 0, left), (0, pixel, top), (0, 0, 1)])
    xs, ys = np.empty((2, rows, columns), np.float32)
    _project(np.linalg.inv(matrix) @ crop, xs, ys)
    if bend:
        ys, way = 1 / bend - ys, math.copysign(1, bend)
        xs, ys = np.arctan2(xs * way, ys * way) / bend, 1 / bend - way * np.hypot(xs, ys)
    xs, ys = (xs + middle[0] / 2).astype(np.float32), (ys + middle[1] / 2).astype(np.float32)
    narrowing = min(1.0, math.hypot(matrix[0, 0], matrix[1, 0]))
    return View(xs, ys, min(height, 32) * narrowing**0.7 / pixel)


def _homography(rng: Random, width: float, height: float, rigid: bool) -> np.ndarray:
    """Narrow or wide type, slant, a turn, and the perspective of a wall seen from the side."""
    oblique = rng.choices((0.02, 0.08, 0.3), (50, 42, 8) if rigid else (42, 32, 26))[0]
    limit = min(0.8, 2.4 * height / width)  # or long text would leave most of its crop empty
    turn, rise = (max(-limit, min(limit, rng.gauss(0, oblique * part))) for part in (0.6, 1.1))
    narrowing = max(0.25, 2 ** rng.gauss(-1.8 * oblique, (0.1 if rigid else 0.25) + oblique / 2))
    slant = rng.gauss(0, 0.03 + oblique / 3) - (0 if rigid or rng.random() > 0.07 else 0.2)
    depth = max(-0.7, min(0.7, rng.gauss(0, 0.04 + oblique))) / (width + height)
    cos, sin = math.cos(turn), math.sin(turn)
    rotation = np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])
    return rotation @ np.array([(narrowing, slant, 0), (rise * narrowing, 1, 0), (depth, 0, 1)])


@kernel
def _project(matrix: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> None:
    for row in range(xs.shape[0]):
        for column in range(xs.shape[1]):
            x, y = column + 0.5, row + 0.5
            depth = max(1e-3, matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2])
            xs[row, column] = (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]) / depth
            ys[row, column] = (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]) / depth


@kernel
def _paint(
    canvas: np.ndarray, mask: np.ndarray, xs: np.ndarray, ys: np.ndarray, numbers: np.ndarray
) -> None:
    """`numbers` are the opacity, the shift and the colour. The mask is sampled bilinearly."""
    opacity, across, down = numbers[0] / 255, numbers[1] + 0.5, numbers[2] + 0.5
    for row in range(xs.shape[0]):
        for column in range(xs.shape[1]):
            x = min(max(xs[row, column] - across, 0.0), mask.shape[1] - 1.001)
            y = min(max(ys[row, column] - down, 0.0), mask.shape[0] - 1.001)
            i, j = int(y), int(x)
            if not (mask[i, j] or mask[i, j + 1] or mask[i + 1, j] or mask[i + 1, j + 1]):
                continue
            upper = mask[i, j] * (j + 1 - x) + mask[i, j + 1] * (x - j)
            lower = mask[i + 1, j] * (j + 1 - x) + mask[i + 1, j + 1] * (x - j)
            cover = (upper * (i + 1 - y) + lower * (y - i)) * opacity
            for channel in range(canvas.shape[2]):
                behind = canvas[row, column, channel]
                canvas[row, column, channel] = behind + (numbers[3 + channel] - behind) * cover
