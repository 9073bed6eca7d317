"""A page of a PDF whose other pages are left out, and may be meant to stay private.

Pages share their objects in more ways than could be listed. So no object is copied: the page is
made anew from a picture of what it shows. Only a plain scan keeps its compressed pixels.
"""

import io

import numpy as np
import pikepdf
import pypdfium2 as pdfium
from PIL import Image, ImageChops

from ocrzoo.imaging.images import image_errors
from ocrzoo.pages.input.pdf.files import open_pdf
from ocrzoo.pages.input.pdf.rendering import POINTS, ShownPage, placed_parts, render, to_the_page
from ocrzoo.pages.input.sources import PageSource
from ocrzoo.pages.output.pdf.image_pages import (
    Picture,
    as_stored,
    empty_page,
    jpeg_picture,
    lossless_picture,
)

_OVERHANG = 1.0  # points by which a scan may reach past its page, as sizes are rounded
_SAME = 8  # grey levels by which two drawings of a scan may differ


def pictured_page(document: pikepdf.Pdf, source: PageSource) -> pikepdf.Page:
    """A new page that looks as this one does. It is not yet in the page tree."""
    with image_errors(), source.shown() as shown:
        image = shown.picture()
        size = np.array(shown.pdfium.get_size()) * shown.scale * POINTS / shown.dpi
        page = empty_page(document, size)
        width, height = map(float, list(page.MediaBox)[2:])
        scan = _plain_scan(shown, image, (width, height))
        is_lossy = shown.has_scan and any(_is_lossy(part) for part, _ in placed_parts(shown.pdfium))
    picture, place = scan or (_smallest(image, is_lossy), [width, 0, 0, height, 0, 0])
    picture.draw(document, page.obj, place)
    return page


def _is_lossy(part: pdfium.PdfObject) -> bool:
    is_picture = part.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE
    return is_picture and part.get_filters(skip_simple=True) in (["DCTDecode"], ["JPXDecode"])


def _smallest(image: Image.Image, is_lossy: bool) -> Picture:
    pictures = [lossless_picture(image), *([jpeg_picture(image, 90)] if is_lossy else [])]
    return min(filter(None, pictures), key=lambda picture: len(picture.data))


def _plain_scan(
    shown: ShownPage, image: Image.Image, size: tuple[float, float]
) -> tuple[Picture, list[float]] | None:
    """The page's only picture, and its place on a page of `size`, if all of that picture shows.

    It does if it lies within the page, and a page with nothing but that picture looks the same.
    """
    parts = list(placed_parts(shown.pdfium))
    if len(parts) != 1 or not _is_lossy(parts[0][0]):
        return None
    ((part, matrix),) = parts
    data = bytes(part.get_data(decode_simple=True))
    try:
        with Image.open(io.BytesIO(data)) as stored:
            picture = as_stored(data, stored) if stored.size == part.get_px_size() else None
    except (OSError, ValueError):  # PDFium shows some pictures that Pillow refuses
        return None
    if picture is None:
        return None

    a, b, c, d, e, f = part.get_matrix().multiply(matrix).get()
    to_old = to_the_page(shown.pdfium, (1, 1))
    corners = np.array([(e, f), (e + a, f + b), (e + c, f + d), (e + a + c, f + b + d)])
    corners = (corners - to_old[2]) @ np.linalg.inv(to_old[:2]) * (size[0], -size[1]) + (0, size[1])
    if corners.min() < -_OVERHANG or (corners - size).max() > _OVERHANG:
        return None
    place = [*(corners[1] - corners[0]), *(corners[2] - corners[0]), *corners[0]]
    picture = picture._replace(orientation=1)  # a PDF's viewer ignores EXIF
    return (picture, place) if _looks_like(image, picture, place, size) else None


def _looks_like(
    image: Image.Image, picture: Picture, place: list[float], size: tuple[float, float]
) -> bool:
    with pikepdf.new() as scratch:
        scratch.pages.append(empty_page(scratch, np.array(size)))
        picture.draw(scratch, scratch.pages[0].obj, place)
        scratch.save(file := io.BytesIO())
    with open_pdf(file.getvalue()) as document:
        drawn = render(document[0], min(image.width / size[0], image.height / size[1]))
    if drawn.size != image.size:
        return False
    return int(np.asarray(ImageChops.difference(drawn, image)).max()) <= _SAME
