"""Reading the lines that a detector found, and placing their words by the alignment of CTC."""

import math
import re
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.pages.geometry import Box, LineShape, weighted_quantile
from ocrzoo.pages.page import Word
from ocrzoo.pages.recognition.alignment import CtcAlignment, align
from ocrzoo.pages.recognition.strips import Strip, StripCutter
from ocrzoo.pages.recognition.trimming import Trimmed, trim
from ocrzoo.text.decoding.direction import logical_order
from ocrzoo.text.preprocess.bounds import ink_box
from ocrzoo.text.reader import PixelReader

_UPRIGHT_NLL = 0.12  # a page whose letters have a higher mean NLL may be upside down
_LINES_TO_TURN = 6  # so many of its lines are then read upside down too
_LETTER_BONUS = 0.25  # turned text is mostly read as a few stray marks, which are likely enough
_UPRIGHT_LOG_ODDS = 3.0  # the prior that a page is upright, if it reads as well both ways
_SURE_NLL, _UNSURE_NLL = 0.05, 0.15  # a line reads well below the first, and badly above the second
# With less than this share of the contrast of the page's text, a line shows through the paper.
_FAINT, _PALE = 0.22, 0.55  # for any line, and for one that reads badly
_ENOUGH_LETTERS = 100
_LONGEST_FRAGMENT = 5  # line heights, of what shows of a line on the facing page
_BULLET = "\N{BULLET}"
_WORD, _GAP = re.compile(r"\S+"), re.compile(b"\0+")


class ReadLine(NamedTuple):
    """A line after each step: found, cut out, prepared for the recogniser, and decoded."""

    shape: LineShape
    strip: Strip
    trimmed: Trimmed
    alignment: CtcAlignment


def read_lines(
    reader: PixelReader, page: Image.Image, shapes: Sequence[LineShape]
) -> list[ReadLine]:
    strips = list(map(StripCutter(page).cut, shapes))
    trimmed = [trim(strip, reader.preprocess) for strip in strips]
    alignments = align(reader, [one.pixels for one in trimmed])
    return list(map(ReadLine, shapes, strips, trimmed, map(_with_bullet, alignments, trimmed)))


def _with_bullet(alignment: CtcAlignment, trimmed: Trimmed) -> CtcAlignment:
    """A solid dot that stands alone at the start is a bullet, whatever it was read as."""
    text, places, log_probs = alignment
    if not text[:1].strip() or text[1:2].strip():
        return alignment
    pixels = trimmed.pixels[0]
    ink = pixels[:, : round([*places, 1][1] * pixels.shape[1])] < (int(pixels.min()) + 255) // 2
    box = ink_box(ink)
    if not box or not 0.6 < box.width / box.height < 1.4:
        return alignment
    is_solid = box.of(ink).mean() > 0.66 and (ink[:, 1:] > ink[:, :-1]).sum(axis=1).max() <= 1
    bullet = CtcAlignment(_BULLET + text[1:], places, [0.0, *log_probs[1:]])
    return bullet if is_solid else alignment


def is_upside_down(reader: PixelReader, lines: Sequence[ReadLine]) -> bool:
    """Whether a page's longest lines read better when they are turned."""
    by_length = sorted(lines, key=lambda line: -line.trimmed.pixels.shape[2] * line.shape.score**4)
    longest = by_length[:_LINES_TO_TURN]

    def evidence(alignments: Sequence[CtcAlignment], letter_bonus: float) -> float:
        return sum(sum(line.log_probs) + letter_bonus * line.letters for line in alignments)

    as_found = [line.alignment for line in longest]
    if evidence(as_found, _UPRIGHT_NLL) > 0:
        return False
    turned = align(reader, [line.trimmed.pixels[:, ::-1, ::-1] for line in longest])
    upright = evidence(as_found, _LETTER_BONUS)
    return evidence(turned, _LETTER_BONUS) > max(upright, 0.5 * upright) + _UPRIGHT_LOG_ODDS


def legible_share(lines: Sequence[ReadLine]) -> float:
    """The fraction of the letters that stand in sure lines. With too few to tell, it is NaN."""
    letters = sum(line.alignment.letters for line in lines)
    sure = sum(line.alignment.letters for line in lines if line.alignment.mean_nll < _UNSURE_NLL)
    return sure / letters if letters >= _ENOUGH_LETTERS else math.nan


def split_off_facing_page(
    lines: Sequence[ReadLine], size: tuple[int, int]
) -> tuple[list[ReadLine], list[ReadLine]]:
    """The page's own lines, and the bits of words that the image's edge has cut off another's."""
    if not lines:
        return [], []
    ends = np.array([line.shape.points[[0, -1]] for line in lines])
    heights, lengths = np.array([(line.shape.height, line.shape.length) for line in lines]).T
    is_long, is_fragment = lengths > 2 * _LONGEST_FRAGMENT * heights, np.zeros(len(lines), bool)
    for room in np.hstack([ends.min(axis=1), size - ends.max(axis=1)]).T:  # to each edge
        is_short = room + lengths < _LONGEST_FRAGMENT * heights
        is_cut = is_short & (room < 0.5 * heights)
        text = "".join(lines[number].alignment.text for number in np.flatnonzero(is_cut))
        # The amounts of a tightly cropped receipt touch the edge too, but are not small letters.
        is_lower_case = sum(map(str.islower, text)) > len(text) / 2
        if is_cut.sum() >= 5 and is_long.sum() >= 10 and is_lower_case:
            reach = (room + lengths + heights)[is_cut].max()
            is_fragment |= is_short & (room < reach) & (room[is_long].min() > reach)
    return list(compress(lines, ~is_fragment)), list(compress(lines, is_fragment))


def only_text(lines: Sequence[ReadLine]) -> list[ReadLine]:
    """Leave out specks, parts of pictures, and the text that shows through from another page."""
    lines = list(filter(_is_text, lines))
    if not lines:
        return []
    contrasts = np.array([line.trimmed.contrast for line in lines])
    letters, nlls = np.array([(one.alignment.letters, one.alignment.mean_nll) for one in lines]).T
    # On a title page, more letters may show through than are printed, but they read badly.
    usual = weighted_quantile(contrasts, (letters + 1) * np.exp(-nlls / _UNSURE_NLL), 0.75)
    is_dark = contrasts >= usual * np.where(nlls > _UNSURE_NLL, _PALE, _FAINT)
    return [
        line
        for line, dark, nll in zip(lines, is_dark, nlls, strict=True)
        if dark or (nll < _SURE_NLL and _is_on_a_screen(line.strip))
    ]


def _is_on_a_screen(strip: Strip) -> bool:
    """Paper has a grain. On a ground of one exact colour, pale text is meant to be read."""
    image = strip.image.convert("L")
    return max(image.histogram()) > 0.6 * image.width * image.height


def _is_text(line: ReadLine) -> bool:
    """Specks and parts of pictures give a few unsure characters, and a weak band."""
    text, letters, nll = line.alignment.text, line.alignment.letters, line.alignment.mean_nll
    score = line.shape.score
    if not letters:
        return 0 < len(text.strip(f" {_BULLET}.")) < 4 and score > 0.85 and nll < 0.2
    if letters == 1 and score < 0.6:
        return False
    if letters == 1 and text.islower():
        return score > 0.85 and nll < 0.2
    return nll < 0.25 or (nll < 0.85 and score - 0.4 * nll + min(letters, 15) / 60 > 0.62)


def place_words(reader: PixelReader, line: ReadLine, size: tuple[int, int]) -> list[Word]:
    """The words of a line from left to right, on a page of this width and height."""
    (text, places, log_probs), inked = line.alignment, line.trimmed.inked.tobytes()
    spans, width = [word.span() for word in _WORD.finditer(text)], len(inked)
    edges = [max(0, inked.find(1))]
    for (_, stop), (start, _) in pairwise(spans):
        # The network places a character only roughly. Split words at the widest gap in the ink.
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
            reader.calibration(math.exp(sum(log_probs[max(0, start - 1) : stop]))),
            box,
            LineShape(points, height),
        )
        for (start, stop), points, box in zip(spans, ends, boxes, strict=True)
    ]
