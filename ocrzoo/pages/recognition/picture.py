"""Finding and reading the lines in the picture of a page."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import LineShape, by_direction
from ocrzoo.imaging.strips import StripCutter
from ocrzoo.limits import MAX_PAGE_LINES
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.detection.refining import fitted, merged
from ocrzoo.pages.recognition.lines import ReadLine, read_lines
from ocrzoo.pages.recognition.spelling import Spelling
from ocrzoo.pages.recognition.turning import Improve, read_right_side_up
from ocrzoo.text.reader import PixelReader

_SIGHTINGS = 3  # so often a glyph is read, unless a reading confirms it sooner


def read_picture(
    detector: LineDetector,
    reader: PixelReader,
    image: Image.Image,
    grey: Image.Image,
    angle: float | None = None,
    improve: Improve = list,
) -> list[ReadLine]:
    """The lines that are found in `grey`. A reader of colours takes them from `image`.

    `improve` may replace the reader's readings by better ones.
    """
    shapes = detector.find(grey, angle)
    if len(shapes) > MAX_PAGE_LINES:
        raise DataError(f"it has more than the limit of {MAX_PAGE_LINES:,} lines")
    read = partial(_read, reader, StripCutter(grey if reader.preprocess.channels == 1 else image))
    lines, pixels = [], np.asarray(grey) if shapes else np.empty(0)
    for group in by_direction(shapes):
        whole = [fitted(pixels, shape) for shape in merged([shapes[number] for number in group])]
        lines += read_right_side_up(whole, read, improve)
    return lines


def read_own_text(reader: PixelReader, image: Image.Image, spelling: Spelling) -> list[ReadLine]:
    """Let readings of the picture vote on the `spelling`, and give those of its wrong runs."""
    read = partial(_read, reader, StripCutter(image))
    for sightings in range(1, _SIGHTINGS + 1):
        spelling.vote(read(spelling.samples(sightings)))
    lines: dict[int, ReadLine] = {}
    # These readings vote too, and may show further glyphs to be wrong.
    while runs := {n: shape for n, shape in spelling.wrong_runs().items() if n not in lines}:
        lines |= zip(runs, read([*runs.values()]), strict=True)
        spelling.vote(lines[number] for number in runs)
    return [lines[number] for number in spelling.wrong_runs()]


def _read(reader: PixelReader, page: StripCutter, shapes: Sequence[LineShape]) -> list[ReadLine]:
    return read_lines(reader, [page.cut(shape) for shape in shapes], shapes)
