"""The maps that a detector should give for known lines, and the loss against them."""

import math
from collections.abc import Iterable

import numpy as np

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.backend.types import Array, Network, Operators
from ocrzoo.imaging.geometry import BAND, LineShape
from ocrzoo.pages.spec import CELL, UNIT_HEIGHT

_SCALE = 10.0  # brings the gradients to a size that suits SGD
_END_WEIGHT = 5.0  # around the ends of lines, where gutters and single characters are


def draw_targets(lines: Iterable[LineShape], size: tuple[int, int]) -> np.ndarray:
    """For an image of this width and height: the network's three maps, and each cell's weight."""
    maps = np.zeros((4, size[1] // CELL, size[0] // CELL), np.float32)
    maps[3] = 1
    for line in lines:
        sideways = 45 < line.angle % 180 < 135
        log_height = math.log(line.height / UNIT_HEIGHT)
        _draw(maps, line.points / CELL, line.height / CELL, int(sideways), log_height)
    return maps


@kernel
def _draw(
    maps: np.ndarray, points: np.ndarray, height: float, layer: int, log_height: float
) -> None:
    """Draw the band of one line into map `layer`, with antialiased edges. Lengths are in cells."""
    half, last = max(0.6, BAND * height / 2), len(points) - 2
    for n in range(last + 1):
        (x0, y0), (x1, y1) = points[n], points[n + 1]
        length = max(math.hypot(x1 - x0, y1 - y0), 1e-3)
        cos, sin, reach = (x1 - x0) / length, (y1 - y0) / length, 1.2 * height + 1
        least = max(0.0, (0.5 * height - length) / 2) if last == 0 else 0.0  # as of a 1 or an I
        top, bottom = int(min(y0, y1) - reach), int(max(y0, y1) + reach) + 1
        left, right = int(min(x0, x1) - reach), int(max(x0, x1) + reach) + 1
        for row in range(max(0, top), min(maps.shape[1], bottom)):
            for column in range(max(0, left), min(maps.shape[2], right)):
                x, y = column + 0.5 - x0, row + 0.5 - y0
                along, across = x * cos + y * sin, abs(y * cos - x * sin)
                past_start = -along - (least if n == 0 else 1)
                past_end = along - length - (least if n == last else 1)
                cover = min(1.0, half + 0.5 - across, 0.5 - max(past_start, past_end))
                if cover > maps[layer, row, column]:
                    maps[layer, row, column], maps[2, row, column] = cover, log_height
                at_start = n == 0 and -0.5 * height < past_start < height
                at_end = n == last and -0.5 * height < past_end < height
                if (at_start or at_end) and across < 0.35 * height:
                    maps[3, row, column] = _END_WEIGHT if height < UNIT_HEIGHT else 2


def detector_loss(F: Operators, net: Network, images: Array, targets: Array) -> Array:
    """Binary cross-entropy of the bands, and the L1 error of the log heights within them."""
    maps = net(images)
    logits, bands = (F.slice_axis(one, 1, 0, 2) for one in (maps, targets))
    log_heights, true_log_heights = (F.slice_axis(one, 1, 2, 3) for one in (maps, targets))
    cross_entropy = F.sum(F.Activation(logits, "softrelu") - logits * bands, 1, keepdims=True)
    height_error = F.abs(log_heights - true_log_heights) * F.sum(bands, 1, keepdims=True)
    weights = F.slice_axis(targets, 1, 3, 4)
    return _SCALE * F.mean(cross_entropy * weights + height_error, axis=0, exclude=True)


def loss_and_gradient(
    maps: np.ndarray, targets: np.ndarray, loss_weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The weighted sum of `detector_loss`, and its gradient. On a CPU this is far faster."""
    scale = (_SCALE / maps[0, 0].size * loss_weights).astype(np.float32)[:, None, None, None]
    logits, bands, weights = maps[:, :2], targets[:, :2], scale * targets[:, 3:]
    errors, in_bands = maps[:, 2:] - targets[:, 2:3], scale * bands.sum(axis=1, keepdims=True)
    softplus = np.maximum(logits, 0) + np.log(1 + np.exp(-np.minimum(np.abs(logits), 30)))
    loss = ((softplus - logits * bands) * weights).sum() + (np.abs(errors) * in_bands).sum()
    probabilities = np.exp(np.maximum(logits - softplus, -30))  # smaller numbers would be slow
    gradients = (probabilities - bands) * weights, np.sign(errors) * in_bands
    return float(loss), np.concatenate(gradients, 1)
