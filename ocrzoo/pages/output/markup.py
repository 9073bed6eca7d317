"""An ALTO or hOCR file for each page, beside the page's image."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from ocrzoo.errors import DataError, failures_of
from ocrzoo.formats.jpeg import strip_jpeg, with_resolution
from ocrzoo.formats.transcriptions.writing import page_markup
from ocrzoo.imaging.pixels import orientation, upright_resolution
from ocrzoo.pages.input.sources import JPEG_FORMATS, PageSource
from ocrzoo.pages.output.formats import FORMATS, with_ending
from ocrzoo.pages.page import Page

# The endings that a copied image keeps, with their formats. Any other image becomes a PNG.
_IMAGE_FORMATS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".tif": "tiff", ".tiff": "tiff"}
_COMPRESSION: dict[str, dict[str, object]] = {
    "png": {"compress_level": 3},
    "jpeg": {"quality": 95},
    "tiff": {"compression": "tiff_adobe_deflate"},
}


def markup_file(source: PageSource, stem: Path, kind: str) -> Path:
    """`stem` is as `result_stems` gives it. The pages of one file sort in their order."""
    number = "" if is_single_image(source) else f"-{source.number:04}"
    return with_ending(stem, number + FORMATS[kind].ending)


def markup_contents(source: PageSource, page: Page, files: Mapping[str, Path]) -> dict[Path, bytes]:
    """The page's image, and then its file of each kind. Raises DataError with the page's name.

    With the image beside them, the files can be corrected and trained on as they are. It is
    upright, as the coordinates are, and holds only the picture and its resolution.
    """
    stem, contents = next(iter(files.values())).with_suffix(""), {}
    with failures_of(source.name):
        image = Path(source.path)
        is_there = stem.parent.is_dir() and os.path.samefile(image.absolute().parent, stem.parent)
        if not (is_there and is_single_image(source) and image.name.isprintable()):
            image = with_ending(stem, _image_suffix(source))
        elif _is_turned(source):
            image = with_ending(stem, f"-upright{_image_suffix(source)}")
        if image != Path(source.path):
            contents[image] = _page_image(source, _IMAGE_FORMATS[image.suffix.lower()])
        texts = {path: page_markup(page, kind, image.name) for kind, path in files.items()}
    return contents | {path: text.encode() for path, text in texts.items()}


def is_single_image(source: PageSource) -> bool:
    return source.pages == 1 and not source.is_pdf


def _is_turned(source: PageSource) -> bool:
    try:
        with source.frame() as stored:
            return orientation(stored) != 1
    except DataError:
        return False  # reading it will report that


def _image_suffix(source: PageSource) -> str:
    suffix = Path(source.path).suffix
    return suffix if is_single_image(source) and suffix.lower() in _IMAGE_FORMATS else ".png"


def _page_image(source: PageSource, kind: str) -> bytes:
    is_bilevel = False
    if not source.is_pdf:
        with source.frame() as stored:
            is_jpeg, is_bilevel = stored.format in JPEG_FORMATS, stored.mode == "1"
            if is_jpeg and kind == "jpeg" and orientation(stored) == 1:
                stripped, dpi = strip_jpeg(source.file_bytes()), upright_resolution(stored)
                return with_resolution(stripped, dpi) if dpi else stripped
    image, file = source.open(), io.BytesIO()
    dpi = upright_resolution(image)
    image = image.convert("1") if is_bilevel else image
    image.save(file, kind, **_COMPRESSION[kind], **({"dpi": dpi} if dpi else {}))
    return file.getvalue()
