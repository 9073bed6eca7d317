"""One PDF whose pages look as they did, and whose text can be searched and selected."""

import io
import zlib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pikepdf
from pikepdf import Name
from PIL import ExifTags

from ocrzoo.errors import DataError, first_line
from ocrzoo.pages.inputs import PageSource
from ocrzoo.pages.output.text_layer import TextLayers
from ocrzoo.pages.page import Line, Page
from ocrzoo.pages.pdf import open_pdf

_USUAL_DPI = 300  # for an image that states none


def write_pdf(
    path: Path, sources: Sequence[PageSource], pages: Iterable[tuple[PageSource, Page]]
) -> None:
    """`pages` are those of `sources` that were read. A PDF's other pages go in without text.

    A single PDF keeps its bookmarks, its metadata and its forms too.
    """
    with ExitStack() as files:
        opened = {one.path: None for one in sources if one.is_pdf}
        originals = {name: files.enter_context(_open(name)) for name in opened}
        is_one = len({*sources}) == len(sources) and {one.path for one in sources} == {
            *list(opened)[:1]
        }
        document = originals[sources[0].path] if is_one else files.enter_context(pikepdf.new())
        layers, results = TextLayers(document), iter(pages)
        own_pages = {name: list(original.pages) for name, original in originals.items()}
        result = next(results, None)
        for source in sources:
            if source.is_pdf:
                target = own_pages[source.path][source.number - 1]
                if not is_one:
                    document.pages.append(target)
                    target = document.pages[-1]
            if result and result[0] == source:
                if source.is_pdf:
                    layers.add(target, *_lines_without_text(*result))
                else:
                    layers.add(*_image_page(document, *result))
                result = next(results, None)
        if is_one:
            for number in sorted(
                {*range(1, len(document.pages) + 1)} - {one.number for one in sources}
            )[::-1]:
                del document.pages[number - 1]
        layers.finish()
        # Streams are copied as they are, one at a time.
        level = pikepdf.StreamDecodeLevel.none
        with path.open("wb") as file:
            if document.is_encrypted:  # it opens without a password, but has restrictions
                document.save(file, encryption=True)
            else:
                document.save(file, stream_decode_level=level)


def _open(name: str) -> pikepdf.Pdf:
    try:
        document = pikepdf.open(name)
    except (pikepdf.PdfError, pikepdf.PasswordError) as error:
        raise DataError(f"{name} is too damaged to be copied: {first_line(error)}") from error
    with open_pdf(name) as shown:
        if len(shown) != len(document.pages):
            raise DataError(f"{name} is too damaged to be copied: some of its pages are missing")
    return document


def _lines_without_text(source: PageSource, page: Page) -> tuple[list[Line], np.ndarray]:
    """The lines that the PDF does not have as text yet, and the matrix from pixels to its page."""
    with open_pdf(source.content) as document:
        shown = document[source.number - 1]
        left, bottom, right, top = shown.get_bbox()
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        origin, across, _, down = np.roll(corners, shown.get_rotation() // 90, axis=0)
        matrix = np.array([(across - origin) / page.width, (down - origin) / page.height, origin])
        text = shown.get_textpage()
        if 2 * len(text.get_text_range().split()) > len(page.text.split()):
            return [], matrix

        def has_text(line: Line) -> bool:
            """A scan may carry a little text, such as a library's stamp."""
            points = (
                line.shape._replace(height=line.shape.height / 4).outline() @ matrix[:2] + origin
            )
            return bool(text.get_text_bounded(*points.min(axis=0), *points.max(axis=0)).strip())

        return [line for line in page.lines if not has_text(line)], matrix


def _image_page(
    document: pikepdf.Pdf, source: PageSource, page: Page
) -> tuple[Any, Sequence[Line], np.ndarray]:
    """A new page that shows the image, with the other arguments of `TextLayers.add`."""
    with source.frame() as stored:
        dpi = np.array(
            [
                float(one) if 50 <= one <= 2400 else _USUAL_DPI
                for one in stored.info.get("dpi", (0, 0))
            ]
        )
        is_jpeg, mode = stored.format in ("JPEG", "MPO"), stored.mode
        as_it_is = (
            is_jpeg
            and mode in ("L", "RGB")
            and stored.getexif().get(ExifTags.Base.Orientation, 1) == 1
        )
    bits, coding = 8, Name.DCTDecode if is_jpeg else Name.FlateDecode
    if as_it_is:
        content = Path(source.path).read_bytes()
    elif is_jpeg:
        (image := source.open(colour=True)).save(file := io.BytesIO(), "jpeg", quality=92)
        content, mode = file.getvalue(), image.mode
    else:
        image = source.open(colour=True)
        image, bits = (image.convert("1"), 1) if mode == "1" else (image, 8)
        content, mode = zlib.compress(image.tobytes(), 4), image.mode
    picture = document.make_stream(content, Type=Name.XObject, Subtype=Name.Image, Filter=coding)
    picture.Width, picture.Height, picture.BitsPerComponent = page.width, page.height, bits
    picture.ColorSpace = Name.DeviceRGB if mode == "RGB" else Name.DeviceGray
    size = np.array([page.width, page.height]) * 72 / dpi
    width, height = np.clip(size * min(1, 14_400 / size.max()), 3, 14_400).tolist()  # PDF's limits
    target = document.add_blank_page(page_size=(width, height))
    target.add_resource(picture, Name.XObject, Name.Scan)
    target.Contents = document.make_stream(
        f"q {width:.4f} 0 0 {height:.4f} 0 0 cm /Scan Do Q".encode()
    )
    return (
        target,
        page.lines,
        np.array([(width / page.width, 0), (0, -height / page.height), (0, height)]),
    )
