"""A page as the network of layouts sees it: a graph with a node for each run of words.

A node is linked to the nearest one above, below, to the left and to the right. Lengths are in the
page's usual line heights, so a scan, a photograph and a PDF of one page give about the same graph.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrzoo.imaging.geometry import weighted_quantile
from ocrzoo.pages.layout.wording import describe
from ocrzoo.pages.page import Line

ABOVE, BELOW, LEFT, RIGHT = SIDES = range(4)  # the opposite of a side is `side ^ 1`
_AT_ONCE, _REACH = 256, 400  # nodes: neighbours are sought so many places up and down the page
_BANDS = (0, 1.5), (1.5, 5), (5, 14)  # distances from a node, in which other ink is measured


class Nodes(NamedTuple):
    """The runs of words of one page, in a level frame and measured in the cells of `ink`.

    Attributes:
        boxes: The left, top, right and bottom of each.
        styles: For each, its height, its boldness, its font (0 unless a PDF names one), how much
            the widths of its characters vary, and whether it runs up or down.
        texts: What each says.
        ink: Which cells of the page show ink that is not text.
    """

    boxes: np.ndarray
    styles: np.ndarray
    texts: Sequence[str]
    ink: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[Line], boxes: np.ndarray, ink: np.ndarray) -> Nodes:
        sizes = boxes[:, 2:] - boxes[:, :2]
        ratios = np.array([line.shape.length / line.shape.height for line in lines])
        is_turned = (sizes[:, 1] > 1.01 * sizes[:, 0]) & (ratios > 1)
        fonts = {font: n for n, font in enumerate({0: 0} | {line.font: 0 for line in lines})}
        styles = [(line.boldness, fonts[line.font], _pitch_spread(line)) for line in lines]
        heights = np.where(is_turned, sizes[:, 0], sizes[:, 1])
        texts = [line.text for line in lines]
        return cls(boxes, np.column_stack([heights, styles, is_turned]), texts, ink)


def _pitch_spread(line: Line) -> float:
    """Near 0 for a monospaced font, and -1 where there are too few words to tell."""
    if len(line.words) < 3:
        return -1.0
    starts = np.array([word.shape.points[0] for word in line.words[:9]])
    pitches = np.hypot(*(starts[1:] - starts[:-1]).T)
    pitches /= [len(word.text) + 1 for word in line.words[: len(pitches)]]
    return float(np.ptp(pitches) / (pitches.mean() + 1e-9))


def as_graph(nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
    """The features of each node, and its four neighbours. One that has none there has itself."""
    lengths = np.array([len(text) for text in nodes.texts], float)
    heights, boldness, fonts, spreads, is_turned = nodes.styles.T
    heights, boldness = np.maximum(heights, 1e-3), np.maximum(boldness, 1e-3)
    unit = weighted_quantile(heights, lengths, 0.5)
    boxes, size = nodes.boxes / unit, np.array(nodes.ink.shape[::-1]) / unit
    widths = np.maximum(np.where(is_turned, *(boxes[:, 2:] - boxes[:, :2]).T[::-1]), 0.05)
    pitches = widths / lengths
    type_ = np.log([heights, boldness, pitches]).T
    type_ -= [weighted_quantile(values, lengths, 0.5) for values in type_.T]
    fonts = fonts.astype(int)
    font_shares = (np.bincount(fonts, lengths) / lengths.sum())[fonts] * (fonts > 0)
    low, high = np.tile(boxes[:, :2].min(axis=0), 2), np.tile(boxes[:, 2:].max(axis=0), 2)
    words = np.array([describe(text) for text in nodes.texts])
    of_the_page = [
        *np.log(size / 50),
        np.log(len(boxes) / 60) / 2,
        np.log(weighted_quantile(widths, lengths, 0.5) / 20),
        np.log(weighted_quantile(pitches, lengths, 0.5) / 0.5) * 2,
        *(lengths @ words[:, :4] / lengths.sum()),
    ]
    sums = np.pad(nodes.ink.cumsum(0, np.int32).cumsum(1), ((1, 0), (1, 0)))
    neighbours = _neighbours(boxes)
    features = [
        2 * boxes / np.tile(size, 2) - 1,
        _squashed(np.hstack([boxes[:, :2], size - boxes[:, 2:]])) - 1,
        _squashed(np.hstack([(boxes - low)[:, :2], (high - boxes)[:, 2:]])),
        _squashed((boxes - (low + high) / 2)[:, ::2].mean(axis=1)),
        np.tanh(2 * type_),
        type_[:, 0],
        np.log(widths / 10),
        fonts > 0,
        font_shares**0.5,
        np.where(spreads < 0, -1, np.tanh(4 * spreads)),
        is_turned,
        words,
        np.tile(of_the_page, (len(boxes), 1)),
        *(_ink(sums, unit * _beside(boxes, side, *band)) for side in SIDES for band in _BANDS),
    ]
    steps = boxes[neighbours[:, BELOW], 1] - boxes[:, 1]
    usual_step = weighted_quantile(steps, lengths * (steps > 0) + 1e-9, 0.4)
    for side, other in enumerate(neighbours.T):
        near, far = (1, 3, 0, 2)[side], (3, 1, 2, 0)[side]
        gaps = (boxes[other, far] - boxes[:, near]) * (1 if side % 2 else -1)
        offsets, is_across = boxes[other] - boxes, side >= LEFT
        shifts = offsets[:, 1::2] if is_across else offsets[:, ::2]
        between = _beside(boxes, side, 0, gaps.clip(0, 200))
        link = [
            _squashed(gaps),
            np.tanh(2 * (gaps - (1 if is_across else usual_step - 1))),
            _squashed(shifts),
            np.tanh(3 * np.abs([*shifts.T, shifts.mean(axis=1)]).T),
            np.tanh(3 * (type_[other] - type_)),
            fonts[other] == fonts,
            neighbours[other, side ^ 1] == np.arange(len(other)),
            np.tanh(_ink(sums, unit * between) ** 2 * gaps.clip(1) * unit),
            np.ones(len(other)),
        ]
        features.append(np.column_stack(link) * (other != np.arange(len(other)))[:, None])
    return np.column_stack(features).astype(np.float32), neighbours


def _neighbours(boxes: np.ndarray) -> np.ndarray:
    order = (boxes[:, 1] + boxes[:, 3]).argsort(kind="stable")
    found = np.empty((len(boxes), 4), int)
    for start in range(0, len(boxes), _AT_ONCE):
        own = order[start : start + _AT_ONCE]
        others = order[max(0, start - _REACH) : start + _AT_ONCE + _REACH]
        left, top, right, bottom = boxes[own].T.astype(np.float32)[:, :, None]
        lefts, tops, rights, bottoms = boxes[others].T.astype(np.float32)
        across, down = (lefts + rights - left - right) / 2, (tops + bottoms - top - bottom) / 2
        gaps = np.maximum(lefts - right, left - rights), np.maximum(tops - bottom, top - bottoms)
        in_column = (gaps[0] < 0.2) & (gaps[1] > -0.5 * np.minimum(bottom - top, bottoms - tops))
        in_row = (gaps[1] < -0.1) & ~in_column & (own[:, None] != others)
        costs = gaps[1] + np.minimum(0.1 * np.abs(lefts - left), 0.5), gaps[0] + 2 * np.abs(down)
        masks = in_column & (down < 0), in_column & (down > 0), across < 0, across > 0
        for side, mask in enumerate(masks):
            is_there = mask & in_row if side >= LEFT else mask
            best = np.where(is_there, costs[side // 2], np.inf).argmin(axis=1)
            found[own, side] = np.where(is_there.any(axis=1), others[best], own)
    return found


def _beside(boxes: np.ndarray, side: int, near: float, far: float | np.ndarray) -> np.ndarray:
    """The areas on one side of the boxes, between two distances."""
    edge, sign = (1, 3, 0, 2)[side], 1 if side % 2 else -1
    areas = boxes.copy()
    areas[:, edge], areas[:, edge ^ 2] = (boxes[:, edge] + sign * one for one in (far, near))
    return areas


def _ink(sums: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The root of the share of each area that has ink. `sums` is the page's summed-area table."""
    limits = np.tile(np.subtract(sums.shape[::-1], 1), 2)
    left, top, right, bottom = np.clip(np.add(areas, (0, 0, 1, 1)), 0, limits).astype(int).T
    inked = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.asarray(np.sqrt(inked.clip(0) / np.maximum(1, (right - left) * (bottom - top))))


def _squashed(lengths: np.ndarray) -> np.ndarray:
    return np.asarray(np.arcsinh(lengths) / 2)
