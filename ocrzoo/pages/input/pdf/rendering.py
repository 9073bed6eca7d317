"""Rendering a page of a PDF, at the resolution of its scan."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import PdfPage

from ocrzoo.errors import DataError
from ocrzoo.limits import MAX_PAGE_SIDE, MAX_PIXELS
from ocrzoo.pages.input.pdf.drawing import Drawing, masks
from ocrzoo.pages.input.pdf.files import OpenPdf
from ocrzoo.pages.input.pdf.objects import ObjectId, PdfObject, as_list, dictionaries, entry
from ocrzoo.pages.input.pdf.pictures import UNDECODABLE, check_picture, check_size, pixel_size

POINTS = 72  # in an inch
_ILLEGIBLE_DPI, _DRAWN_DPI, _MAX_DPI = 30, 200, 400
# A page may state a size that is far too small. Whatever dpi that gives, a drawn page gets this
# longer side, and a scan keeps up to so many pixels.
_DRAWN_SIDE, _SCAN_PIXELS = 1000, 4_000_000
_SCAN_SHARE = 0.2  # of the page, that pictures must cover to set its resolution
_LESS = 1 - 1e-5  # PDFium rounds sizes up, and one pixel too many would blur a scan
_XFA = "it is an XFA form, which only Adobe's programs show: print it to a PDF there, and read that"

Size = tuple[int, int]


class ShownPage(NamedTuple):
    """An open page. `scale` is in pixels for each of its units, and suits any scan on it."""

    pdfium: PdfPage
    scale: float
    dpi: float
    has_scan: bool
    objects: PdfObject  # the page as pikepdf has it

    @property
    def size(self) -> Size:
        width, height = (math.ceil(side * self.scale * _LESS) for side in self.pdfium.get_size())
        return width, height

    def picture(self) -> Image.Image:
        """As a viewer shows it. `info` has its resolution."""
        image = render(self.pdfium, self.scale)
        image.info["dpi"] = self.dpi, self.dpi
        return image

    def pixels(self) -> np.ndarray:
        """The same as an array with a fourth, unused channel, which Pillow takes without a copy."""
        drawn = self.pdfium.render(self.scale * _LESS, rev_byteorder=True, prefer_bgrx=True)
        return np.asarray(drawn.to_numpy())


@contextmanager
def shown_page(pdf: OpenPdf, number: int, page_id: ObjectId) -> Iterator[ShownPage]:
    """Page `number`, from 1. Raises DataError if it cannot be shown whole."""
    page_object = pdf.objects.get_object(page_id)
    if page_object is None:  # pikepdf has made this object, for a page that is listed twice
        page_object = pdf.objects.pages[number - 1].obj
    drawing = Drawing(page_object)
    if drawing.missing:
        raise DataError(f"it is damaged: its picture or form {drawing.missing[0]} is missing")
    if _is_only_xfa(pdf.objects.Root, drawing):
        raise DataError(_XFA)
    for picture in drawing.pictures + drawing.inline_pictures:
        check_picture(picture)
    finest = _finest_sizes(drawing.pictures)
    has_pictures = bool(drawing.pictures or drawing.inline_pictures)
    is_annotated, unit = bool(as_list(page_object.get("/Annots"))), _unit(page_object)
    if _is_written_on(page_object):
        with pdf.page(number) as page:  # the text of its fields and notes becomes the page's own
            pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
    with pdf.page(number) as page:
        scan_scale, is_only_scan = _scan_scale(page, finest) if has_pictures else (0.0, False)
        scale = _scale(page, scan_scale, is_only_scan and not is_annotated, unit)
        yield ShownPage(page, scale, scale * POINTS / unit, scan_scale > 0.5 * scale, page_object)


def _is_written_on(page: PdfObject) -> bool:
    kinds = (annotation.get("/Subtype") for annotation in dictionaries(page.get("/Annots")))
    return any(kind in ("/Widget", "/FreeText") for kind in kinds)


def render(
    page: pdfium.PdfPage, scale: float, annotations: bool = True, grey: bool = False
) -> Image.Image:
    """`scale` is in pixels for each unit of the page. Annotations are comments and fields."""
    options = {"draw_annots": annotations, "may_draw_forms": annotations, "grayscale": grey}
    image: Image.Image = page.render(scale * _LESS, rev_byteorder=True, **options).to_pil()
    return image.copy() if grey else image  # which would share the bitmap's memory


def to_the_page(shown: pdfium.PdfPage, size: Size) -> np.ndarray:
    """The matrix, of shape (3, 2), from (x, y, 1) in a rendering of this size to the page."""
    left, bottom, right, top = shown.get_bbox()
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    origin, across, _, down = np.roll(corners, shown.get_rotation() // 90, axis=0)
    return np.array([(across - origin) / size[0], (down - origin) / size[1], origin])


def placed_parts(page: pdfium.PdfPage) -> Iterator[tuple[pdfium.PdfObject, pdfium.PdfMatrix]]:
    """What the page shows, each with the matrix of the forms that it lies in."""
    matrices = [pdfium.PdfMatrix()]
    for part in page.get_objects():
        del matrices[part.level + 1 :]
        mode = pdfium.raw.FPDFTextObj_GetTextRenderMode(part.raw)
        if part.type == pdfium.raw.FPDF_PAGEOBJ_FORM:
            matrices.append(part.get_matrix().multiply(matrices[-1]))
        elif mode != pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            yield part, matrices[-1]


def _is_only_xfa(catalog: PdfObject, drawing: Drawing) -> bool:
    """Whether the page only stands in for a form that is described in XML."""
    if entry(catalog, "/AcroForm", "/XFA") is None:
        return False
    has_own_content = as_list(entry(catalog, "/AcroForm", "/Fields")) or drawing.pictures
    return bool(catalog.get("/NeedsRendering")) or not has_own_content


def _unit(page: PdfObject) -> float:
    """The points in one unit of the page, which PDFium ignores."""
    try:
        return max(float(page.get("/UserUnit", 1)), 0) or 1
    except (TypeError, ValueError):
        return 1


def _finest_sizes(pictures: Sequence[PdfObject]) -> dict[Size, int]:
    """For each size of picture, the most pixels that it shows: its mask may be much finer."""
    finest: dict[Size, int] = {}
    of_masks = {mask.objgen for picture in pictures for mask in masks(picture)}
    for picture in pictures:
        if picture.objgen not in of_masks:
            pixels = [math.prod(pixel_size(one)) for one in (picture, *masks(picture))]
            finest[pixel_size(picture)] = max(finest.get(pixel_size(picture), 0), *pixels)
    return finest


def _scale(page: pdfium.PdfPage, scan_scale: float, is_only_scan: bool, unit: float) -> float:
    """Pixels for each unit of the page.

    Only a page that is known to show nothing but its scan goes below the usual resolution.
    """
    width, height = page.get_size()
    area, per_dpi = width * height, unit / POINTS
    scale = min(scan_scale, max(_MAX_DPI * per_dpi, math.sqrt(_SCAN_PIXELS / area)))
    if not is_only_scan:
        scale = max(scale, _DRAWN_DPI * per_dpi, _DRAWN_SIDE / max(width, height))
    max_scale = 0.99 * min(math.sqrt(MAX_PIXELS / area), MAX_PAGE_SIDE / max(width, height))
    if max_scale < min(scan_scale or math.inf, _ILLEGIBLE_DPI * per_dpi):
        raise DataError(
            f"at {width * per_dpi:,.0f} x {height * per_dpi:,.0f} inches it is too large to read "
            f"within the limits of {MAX_PIXELS:,} pixels, and {MAX_PAGE_SIDE:,} on a side"
        )
    return float(min(scale, max_scale))


def _scan_scale(page: pdfium.PdfPage, finest: dict[Size, int]) -> tuple[float, bool]:
    """The scale of the page's scan, which is 0 if it has none, and whether that is all it shows."""
    page_area, unplaced = math.prod(page.get_size()), dict(finest)
    scales_and_areas, is_drawn = [], False
    for part, matrix in placed_parts(page):
        if part.type != pdfium.raw.FPDF_PAGEOBJ_IMAGE:
            is_drawn = True
            continue
        size = part.get_px_size()
        check_size(*size)
        if part.get_filters()[-1:] != ["JPXDecode"] and not part.get_metadata().bits_per_pixel:
            raise DataError(UNDECODABLE)  # for JPEG 2000 that call would decode all of it
        unplaced.pop(size, None)
        place = part.get_matrix().multiply(matrix)
        if area := abs(place.a * place.d - place.b * place.c):
            scale = math.sqrt(finest.get(size, math.prod(size)) / area)
            scales_and_areas.append((max(scale, _fax_scale(size, place)), area))
    # PDFium does not place the pictures of patterns, soft masks, glyphs and annotations.
    min_scale = math.sqrt(max(unplaced.values(), default=0) / page_area)
    covered = 0.0
    for scale, area in sorted(scales_and_areas, reverse=True):  # a scan may be cut into strips
        covered += area
        if covered > _SCAN_SHARE * page_area:
            is_finest = 1.01 * scale > max(scales_and_areas)[0]
            return max(scale, min_scale), is_finest and not is_drawn and not unplaced
    return min_scale, False


def _fax_scale(size: Size, place: pdfium.PdfMatrix) -> float:
    """The finer of a picture's two scales if its pixels are as oblong as a fax's, and else 0."""
    across = size[0] / math.hypot(place.a, place.b)
    down = size[1] / math.hypot(place.c, place.d)
    coarse, fine = sorted((across, down))
    return fine if 1.3 * coarse < fine < 4.5 * coarse else 0
