"""A folder with an ALTO or hOCR file for each page, beside the page's image."""

import functools
import io
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from ocrzoo._version import __version__
from ocrzoo.errors import DataError, SettingsError, failures_of
from ocrzoo.io.results import Claim
from ocrzoo.pages.input.jpeg import strip_jpeg, with_resolution
from ocrzoo.pages.input.sources import JPEG_FORMATS, PageSource
from ocrzoo.pages.page import Line, Page
from ocrzoo.text.preprocess.geometry import Box
from ocrzoo.text.preprocess.pixels import orientation, upright_resolution

SUFFIXES = {"alto": ".xml", "hocr": ".hocr"}
_LONGEST_STEM = 200  # bytes
# The endings that a copied image keeps, with their formats. Any other image becomes a PNG.
_FORMATS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".tif": "tiff", ".tiff": "tiff"}
_COMPRESSION: dict[str, dict[str, object]] = {
    "png": {"compress_level": 3},
    "jpeg": {"quality": 95},
    "tiff": {"compression": "tiff_adobe_deflate"},
}


class MarkupFolder:
    """Images are copied into the folder, so that it can be corrected and trained on as it is.

    A copy is upright, as the coordinates are, and holds only the picture and its resolution.
    """

    def __init__(self, out: Path, kind: str, sources: Sequence[PageSource]) -> None:
        if out.exists() and not out.is_dir():
            raise SettingsError(f"{out} is a file: --format {kind} needs a folder as --out")
        self._out, self._kind = out, kind
        self._files: dict[PageSource, tuple[Path, Path | None]] = {}  # the markup, and any copy
        taken: set[str] = set()

        def unused_name(stem: str) -> str:
            stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            stem = next(one for one in stems if one.lower() not in taken)
            taken.add(stem.lower())
            return stem

        # An image that is in the folder already keeps its name.
        for source in sorted(dict.fromkeys(sources), key=lambda one: not self._is_in_folder(one)):
            stem = unused_name(_stem(source))
            copy = None if self._is_in_folder(source) else out / (stem + _image_suffix(source))
            self._files[source] = out / (stem + SUFFIXES[kind]), copy
        for source, (markup, copy) in self._files.items():
            if copy is None and _is_turned(source):
                name = unused_name(f"{markup.stem}-upright") + _image_suffix(source)
                self._files[source] = markup, out / name

    def targets(self) -> list[Path]:
        """The files that `write` may write."""
        return [path for paths in self._files.values() for path in paths if path]

    def write(self, claimed: Claim, source: PageSource, page: Page) -> None:
        """Raises DataError with the page's name, if the fault is the page's."""
        markup, copy = self._files[source]
        with failures_of(source.name):
            contents = {copy: _page_image(source, _FORMATS[copy.suffix.lower()])} if copy else {}
            name = (copy or Path(source.path)).name
            contents[markup] = page_markup(page, self._kind, name).encode()
        for path, content in contents.items():
            claimed.write(path, functools.partial(Path.write_bytes, data=content))

    def _is_in_folder(self, source: PageSource) -> bool:
        home = Path(source.path).absolute().parent
        is_home = self._out.exists() and os.path.samefile(home, self._out)
        return is_home and _is_single_image(source) and _stem(source) == Path(source.path).stem


def page_markup(page: Page, kind: str, image_name: str) -> str:
    """The page as "alto" or "hocr"."""
    template = _templates().get_template(f"{kind}.xml")
    return template.render(page=page, image=image_name, version=__version__)


def _is_single_image(source: PageSource) -> bool:
    return source.pages == 1 and not source.is_pdf


def _is_turned(source: PageSource) -> bool:
    try:
        with source.frame() as stored:
            return orientation(stored) != 1
    except DataError:
        return False  # reading it will report that


def _image_suffix(source: PageSource) -> str:
    suffix = Path(source.path).suffix
    return suffix if _is_single_image(source) and suffix.lower() in _FORMATS else ".png"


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


def _stem(source: PageSource) -> str:
    """A name that XML can hold, and whose pages sort in their order."""
    stem = "".join(char if char.isprintable() else "_" for char in Path(source.path).stem)
    stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
    return stem if _is_single_image(source) else f"{stem}-{source.number:04}"


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"points": _points, "around": _around, "hocr_baseline": _hocr_baseline}
    return templates


def _points(points: np.ndarray, page: Page) -> str:
    inside = np.rint(points).clip(0, (page.width, page.height)).astype(int)
    return " ".join(map(str, inside.ravel().tolist()))


def _around(lines: Sequence[Line]) -> Box:
    return Box.around(line.box for line in lines)


def _hocr_baseline(line: Line) -> str:
    """The baseline's slope, and its height over the bottom left of the box; or the text's angle."""
    if abs(line.shape.angle) > 45:
        return f"textangle {90 * round(-line.shape.angle / 90) % 360}"
    (x0, y0), (x1, y1) = line.shape.baseline()[[0, -1]]
    slope = (y1 - y0) / max(x1 - x0, 1)
    return f"baseline {slope:.4f} {round(y0 + slope * (line.box.left - x0) - line.box.bottom)}"
