"""Reading a drop cap, and joining it to the word that it begins."""

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import Box, LineShape
from ocrzoo.imaging.strips import StripCutter
from ocrzoo.imaging.tones import Tones
from ocrzoo.pages.recognition.lines import ReadLine, read_lines
from ocrzoo.text.decoding.alignment import CtcAlignment
from ocrzoo.text.reader import PixelReader

_LEAST_SIZE = 1.5  # of a drop cap, over the height of the lines beside it
_WIDEST_GAP = 1.5  # between the two, in the heights of those lines
_WIDEST = 2.2  # of a drop cap's band, over its height
_LEVEL = 5.0  # degrees


def with_drop_caps(lines: list[ReadLine], reader: PixelReader, page: Image.Image) -> list[ReadLine]:
    """A large capital with two lines or more close to its right goes in front of the first."""
    kept, shapes = dict(enumerate(lines)), [line.shape for line in lines]
    starts = np.array([shape.points[0] for shape in shapes])
    heights = np.array([shape.height for shape in shapes])
    for number, shape in enumerate(shapes):
        if shape.length > _WIDEST * shape.height or abs(shape.angle) > _LEVEL:
            continue
        gaps, depths = (starts - shape.points[-1]).T
        is_beside = (np.abs(gaps) < _WIDEST_GAP * heights) & (np.abs(depths) < 0.6 * shape.height)
        beside = np.flatnonzero(is_beside & (heights * _LEAST_SIZE < shape.height))
        if len(beside) < 2 or not kept.keys() >= {number, *beside.tolist()}:
            continue
        first = int(beside[depths[beside].argmin()])
        left, height = shape.points[0, 0] - heights[first] / 4, heights[first]
        top, (right, bottom) = starts[first, 1] - 0.7 * height, starts[beside].max(axis=0)
        box = np.clip((left, top, right - height / 7, bottom + height / 2), 0, None).round()
        whole = _to_the_end_of_its_ink(page, Box(*map(int, box)), round(height / 3))
        joined = _joined(reader, page, whole, [shapes[n] for n in (first, *beside)])
        if joined:
            kept |= dict(zip(beside.tolist(), joined[1:], strict=True)) | {first: joined[0]}
            del kept[number]
    return list(kept.values())


def _to_the_end_of_its_ink(page: Image.Image, box: Box, reach: int) -> Box:
    """The lines' bands may begin inside the letter. A rest of it would be read as an I."""
    if min(box.width, box.height, reach) < 2:
        return box
    beyond = np.asarray(page.crop((box.right, box.top, box.right + reach, box.bottom)))
    is_blank = beyond.min(axis=0) > Tones.of(page.crop(box)).threshold(0.15)
    return box._replace(right=box.right + int(is_blank.argmax()))


def _joined(
    reader: PixelReader, page: Image.Image, box: Box, beside: list[LineShape]
) -> list[ReadLine]:
    """The lines beside a box, the first with the box's letter before it. Without one, none.

    The letter and the lines reach into each other's strips, so each is read without the other.
    """
    if min(box.width, box.height) < 2:
        return []
    crop, rest = page.crop(box), page.copy()
    (capital,) = reader.align([reader.preprocess(crop)])
    if len(capital.text) != 1 or not capital.text.isalpha():
        return []
    rest.paste(Tones.of(crop).paper, box)
    first, *others = read_lines(reader, list(map(StripCutter(rest).cut, beside)), beside)
    text, places, log_probs = first.alignment
    if not text[:1].isalpha():
        return []
    letter = capital.text.upper()[0]
    joined = CtcAlignment(letter + text, [0.0, *places], [*capital.log_probs, *log_probs])
    return [first._replace(alignment=joined), *others]
