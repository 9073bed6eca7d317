"""A page of a PDF as the lines that it has as text, and pictures of whatever else it shows."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ocrzoo.imaging.geometry import Box
from ocrzoo.pages.input.pdf.own_text import PdfText
from ocrzoo.pages.input.pdf.rendering import ShownPage
from ocrzoo.pages.page import Line, OwnText
from ocrzoo.pages.recognition.font_check import garbled_fonts, with_all_characters
from ocrzoo.text.reader import PixelReader

_CORNER = 24  # grey levels, by which a pixel's neighbours differ from those of a straight edge
_BLOCK, _LEAST_CORNERS = 16, 10  # pixels along a square's side, and the corners of text in it
_MOST_REGIONS = 6


class PdfPage(NamedTuple):
    """A page that is taken apart.

    Attributes:
        lines: The visible text that is taken as it is.
        pictures: The parts of the page that may show other text, each with its top left corner.
        rules: A grey picture of any size that shows the page's rules, unless `pictures` does.
    """

    size: tuple[int, int]
    own_text: OwnText
    lines: list[Line]
    pictures: list[tuple[Image.Image, tuple[int, int]]]
    rules: Image.Image | None = None


def take_apart(page: ShownPage, reader: PixelReader, redo: bool) -> PdfPage:
    """With `redo`, no text is taken, and the picture shows all of it."""
    text = PdfText(page)
    garbled = garbled_fonts(text, page.size[0], reader) if text.shown else set()
    lines = text.lines([word for word in text.shown if word.run.font not in garbled])
    own = OwnText(
        tuple(line.shape for line in lines),
        tuple(line.shape for line in text.lines(text.hidden)),
        is_covered=any(not word.run.is_invisible for word in text.hidden),
        is_garbled=bool(garbled),
    )
    if redo or not lines or not text.background:
        return PdfPage(page.size, own, [], [(text.without((), page.scale), (0, 0))])
    lines = [with_all_characters(line, text, page.size[0], reader) for line in lines]
    is_whole = bool(garbled) or page.has_scan
    regions = [Box(0, 0, *page.size)] if is_whole else _busy_regions(text.background, page.size)
    rest = text.without(text.fonts - garbled, page.scale) if regions else None
    pictures = [(rest.crop(box), (box.left, box.top)) for box in regions if rest]
    return PdfPage(page.size, own, lines, pictures, text.background)


def _busy_regions(background: Image.Image, size: tuple[int, int]) -> list[Box]:
    """Where there are many corners and curves. Rules and plain areas have hardly any."""
    pixels = np.asarray(background, np.int16)
    if min(pixels.shape) < 2:
        return []
    corners = (np.abs(np.diff(np.diff(pixels, axis=0))) > _CORNER).view(np.uint8)
    for axis in (0, 1):
        corners = np.add.reduceat(corners, range(0, corners.shape[axis], _BLOCK), axis, np.uint16)
    is_busy = ndimage.binary_dilation(corners >= _LEAST_CORNERS, np.ones((3, 5)))
    found = ndimage.find_objects(ndimage.label(is_busy)[0])
    edges = np.array([(x.start, y.start, x.stop, y.stop) for y, x in found]).reshape(-1, 4)
    boxes = Box.within(edges * _BLOCK * size[0] / background.width, size)
    overlap = any(
        _overlap(one, other) for n, one in enumerate(boxes[:_MOST_REGIONS]) for other in boxes[:n]
    )
    return [Box.around(boxes)] if overlap or len(boxes) > _MOST_REGIONS else boxes


def _overlap(one: Box, other: Box) -> bool:
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom
