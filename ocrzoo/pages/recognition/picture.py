"""From the picture of a page to the runs of words that it shows."""

import functools
import math

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import Box, by_direction
from ocrzoo.imaging.strips import StripCutter
from ocrzoo.limits import MAX_PAGE_LINES
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.detection.refining import fitted, merged
from ocrzoo.pages.page import Line, PageWarning
from ocrzoo.pages.recognition.drop_caps import with_drop_caps
from ocrzoo.pages.recognition.filtering import filter_lines
from ocrzoo.pages.recognition.lines import ReadLine, place_words, read_lines
from ocrzoo.pages.recognition.turning import with_right_side_up
from ocrzoo.text.decoding.alphabets import in_one_alphabet, main_alphabet
from ocrzoo.text.decoding.direction import logical_order, typing_places
from ocrzoo.text.reader import PixelReader


def read_picture(
    detector: LineDetector,
    reader: PixelReader,
    image: Image.Image,
    grey: Image.Image,
    area: int = 0,
) -> tuple[list[Line], list[PageWarning]]:
    """The lines in no particular order. `grey` is the image as `grey_page` gives it.

    If the image is a part of a page, `area` has the number of that page's pixels.
    """
    shapes = detector.find(grey, None, area)
    if len(shapes) > MAX_PAGE_LINES:
        raise DataError(f"it has more than the limit of {MAX_PAGE_LINES:,} lines")
    page = StripCutter(grey if reader.preprocess.channels == 1 else image)
    read, pixels, lines = functools.partial(read_lines, reader, page), np.asarray(grey), []
    for group in by_direction(shapes):
        whole = merged([shapes[number] for number in group])
        lines += with_right_side_up(read([fitted(pixels, shape) for shape in whole]), read)
    lines, warnings = filter_lines(with_drop_caps(lines, reader, grey), image.size)
    if reader.reads_any_print:
        alphabet = main_alphabet("".join(line.alignment.text for line in lines))
        lines = [_respelt(line, alphabet) for line in lines]
    return [_line(reader, line, image.size) for line in lines], warnings


def _respelt(line: ReadLine, alphabet: str | None) -> ReadLine:
    text = in_one_alphabet(line.alignment.text, alphabet)
    return line._replace(alignment=line.alignment._replace(text=text))


def _line(reader: PixelReader, line: ReadLine, size: tuple[int, int]) -> Line:
    words, text = place_words(reader, line, size), " ".join(line.alignment.text.split())
    if reader.right_to_left:
        places, text = typing_places(text.split()), logical_order(text)
        words = [words[number] for number in np.argsort(places, kind="stable")]
    confidence = reader.calibration(math.exp(sum(line.alignment.log_probs)))
    confidence = min(confidence, *(word.confidence for word in words))
    box = Box.around(word.box for word in words)
    return Line(text, confidence, box, tuple(words), (line.shape,), "ocr", _stroke_width(line))


def _stroke_width(line: ReadLine) -> float:
    """In the page's pixels, from the rows through the middle of the small letters."""
    _, height, width = line.pixels.shape
    ink = 255 - line.pixels[0, height * 7 // 16 : height * 10 // 16].astype(np.float32)
    strokes = np.abs(np.diff(ink)).sum() / 2
    return float(ink.sum() / max(strokes, 1) * line.shape.length / width)
