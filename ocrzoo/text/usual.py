"""Telling images that are unlike a model's training data.

A network's own probability means little on such input: a blank image reads as '' with certainty.
So a model keeps the usual range of a few measures, and a reading outside them is not trusted.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.limits import MAX_LABEL
from ocrzoo.text.settings import parse_length

_DEVIATIONS = 2.8  # from the mean to the end of a range
_FALL = 0.03  # this far outside a range, a reading keeps 37% of its confidence
_SECOND_LOOKS = 0.25  # the most ordinary readings, as a share, that are also tried upside down
_CERTAIN = 0.9993  # a likelihood that needs no second look
_MOST_STRETCH = 2.2
_LOOSER_CROPS = 0.25  # more margin for the height of ink, if the images are lines of any width

# How far each range reaches past the training images, below and above.
_MARGINS = {
    "contrast": (math.log(3.5), math.inf),
    "lightness of ink": (0.2, 0.2),
    "height of ink": (0.0, math.inf),
    "width of ink": (0.2, math.inf),
    "direction of strokes": (0.45, 0.45),
    "middle of ink": (0.01, 0.01),
}
# What it means to be below a range, and above it. The first that applies is the hint.
_HINTS = {
    "contrast": ("it is blank, or nearly so",) * 2,
    "stretch": ("it is tall and narrow; if the text is turned, turn it upright",) * 2,
    "lightness of ink": (
        "it does not look like light text on a dark ground; if the text is dark, invert it",
        "it does not look like one line of dark text on a light ground; if the text is light, "
        "invert it, and if it is a page, cut it into lines",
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
UPSIDE_DOWN = "it may be upside down"


class Judgement(NamedTuple):
    """Arrays with one entry for each image."""

    trust: np.ndarray  # the share of its confidence that the reading keeps
    hints: np.ndarray  # how the image is unlike the training data, or None
    upright: np.ndarray  # log-odds for its being upright, from where its ink lies


@dataclass(frozen=True)
class Usual:
    ranges: Mapping[str, Sequence[float]]  # the lowest and the highest value of each measure

    @classmethod
    def fit(
        cls,
        images: Iterable[np.ndarray],
        lengths: tuple[int, int],
        likelihoods: np.ndarray,
        fixed_width: bool,
    ) -> Usual:
        """From prepared training images, and from the likelihoods of the validation readings."""
        widths, measured = zip(*((i.shape[2], measure(i[None])) for i in images), strict=True)
        reach = _DEVIATIONS * (1 + 8 / len(measured))  # a few images say less
        ranges: dict[str, Sequence[float]] = {}
        for name, (below, above) in _MARGINS.items():
            values = np.concatenate([one[name] for one in measured])
            least, most = np.percentile(values, [0.5, 99.5])
            low = min(least, values.mean() - reach * values.std()) - below
            high = max(most, values.mean() + reach * values.std()) + above
            if name == "height of ink" and len(set(widths)) > 1:
                low -= _LOOSER_CROPS
            if name == "lightness of ink":  # little ink is no fault, but ink of the other kind is
                low, high = low if most > 0 else -math.inf, high if least < 0 else math.inf
            ranges[name] = round(float(low), 3), round(float(high), 3)
        if not fixed_width:  # then a margin at the side does not squeeze the text
            del ranges["width of ink"]
        sure = min(_CERTAIN, float(np.quantile(likelihoods, _SECOND_LOOKS)))
        return cls({**ranges, "length": lengths, "likelihood": (round(sure, 7), 1.0)})

    def to_json(self) -> dict[str, list[float | None]]:
        """An open end is null."""
        return {
            name: [end if math.isfinite(end) else None for end in ends]
            for name, ends in self.ranges.items()
        }

    @classmethod
    def of(cls, description: Mapping[str, Any]) -> Usual:
        """A folder of version 1 has no ranges, but some follow from its kind of data."""
        if "usual" in description:
            return cls(
                {
                    name: (-math.inf if low is None else low, math.inf if high is None else high)
                    for name, (low, high) in description["usual"].items()
                }
            )
        origin = description["data"]
        length = parse_length(origin["length"]) if "length" in origin else (1, MAX_LABEL)
        dark_ink = {} if origin["kind"] == "files" else {"lightness of ink": (-math.inf, 0.0)}
        return cls({"contrast": (math.log(4), math.inf), "length": length, **dark_ink})

    def needs_second_look(self, likelihoods: np.ndarray, upright: np.ndarray) -> np.ndarray:
        """Which readings are less sure than most of the model's, given where their ink lies."""
        sure = self.ranges.get("likelihood", [0.0])[0]
        weighted = likelihoods * np.exp(upright)
        needed: np.ndarray = weighted < sure * (weighted + 1 - likelihoods)
        return needed

    def judge(
        self, pixels: np.ndarray, lengths: np.ndarray, stretches: Sequence[float]
    ) -> Judgement:
        """Compare a batch of prepared images with the ranges.

        `lengths` are those of the readings. `stretches` say how much wider each image was made.
        """
        values = {**measure(pixels), "length": lengths}
        values["stretch"] = np.log(stretches)
        ranges = {"stretch": (-math.inf, math.log(_MOST_STRETCH)), **self.ranges}
        outside = np.zeros(len(pixels))
        hints = np.full(len(pixels), None)
        for name in (name for name in _HINTS if name in ranges):
            low, high = ranges[name]
            excess = np.maximum(np.maximum(low - values[name], values[name] - high), 0)
            outside += excess
            for row in np.flatnonzero(excess > _FALL / 3):
                hints[row] = hints[row] or _HINTS[name][int(values[name][row] > high)]
        # Captchas begin at the left edge, so one that is turned over has its ink on the right.
        low, high = ranges.get("middle of ink", (-1.0, 1.0))
        mean, deviation = (low + high) / 2, max(high - low, 0.02) / 2 / _DEVIATIONS
        upright = np.clip(2 * mean * values["middle of ink"] / deviation**2, -4, 4)
        return Judgement(np.exp(-outside / _FALL), hints, upright)


def measure(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """The measures of uint8 images (N, C, H, W). Each is an array (N,)."""
    planes = pixels.astype(np.float32)
    # Edges show where the ink is, whatever the colour of the paper.
    across, down = np.diff(planes, axis=3), np.diff(planes, axis=2)
    in_rows = np.einsum("nchw,nchw->nh", across, across).astype(np.float64) + 1e-3
    in_columns = np.einsum("nchw,nchw->nw", down, down).astype(np.float64) + 1e-3
    planes -= planes.mean(axis=(2, 3), keepdims=True)
    flat = planes.reshape(len(planes), -1)
    squares = flat * flat
    deviation = np.sqrt(squares.mean(axis=1, dtype=np.float64)) + 1e-3
    # There is less ink than paper, so dark ink skews the pixels' values below zero.
    skew = np.einsum("np,np->n", squares, flat) / flat.shape[1] / deviation**3
    (_, height), (middle, width) = _spread(in_rows), _spread(in_columns)
    return {
        "contrast": np.log1p(deviation),
        "lightness of ink": np.arcsinh(skew),
        "height of ink": np.log(height),
        "width of ink": np.log(width),
        "middle of ink": middle,
        "direction of strokes": np.log(in_rows.sum(axis=1) / in_columns.sum(axis=1)) / 2,
    }


def _spread(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the deviation of the places, from -0.5 to 0.5, under each row's weights."""
    places = np.linspace(-0.5, 0.5, weights.shape[1])
    shares = weights / weights.sum(axis=1, keepdims=True)
    mean = shares @ places
    return mean, np.sqrt(np.maximum(shares @ places**2 - mean**2, 1e-6))
