"""Detecting images that are unlike a model's training data.

A network's own probability means little on such input: a blank image reads as '' with certainty.
So a model keeps the usual range of a few measures, and a reading outside them is not trusted.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_DEVIATIONS = 2.8  # standard deviations from the mean to the end of a range
DECAY = 0.03  # this far outside a range, a reading keeps 37% of its confidence
_TRIED_UPSIDE_DOWN = 0.25  # at most this fraction of ordinary images is also tried upside down
_CERTAIN = 0.9993  # an image whose reading is this likely is never tried upside down
_LOOSER_CROPS = 0.25  # more margin for the height of ink, if the images are lines of any width

# An image is one line, and rounding up its width does not widen it much. These ranges hold unless
# more than a `_RARE` part of the training images lie outside them.
_BEFORE_RESIZING = {"stretch": (-math.inf, math.log(2.2)), "lines": (0, 1)}
_RARE = 0.02

# How far each range reaches past the training images, below and above.
_MARGINS = {
    "contrast": (math.log(3.5), math.inf),
    "lightness of ink": (0.2, 0.2),
    "height of ink": (0.0, math.inf),
    "width of ink": (0.2, math.inf),
    "direction of strokes": (0.45, 0.45),
}
# What it means to be below a range, and above it. The first that applies is the hint.
_HINTS = {
    "contrast": ("it is blank, or nearly so",) * 2,
    "lines": ("it holds several lines, of which one was read; for pages, use ocrzoo read",) * 2,
    "stretch": ("it is tall and narrow; if the text is turned, turn it upright",) * 2,
    "height": ("it is too high to be one line; if it is a page, use ocrzoo read",) * 2,
    "lightness of ink": (
        "it does not look like light text on a dark ground; if the text is dark, invert it",
        "it does not look like one line of dark text on a light ground; if the text is light, "
        "invert it, and if it is a page, use ocrzoo read",
    ),
    "height of ink": ("the text fills little of its height; crop it to the text",) * 2,
    "width of ink": ("the text fills little of its width; crop it to the text",) * 2,
    "direction of strokes": ("it does not look like upright text",) * 2,
    "length": (
        "the reading is shorter than any label that the model learnt from; "
        "the image should hold one upright line, cropped to its text",
        "the text is longer than any label that the model learnt from",
    ),
}


class OutlierScore(NamedTuple):
    confidence_factor: float = 1.0  # from 0 to 1; the reading's confidence is multiplied by it
    hint: str | None = None  # how the image is unlike the training data


@dataclass(frozen=True)
class OutlierCheck:
    """Compares an image with the ranges that a few measures have in a model's training images."""

    ranges: Mapping[str, Sequence[float]]  # the lowest and the highest value of each measure

    @classmethod
    def fit(
        cls,
        images: Iterable[np.ndarray],
        lengths: tuple[int, int],
        likelihoods: np.ndarray,
        fixed_width: bool,
        before_resizing: Sequence[Mapping[str, float]] = (),
    ) -> OutlierCheck:
        """From prepared training images, and from the likelihoods of the validation readings.

        `before_resizing` holds the measures of some of the images that their pixels do not show.
        """
        widths, measured = zip(*((i.shape[2], measure(i)) for i in images), strict=True)
        deviations = _DEVIATIONS * (1 + 8 / len(measured))  # wider if there are few images
        ranges: dict[str, Sequence[float]] = {}
        for name, (below, above) in _MARGINS.items():
            values = np.array([measures[name] for measures in measured])
            least, most = np.percentile(values, [0.5, 99.5])
            low = min(least, values.mean() - deviations * values.std()) - below
            high = max(most, values.mean() + deviations * values.std()) + above
            if name == "height of ink" and len(set(widths)) > 1:
                low -= _LOOSER_CROPS
            if name == "lightness of ink":  # reject only light ink for dark, and dark for light
                low, high = low if most > 0 else -math.inf, high if least < 0 else math.inf
            ranges[name] = round(float(low), 3), round(float(high), 3)
        for name, (low, high) in _BEFORE_RESIZING.items():
            seen = [measures[name] for measures in before_resizing if name in measures]
            if sum(value > high for value in seen) > _RARE * len(seen):
                ranges[name] = low, round(max(seen) + DECAY, 3)
        if not fixed_width:  # then a margin at the side does not squeeze the text
            del ranges["width of ink"]
        threshold = min(_CERTAIN, float(np.quantile(likelihoods, _TRIED_UPSIDE_DOWN)))
        return cls({**ranges, "length": lengths, "likelihood": (round(threshold, 7), 1.0)})

    def to_json(self) -> dict[str, list[float | None]]:
        """An unbounded end of a range is written as null."""
        return {
            name: [end if math.isfinite(end) else None for end in ends]
            for name, ends in self.ranges.items()
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Sequence[float | None]]) -> OutlierCheck:
        return cls(
            {
                name: (-math.inf if low is None else low, math.inf if high is None else high)
                for name, (low, high) in content.items()
            }
        )

    @property
    def all_ranges(self) -> dict[str, Sequence[float]]:
        """With those that hold for every model."""
        return {**_BEFORE_RESIZING, **self.ranges}

    @property
    def least_usual_likelihood(self) -> float:
        return float(self.ranges.get("likelihood", [0.0])[0])

    def is_unusually_unsure(self, likelihood: float) -> bool:
        """Whether a reading is less likely than most of the model's."""
        return likelihood < self.least_usual_likelihood

    def score(self, pixels: np.ndarray, length: int, **before_resizing: float) -> OutlierScore:
        """Compare a prepared image, and the length of its reading, with the ranges.

        `before_resizing` holds the measures that `pixels` no longer show.
        """
        values = {**before_resizing, **measure(pixels), "length": length}
        ranges, outside, hint = self.all_ranges, 0.0, None
        for name, hints in _HINTS.items():
            low, high = ranges.get(name, (-math.inf, math.inf))
            value = values.get(name, 0.0)
            excess = max(0.0, low - value, value - high)
            outside += excess
            if not hint and excess > DECAY / 3:
                hint = hints[value > high]
        return OutlierScore(math.exp(-outside / DECAY), hint)


def measure(pixels: np.ndarray) -> dict[str, float]:
    """The measures of a uint8 image (C, H, W). Sizes and ratios are given as logarithms."""
    # This runs for every image. Products with vectors are NumPy's quickest way to sum small arrays.
    planes, (_, height, width) = pixels.astype(np.float32), pixels.shape
    rows, columns = _powers(height), _powers(width)
    squares = cubes = 0.0
    by_row, by_column = np.zeros(3), np.zeros(3)
    for plane in planes:
        plane -= rows[0].dot(plane).dot(columns[0]) / plane.size
        values = plane.ravel()
        squares += float(values.dot(values))
        cubes += float(values.dot(values * values))
        # Edges show where the ink is, whatever the colour of the paper.
        across, down = plane[:, 1:] - plane[:, :-1], plane[1:] - plane[:-1]
        by_row += rows.dot((across * across).dot(columns[0, 1:]) + 1e-3)
        by_column += columns.dot(rows[0, 1:].dot(down * down) + 1e-3)
    row_edges, ink_height = _spread(*by_row.tolist())
    column_edges, ink_width = _spread(*by_column.tolist())
    deviation = math.sqrt(squares / pixels.size) + 1e-3
    skew = cubes / pixels.size / deviation**3
    return {
        "contrast": math.log1p(deviation),
        "lightness of ink": math.asinh(skew),  # dark ink on more paper gives a skew below zero
        "height of ink": math.log(ink_height),
        "width of ink": math.log(ink_width),
        "direction of strokes": math.log(row_edges / column_edges) / 2,
    }


def _spread(total: float, first: float, second: float) -> tuple[float, float]:
    """From the moments of weights on places: their sum, and the places' standard deviation."""
    return total, math.sqrt(max(second / total - (first / total) ** 2, 1e-6))


@functools.lru_cache(1024)
def _powers(count: int) -> np.ndarray:
    """The powers 0, 1 and 2 of `count` places from -0.5 to 0.5."""
    return (np.linspace(-0.5, 0.5, count) ** np.arange(3)[:, None]).astype(np.float32)
