"""Finding pages that are cut from one sheet, as the halves of a scanned spread often are.

Such a page holds the other half too, beyond its edge, where no search of its objects can tell.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pypdfium2 as pdfium

from ocrzoo.pages.input.pdf.files import open_page
from ocrzoo.pages.input.pdf.rendering import placed_parts
from ocrzoo.pages.input.sources import PageSource

_MOSTLY = 0.85  # of a picture must lie on a page for the rest to be taken as its margin


class _Part(NamedTuple):
    """A picture, a piece of text or a path, with its place on a page and the share that shows."""

    identity: tuple[float, ...]
    place: tuple[int, ...]
    share: float


def pages_that_hide_others(sources: Sequence[PageSource]) -> set[int]:
    """The numbers of those of these pages of one PDF that hold what an omitted page shows."""
    content, count = sources[0].content, sources[0].pages
    hidden: dict[tuple[float, ...], list[tuple[int, _Part]]] = {}
    for source in sources:
        for part in _parts(content, source.number, count):
            if part.share < _MOSTLY:
                hidden.setdefault(part.identity, []).append((source.number, part))
    omitted = set(range(1, count + 1)) - {source.number for source in sources}
    return {
        number
        for other in (omitted if hidden else ())
        for shown in _parts(content, other, count)
        for number, part in hidden.get(shown.identity, ())
        if shown.share and shown.place != part.place
    }


def _parts(content: str | bytes, number: int, count: int) -> list[_Part]:
    with open_page(content, number, count) as page:
        return list(_measured(page))


def _measured(page: pdfium.PdfPage) -> Iterator[_Part]:
    page_left, page_bottom, page_right, page_top = page.get_bbox()
    for part, matrix in placed_parts(page):
        left, bottom, right, top = matrix.on_rect(*part.get_bounds())
        width = min(right, page_right) - max(left, page_left)
        height = min(top, page_top) - max(bottom, page_bottom)
        share = float(width >= 0 and height >= 0)
        if part.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE:
            length = pdfium.raw.FPDFImageObj_GetImageDataRaw(part.raw, None, 0)
            identity = (*part.get_px_size(), length)
            share *= width * height / ((right - left) * (top - bottom) or math.inf)
        else:
            identity = (part.type, *part.get_bounds())
        edges = (left - page_left, bottom - page_bottom, right - page_right, top - page_top)
        yield _Part(identity, tuple(map(round, edges)), share)
