"""Reading the lines that a detector found, and placing their words by the alignment of CTC."""

import math
import re
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.pages.geometry import Box, LineShape, quantile
from ocrzoo.pages.page import Word
from ocrzoo.pages.recognition.alignment import Spelling, spell
from ocrzoo.pages.recognition.strips import Strip, StripCutter
from ocrzoo.pages.recognition.trimming import Trimmed, trim
from ocrzoo.text.decoding.direction import logical_order
from ocrzoo.text.preprocess.bounds import ink_box
from ocrzoo.text.reader import PixelReader

_DOUBT = 0.12  # a page may be upside down if its characters' mean log-probability is lower by this
_TRIED = 6  # lines are then read upside down too
_FOR_EACH_LETTER = 0.25  # turned text is mostly read as a few stray marks, which are likely enough
_UPRIGHT = 3.0  # the log-odds that a page is upright, if it reads as well both ways
_FAINT = 0.22  # of the contrast of a page's text: a line with less shows through the paper
_PALE, _UNSURE = 0.55, 0.15  # so does a line with less contrast than this, and more doubt than that
_CLEAR = 0.05  # the doubt of a line that reads well
_ENOUGH_LETTERS = 100
_LONGEST_BIT = 5  # heights
_BULLET = "\N{BULLET}"
_WORD, _GAP = re.compile(r"\S+"), re.compile(b"\0+")


class ReadLine(NamedTuple):
    shape: LineShape
    strip: Strip
    trimmed: Trimmed
    spelling: Spelling


def read_lines(
    reader: PixelReader, page: Image.Image, shapes: Sequence[LineShape]
) -> list[ReadLine]:
    strips = list(map(StripCutter(page).cut, shapes))
    trimmed = [trim(strip, reader.preprocess) for strip in strips]
    spellings = spell(reader, [one.pixels for one in trimmed])
    return list(map(ReadLine, shapes, strips, trimmed, map(_with_bullet, spellings, trimmed)))


def _with_bullet(spelling: Spelling, trimmed: Trimmed) -> Spelling:
    """A solid dot that stands alone at the start is a bullet, whatever it was read as."""
    text, places, logs = spelling
    if not text[:1].strip() or text[1:2].strip():
        return spelling
    pixels = trimmed.pixels[0]
    ink = pixels[:, : round([*places, 1][1] * pixels.shape[1])] < (int(pixels.min()) + 255) // 2
    if not (box := ink_box(ink)) or not 0.6 < box.width / box.height < 1.4:
        return spelling
    is_solid = box.of(ink).mean() > 0.66 and (ink[:, 1:] > ink[:, :-1]).sum(axis=1).max() <= 1
    return Spelling(_BULLET + text[1:], places, [0.0, *logs[1:]]) if is_solid else spelling


def is_upside_down(reader: PixelReader, lines: Sequence[ReadLine]) -> bool:
    """Whether a page's longest lines read better when they are turned."""
    longest = sorted(lines, key=lambda one: -one.trimmed.pixels.shape[2] * one.shape.score**4)[
        :_TRIED
    ]

    def evidence(spellings: Sequence[Spelling], for_each_letter: float) -> float:
        return sum(sum(one.logs) + for_each_letter * one.letters for one in spellings)

    if evidence(standing := [one.spelling for one in longest], _DOUBT) > 0:
        return False
    turned = spell(reader, [one.trimmed.pixels[:, ::-1, ::-1] for one in longest])
    upright = evidence(standing, _FOR_EACH_LETTER)
    return evidence(turned, _FOR_EACH_LETTER) > max(upright, 0.5 * upright) + _UPRIGHT


def legible_share(lines: Sequence[ReadLine]) -> float:
    """The fraction of the letters that stand in sure lines. With too few to tell, it is NaN."""
    letters = sum(one.spelling.letters for one in lines)
    sure = sum(one.spelling.letters for one in lines if one.spelling.doubt < _UNSURE)
    return sure / letters if letters >= _ENOUGH_LETTERS else math.nan


def part_from_facing_page(
    lines: Sequence[ReadLine], size: tuple[int, int]
) -> tuple[list[ReadLine], list[ReadLine]]:
    """The page's own lines, and the bits of words that the image's edge has cut off another's."""
    if not lines:
        return [], []
    ends = np.array([one.shape.points[[0, -1]] for one in lines])
    heights, lengths = np.array([(one.shape.height, one.shape.length) for one in lines]).T
    is_long, is_bit = lengths > 2 * _LONGEST_BIT * heights, np.zeros(len(lines), bool)
    for room in np.hstack([ends.min(axis=1), size - ends.max(axis=1)]).T:  # to each edge
        is_short = room + lengths < _LONGEST_BIT * heights
        is_cut = is_short & (room < 0.5 * heights)
        text = "".join(lines[number].spelling.text for number in np.flatnonzero(is_cut))
        # The amounts of a tightly cropped receipt touch the edge too, but are not small letters.
        if (
            is_cut.sum() >= 5
            and is_long.sum() >= 10
            and sum(map(str.islower, text)) > len(text) / 2
        ):
            reach = (room + lengths + heights)[is_cut].max()
            is_bit |= is_short & (room < reach) & (room[is_long].min() > reach)
    return list(compress(lines, ~is_bit)), list(compress(lines, is_bit))


def only_text(lines: Sequence[ReadLine]) -> list[ReadLine]:
    """Leave out specks, parts of pictures, and the text that shows through from another page."""
    if not (lines := list(filter(_is_text, lines))):
        return []
    measures = [(one.trimmed.contrast, one.spelling.letters, one.spelling.doubt) for one in lines]
    contrasts, letters, doubts = np.array(measures).T
    # On a title page, more letters may show through than are printed, but they read badly.
    usual = quantile(contrasts, (letters + 1) * np.exp(-doubts / _UNSURE), 0.75)
    return [
        line
        for line in lines
        if line.trimmed.contrast >= usual * (_PALE if line.spelling.doubt > _UNSURE else _FAINT)
        or (line.spelling.doubt < _CLEAR and _is_on_a_screen(line.strip))
    ]


def _is_on_a_screen(strip: Strip) -> bool:
    """Paper has a grain. On a ground of one exact colour, pale text is meant to be read."""
    image = strip.image.convert("L")
    return max(image.histogram()) > 0.6 * image.width * image.height


def _is_text(line: ReadLine) -> bool:
    """Specks and parts of pictures give a few unsure characters, and a weak band."""
    text, letters, doubt = line.spelling.text, line.spelling.letters, line.spelling.doubt
    score = line.shape.score
    if not letters:
        return 0 < len(text.strip(f" {_BULLET}.")) < 4 and score > 0.85 and doubt < 0.2
    if letters == 1 and score < 0.6:
        return False
    if letters == 1 and text.islower():
        return score > 0.85 and doubt < 0.2
    return doubt < 0.25 or (doubt < 0.85 and score - 0.4 * doubt + min(letters, 15) / 60 > 0.62)


def place_words(reader: PixelReader, line: ReadLine, size: tuple[int, int]) -> list[Word]:
    """The words of a line from left to right, on a page of this width and height."""
    (text, places, logs), inked = line.spelling, line.trimmed.inked.tobytes()
    spans, width = [found.span() for found in _WORD.finditer(text)], len(inked)
    edges = [max(0, inked.find(1))]
    for (_, stop), (start, _) in pairwise(spans):
        # The network places a character only roughly. Words part at the widest gap in the ink.
        left, right = int(places[stop - 1] * width), int(places[start] * width) + 1
        gaps = (gap.span() for gap in _GAP.finditer(inked, left, right))
        edges += max(gaps, key=lambda gap: gap[1] - gap[0], default=[(left + right) // 2] * 2)
    edges.append(max(edges[-1], inked.rfind(1)) + 1)
    ends = line.strip.on_page(np.add(edges, line.trimmed.left)).reshape(-1, 2, 2)
    height, angle = line.shape.height, math.radians(line.shape.angle)
    reach = 0.56 * height * abs(math.sin(angle)), 0.56 * height * abs(math.cos(angle))
    boxes = Box.within(np.hstack([ends.min(axis=1) - reach, ends.max(axis=1) + reach]), size)
    return [
        Word(
            logical_order(text[start:stop]) if reader.right_to_left else text[start:stop],
            reader.calibration(math.exp(sum(logs[max(0, start - 1) : stop]))),
            box,
            LineShape(points, height),
        )
        for (start, stop), points, box in zip(spans, ends, boxes, strict=True)
    ]
