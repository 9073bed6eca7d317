"""Reading the lines that a detector found, and placing their words by the alignment of CTC."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from ocrzoo.imaging.geometry import Box, LineShape
from ocrzoo.imaging.strips import Strip
from ocrzoo.limits import MAX_WIDTH
from ocrzoo.pages.page import Word
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding.alignment import CtcAlignment
from ocrzoo.text.reader import PixelReader

_GAP = re.compile(b"\0+")


class ReadLine(NamedTuple):
    """A line after each step: found, cut out, prepared for the recogniser, and decoded."""

    shape: LineShape
    strip: Strip
    pixels: np.ndarray
    columns: tuple[int, int]  # of the strip, that `pixels` show
    alignment: CtcAlignment
    reader: PixelReader
    is_second_reading: bool = False  # by another reader, which was sure enough to replace the first


def read_lines(
    reader: PixelReader, strips: Sequence[Strip], shapes: Sequence[LineShape]
) -> list[ReadLine]:
    preprocess, pixels, columns = reader.preprocess, [], []
    for strip in strips:
        crop = preprocess.crop(strip.image)
        excess = preprocess.width_for(crop.image.size) / (MAX_WIDTH - preprocess.step)
        size = int(crop.image.width / excess), crop.image.height
        pixels.append(preprocess.resize(crop.image.resize(size) if excess > 1 else crop.image))
        columns.append(crop.columns or (0, strip.image.width))
    return list(
        map(ReadLine, shapes, strips, pixels, columns, reader.align(pixels), repeat(reader))
    )


def place_words(line: ReadLine, size: tuple[int, int]) -> list[Word]:
    """A line's words and their letters from left to right, on a page of this width and height."""
    text, words = line.alignment.text, line.alignment.words()
    left, right = line.columns
    edges = left + np.array(_word_edges(line, words)) * (right - left) / line.pixels.shape[2]
    ends = line.strip.on_page(edges).reshape(-1, 2, 2)
    height, angle = line.shape.height, math.radians(line.shape.angle)
    reach = 0.56 * height * abs(math.sin(angle)), 0.56 * height * abs(math.cos(angle))
    boxes = Box.within(np.hstack([ends.min(axis=1) - reach, ends.max(axis=1) + reach]), size)
    return [
        Word(
            text[start:stop],
            line.reader.word_calibration(likelihood * (UNKNOWN not in text[start:stop])),
            box,
            LineShape(points, height),
        )
        for (start, stop, likelihood), points, box in zip(words, ends, boxes, strict=True)
    ]


def _word_edges(line: ReadLine, words: list[tuple[int, int, float]]) -> list[float]:
    """The columns of `line.pixels` at which the words begin and end."""
    _, height, width = line.pixels.shape
    # The middle rows have no ink of the lines above and below.
    darkest = line.pixels[0, height // 4 : -height // 5].min(axis=0)
    inked, places = (
        (darkest < (int(darkest.min()) + int(darkest.max())) // 2).tobytes(),
        line.alignment.places,
    )
    # Rules may stand in the margins of a strip, so the detector's ends are the limit.
    scale, margin = width / (line.columns[1] - line.columns[0]), line.strip.margin
    first = max(0, int((0.6 * margin - line.columns[0]) * scale))
    last = int((line.strip.image.width - 0.6 * margin - line.columns[0]) * scale)
    edges: list[float] = [max(first, inked.find(1, first))]
    for (_, stop, _), (start, _, _) in pairwise(words):
        # The network places a character only roughly. Split words at the widest gap in the ink.
        left, right = int(places[stop - 1] * width), int(places[start] * width) + 1
        gaps = (gap.span() for gap in _GAP.finditer(inked, left, right))
        edges += max(gaps, key=lambda gap: gap[1] - gap[0], default=[(left + right) // 2] * 2)
    return [*edges, max(edges[-1], inked.rfind(1, 0, last)) + 1]
