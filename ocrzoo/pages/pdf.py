"""Opening a PDF, and rendering its pages."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
from PIL import Image

from ocrzoo.errors import DataError, first_line
from ocrzoo.limits import MAX_PIXELS

_LOCK = threading.RLock()  # PDFium allows only one thread at a time, even for different files
_POINTS = 72  # in an inch
_DRAWN_DPI, _MOST_DPI = 200, 400
_ENCRYPTED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


@contextmanager
def open_pdf(content: str | bytes) -> Iterator[Any]:
    """PDFium's document, from a path or from bytes. Its errors become a DataError."""
    with _LOCK, io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb") as file:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in _ENCRYPTED:
                cause = "it is encrypted; save a copy without the password, and read that"
            else:
                cause = "it is damaged, or is a PDF without pages"
            raise DataError(cause) from error
        try:
            with closing(document):
                yield document
        except pdfium.PdfiumError as error:
            raise DataError(f"it is damaged: {first_line(error)}") from error


def render_page(content: str | bytes, number: int, colour: bool) -> Image.Image:
    """Page `number`, from 1, as a viewer shows it. A scan keeps its own resolution."""
    with open_pdf(content) as document:
        document.init_forms()  # so that the fields of a form show what was filled in
        page = document[number - 1]
        width, height = page.get_size()
        most = 0.99 * math.sqrt(MAX_PIXELS / max(1, width * height))
        # The library rounds sizes up, and one pixel too many would blur a scan.
        scale = min(_resolution(page) / _POINTS, most) * (1 - 1e-5)
        image: Image.Image = page.render(scale, grayscale=not colour).to_pil()
        return image.convert("RGB" if colour else "L")


def _resolution(page: Any) -> float:
    """In dots per inch."""
    scans, is_drawn = [0.0], False
    for part in page.get_objects(max_depth=4):
        if part.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE:
            (left, bottom, right, top), pixels = part.get_bounds(), math.prod(part.get_px_size())
            if pixels > 2 * MAX_PIXELS:
                raise DataError(f"it holds an image of more than {2 * MAX_PIXELS:,} pixels")
            if (area := (right - left) * (top - bottom)) > 0.2 * math.prod(page.get_size()):
                scans.append(_POINTS * math.sqrt(pixels / area))
                continue
        is_drawn |= part.type != pdfium.raw.FPDF_PAGEOBJ_FORM and not _is_hidden_text(part)
    least = _DRAWN_DPI if is_drawn or len(scans) == 1 else 10
    return min(max(*scans, least), _MOST_DPI)


def _is_hidden_text(part: Any) -> bool:
    mode = pdfium.raw.FPDFTextObj_GetTextRenderMode(part.raw)
    return bool(mode == pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE)
