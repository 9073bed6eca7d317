"""Finding and reading the lines in the picture of a page."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import LineShape, by_direction
from ocrzoo.imaging.strips import StripCutter
from ocrzoo.limits import MAX_PAGE_LINES
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.detection.refining import fitted, merged
from ocrzoo.pages.recognition.lines import ReadLine, read_lines
from ocrzoo.pages.recognition.spelling import Coverage, Spelling
from ocrzoo.pages.recognition.turning import with_right_side_up
from ocrzoo.text.reader import PixelReader


def read_picture(
    detector: LineDetector,
    reader: PixelReader,
    image: Image.Image,
    grey: Image.Image,
    spelling: Spelling,
    everything: bool = False,
) -> list[ReadLine]:
    """The readings vote on the `spelling`. `grey` is the image as `grey_page` gives it.

    Unless `everything` is wanted, a line that the PDF spells in glyphs of other lines is not read.
    """
    shapes, pixels = detector.find(grey), np.asarray(grey)
    if len(shapes) > MAX_PAGE_LINES:
        raise DataError(f"it has more than the limit of {MAX_PAGE_LINES:,} lines")
    page = StripCutter(grey if reader.preprocess.channels == 1 else image)
    # Other text is read without the PDF's own, which may lie across it as a watermark does.
    bare = spelling.own.background
    other = StripCutter(bare) if bare and reader.preprocess.channels == 1 else page

    def read(some: Sequence[LineShape]) -> list[ReadLine]:
        return read_lines(
            reader, [(page if spelling.spells(s) else other).cut(s) for s in some], some
        )

    lines = []
    for group in by_direction(shapes):
        unread = [shapes[number] for number in group]
        # If a glyph turns out to be wrong, the other lines that have it are needed too.
        while chosen := {n for n, s in enumerate(unread) if everything or spelling.needs(s)}:
            whole = merged([unread[number] for number in sorted(chosen)])
            new = with_right_side_up(read([fitted(pixels, shape) for shape in whole]), read)
            spelling.vote(new)
            lines += new
            unread = [shape for number, shape in enumerate(unread) if number not in chosen]
    found = Coverage((), (line.shape.box(grey.size) for line in lines if spelling.wrong), grey.size)
    wrong = (one.word for run in spelling.own.runs for one in run if one in spelling.wrong)
    return lines + read([w.shape for w in wrong if w.text[1:] and found.share(w.shape) < 0.5])
