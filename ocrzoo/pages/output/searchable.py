"""One PDF whose pages look as they did, and whose text can be searched and selected."""

import io
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pikepdf
from pikepdf import Name
from PIL import ExifTags

from ocrzoo.pages.inputs import PageSource
from ocrzoo.pages.output.copying import (
    copy_metadata,
    copy_pages,
    drop_unplaced_fields,
    open_original,
    written_areas,
)
from ocrzoo.pages.output.text_layer import TextLayers
from ocrzoo.pages.page import Line, Page, Word
from ocrzoo.pages.pdf import open_pdf

_USUAL_DPI = 300  # for an image that states none


def write_pdf(
    path: Path, sources: Sequence[PageSource], pages: Iterable[tuple[PageSource, Page]]
) -> None:
    """`pages` are those of `sources` that were read. A PDF's other pages go in without text.

    A single, whole PDF keeps all that it holds.
    """
    with ExitStack() as files:
        names = dict.fromkeys(one.path for one in sources if one.is_pdf)
        originals = {name: files.enter_context(open_original(name)) for name in names}
        first = sources[0]
        only = originals.get(first.path) if all(one.path == first.path for one in sources) else None
        is_whole = [one.number for one in sources] == [*range(1, first.pages + 1)]
        document = only if only is not None and is_whole else files.enter_context(pikepdf.new())
        layers, results = TextLayers(document), iter(pages)
        result = next(results, None)
        for source, target in _with_their_pages(sources, document, originals):
            if result and result[0] == source:
                if source.is_pdf:
                    lines, matrix = _lines_without_text(*result)
                    layers.add(target, _outside(written_areas(target), lines, matrix), matrix)
                else:
                    layers.add(*_image_page(document, *result))
                result = next(results, None)
        layers.finish()
        # An encrypted PDF that opens without a password has restrictions, which stay.
        encryption: Any = document.is_encrypted
        if document is not only:
            drop_unplaced_fields(document)
            encryption = only is not None and copy_metadata(document, only)
        with path.open("wb") as file:
            if encryption:
                document.save(file, encryption=encryption)
            else:  # streams are copied as they are, one at a time
                document.save(file, stream_decode_level=pikepdf.StreamDecodeLevel.none)


def _with_their_pages(
    sources: Sequence[PageSource], document: pikepdf.Pdf, originals: Mapping[str, pikepdf.Pdf]
) -> Iterator[tuple[PageSource, Any]]:
    """Each source with its page in `document`, which a file's pages enter when its turn comes."""
    for name, group in groupby(sources, lambda source: source.path):
        own, original = list(group), originals.get(name)
        if original is None:
            yield from ((source, None) for source in own)
        elif original is document:
            yield from zip(own, list(document.pages), strict=True)
        else:
            copies = copy_pages(document, original, [source.number for source in own])
            yield from zip(own, copies, strict=True)


def _outside(areas: list[pikepdf.Rectangle], lines: list[Line], matrix: np.ndarray) -> list[Line]:
    """The lines without their words in these areas of the PDF's page."""

    def is_free(word: Word) -> bool:
        x, y = word.shape.points.mean(axis=0) @ matrix[:2] + matrix[2]
        return not any(one.llx < x < one.urx and one.lly < y < one.ury for one in areas)

    if not areas:
        return lines
    trimmed = (replace(line, words=tuple(filter(is_free, line.words))) for line in lines)
    return [line for line in trimmed if line.words]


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
