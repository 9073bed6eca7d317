"""From the files, folders and images that a user gives to a list of single pages."""

import io
import itertools
import logging
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError, SettingsError, counted, failures_of
from ocrzoo.formats.frames import count_frames, ends_in_zeros, thumbnails
from ocrzoo.formats.jpeg import is_cut_jpeg
from ocrzoo.imaging.images import image_errors, is_image_name, is_one_image, open_image
from ocrzoo.io.drafts import HIDDEN
from ocrzoo.io.folders import walk
from ocrzoo.limits import MAX_PAGE_SIDE, MAX_PAGES
from ocrzoo.pages.input.open_files import kept_open
from ocrzoo.pages.input.pdf.files import (
    OpenPdf,
    lacks_its_end,
    open_binary,
    open_for_reading,
    open_objects,
    open_pdf,
)
from ocrzoo.pages.input.pdf.objects import ObjectId
from ocrzoo.pages.input.pdf.rendering import ShownPage, shown_page

log = logging.getLogger(__name__)

Selection = str | int | Iterable[int] | None
OnError = Callable[[DataError], None]
OnSkip = Callable[[str, str], None]  # is given the name of what is left out, and the reason

_END: Any = object()
JPEG_FORMATS = ("JPEG", "MPO")  # Pillow calls a JPEG with previews or depth maps MPO
# Pillow loads its formats now: a child that is forked while a thread imports them would hang.
Image.init()
# The formats whose first bytes are so distinctive that a file needs no ending.
_WITH_SIGNATURE: list[str] = [
    name
    for name in ("JPEG", "PNG", "TIFF", "WEBP", "JPEG2000", "GIF", "AVIF", "HEIF", "BMP", "PPM")
    if name in Image.OPEN
]


class Stamp(NamedTuple):
    """Changes when a file is written to or replaced."""

    inode: int
    size: int
    modified: int
    changed: int  # which no program can set back

    @classmethod
    def of(cls, path: str) -> "Stamp | None":
        with suppress(OSError, ValueError):
            status = os.stat(path)
            return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return None


class PageSource(NamedTuple):
    """One page that has not been opened yet.

    Attributes:
        path: Its file; empty for content in memory.
        content: That path, the bytes of a file, a PIL image or an array.
        number: Its place among the pages of the file, from 1.
        pages: How many pages the file has.
        page_id: For a page of a PDF, the number of its object, by which it is found quickly.
        stamp: The state of its file when the pages were counted. If that changes, the page fails.
    """

    path: str
    content: Any
    number: int = 1
    pages: int = 1
    page_id: ObjectId | None = None
    stamp: Stamp | None = None

    @property
    def name(self) -> str:
        return (self.path or "image") + f", page {self.number}" * (self.pages > 1)

    @property
    def is_pdf(self) -> bool:
        return self.page_id is not None

    @property
    def has_changed(self) -> bool:
        """Whether the file is no longer the one whose pages were counted."""
        return self.stamp is not None and Stamp.of(self.path) != self.stamp

    def open(self) -> Image.Image:
        """The page in mode L or RGB. Raises DataError with its name."""
        with failures_of(self.name), image_errors():
            if self.page_id:
                with self.shown() as page:
                    return page.picture()
            is_file = isinstance(self.content, str | bytes)
            image = self._decode() if is_file else open_image(self.content)
            if max(image.size) > MAX_PAGE_SIDE:
                raise DataError(f"it is longer than the limit of {MAX_PAGE_SIDE:,} pixels")
            return image

    @contextmanager
    def shown(self) -> Iterator[ShownPage]:
        """The open page of a PDF."""
        assert self.page_id
        with self.pdf() as pdf, shown_page(pdf, self.number, self.page_id) as page:
            yield page

    def pdf(self) -> AbstractContextManager[OpenPdf]:
        return self._borrowed(lambda: open_for_reading(self.content, self.pages))

    @contextmanager
    def frame(self) -> Iterator[Image.Image]:
        """The page as its image file stores it."""
        with image_errors(), self._borrowed(lambda: Image.open(_readable(self.content))) as image:
            try:
                if self.pages > 1:
                    image.seek(self.number - 1)
            except EOFError as error:
                raise DataError("the file is cut short before it") from error
            yield image

    def file_bytes(self) -> bytes:
        with self.unchanged(), open_binary(self.content) as file:
            return file.read()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raises DataError afterwards if the file `has_changed`."""
        try:
            yield
        finally:
            if self.has_changed:
                raise DataError("it has changed while it was being read")

    @contextmanager
    def _borrowed(self, opening: Callable[[], AbstractContextManager[Any]]) -> Iterator[Any]:
        size = self.stamp.size if self.stamp else len(self.content)
        page_bytes = size / self.pages if self.pages > 1 else math.inf
        with self.unchanged(), kept_open((self.content, self.stamp), opening, page_bytes) as file:
            yield file

    def _decode(self) -> Image.Image:
        with self.frame() as frame:
            image = open_image(frame)
            if frame.format in JPEG_FORMATS and _is_cut(frame, self.file_bytes()):
                raise DataError("its picture is cut short")
        return image


def _is_cut(jpeg: Image.Image, data: bytes) -> bool:
    """Only a JPEG that ends in zeros, or in the grey of missing rows, needs the slower test."""
    last = np.array(jpeg.getpixel((jpeg.width - 1, jpeg.height - 1)))
    is_suspect = data.endswith(b"\0") or bool(np.all(abs(last - 128) <= 1))
    return is_suspect and is_cut_jpeg(data, jpeg.height)


def warn_of_skip(name: str, reason: str) -> None:
    log.warning("Skipped %s: %s", name, reason)


def find_pages(
    inputs: Any, pages: Selection, on_error: OnError, on_skip: OnSkip = warn_of_skip
) -> list[PageSource]:
    """The pages of one input or several, in their order. `pages` selects among those of each file.

    A file that cannot be opened goes to `on_error`, and what is not a page goes to `on_skip`.
    """
    return list(lazy_pages(inputs, parse_selection(pages), on_error, on_skip))


def lazy_pages(
    inputs: Any, wanted: Sequence[range], on_error: OnError, on_skip: OnSkip = warn_of_skip
) -> Iterator[PageSource]:
    """As `find_pages`. A lazy input may reuse one image or array, so what it gives is copied."""
    for path, content in _noting_frames(find_files(inputs, on_error, on_skip), on_skip):
        selected = []
        try:
            with failures_of(path or "image"):
                if is_lazy(inputs) and not isinstance(content, str | bytes):
                    content = open_image(content)
                file = PageSource(path, content, stamp=Stamp.of(path))
                all_pages, loss = _pages_of(file, on_skip)
                selected = [one for one in all_pages if any(one.number in part for part in wanted)]
                count = len(all_pages)
                if not selected:
                    raise DataError(f"it has {counted(count, 'page')}, and none is selected")
                if loss:
                    raise DataError(loss)
        except DataError as error:
            on_error(error)
        yield from selected


def is_lazy(inputs: Any) -> bool:
    """Whether they are made as they are asked for."""
    is_held = isinstance(inputs, list | tuple) or hasattr(inputs, "shape")
    return not (is_held or is_one_image(inputs))


def _noting_frames(files: Iterable[tuple[str, Any]], on_skip: OnSkip) -> Iterator[tuple[str, Any]]:
    """Report an open image of several frames, unless it comes again, as for its next frame."""
    unread = None
    for path, content in itertools.chain(files, [("", _END)]):
        if unread is not None and content is not unread:
            on_skip("the further frames of an image", "give its file to read them all")
        unread = None
        with suppress(Exception):  # it is no PIL image, or its file is closed
            unread = content if not content.tell() and content.n_frames > 1 else None
        if content is not _END:
            yield path, content


def parse_selection(pages: Selection) -> Sequence[range]:
    if pages is None:
        return [range(1, MAX_PAGES + 1)]
    text = str(pages) if isinstance(pages, str | int) else ",".join(map(str, pages))
    ranges = []
    for part in text.replace("\N{EN DASH}", "-").split(","):
        match = re.fullmatch(r"\s*([1-9]\d{0,8})\s*(-\s*(\d{0,9})\s*)?", part)
        last = match and (int(match[3] or 10**9) if match[2] else int(match[1]))
        if not (match and last and last >= int(match[1])):
            raise SettingsError(f"pages must be numbers from 1, as in 3, 1-5 or 2,7-; not {text!r}")
        ranges.append(range(int(match[1]), last + 1))
    return ranges


def find_files(
    inputs: Any, on_error: OnError, on_skip: OnSkip, results: Sequence[Path] = ()
) -> Iterator[tuple[str, Any]]:
    """The path and the content, as in `PageSource`, of each input and of each file of a folder.

    The files and folders `results` are passed over where they lie below an input.
    """
    for given in [inputs] if is_one_image(inputs) else inputs:
        if not isinstance(given, str | os.PathLike):
            content = given.read() if hasattr(given, "read") else given
            yield "", bytes(content) if isinstance(content, bytearray | memoryview) else content
        else:
            path = os.fspath(given)
            names = _files_in(path, on_error, on_skip, results) if os.path.isdir(path) else [path]
            yield from ((name, name) for name in names)


def _files_in(
    folder: str, on_error: OnError, on_skip: OnSkip, results: Sequence[Path]
) -> list[str]:
    top = Path(folder).resolve()
    below = [path.resolve() for path in results if not top.is_relative_to(path.resolve())]

    def is_input(name: str) -> bool:
        return not any(Path(name).resolve().is_relative_to(path) for path in below)

    def on_hidden(name: str) -> None:
        if is_input(name) and not os.path.basename(name).startswith(HIDDEN):
            on_skip(name, "it is hidden, or belongs to the system")

    names = filter(is_input, walk(Path(folder), lambda text: on_error(DataError(text)), on_hidden))
    readable = []
    for name in sorted(names, key=_natural_order):
        if is_image_name(name) or name.lower().endswith(".pdf") or _begins_as_a_document(name):
            readable.append(name)
        else:
            on_skip(name, "it is no PDF, and no image of a format that can be read")
    if not readable:
        on_error(DataError(f"{folder} holds no images and no PDFs"))
    return readable


def _natural_order(name: str) -> list[str]:
    """So that page2.png comes before page10.png."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()).split(os.sep)


def _begins_as_a_document(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        return _first_bytes(path).lstrip().startswith(b"%PDF-") or _begins_as_an_image(path)
    except OSError:
        return True  # reading it will report the cause


def is_pdf(content: str | bytes) -> bool:
    """A PDF may have something before its header, and an image may mention one in a comment."""
    return b"%PDF-" in _first_bytes(content) and not _begins_as_an_image(content)


def _first_bytes(content: str | bytes) -> bytes:
    with open_binary(content) as file:
        return file.read(1024)


def _begins_as_an_image(content: str | bytes) -> bool:
    try:
        Image.open(_readable(content), formats=_WITH_SIGNATURE).close()
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True


def _pages_of(file: PageSource, on_skip: OnSkip) -> tuple[list[PageSource], str]:
    """All pages of a file, and what it lacks, if anything."""
    content = file.content
    if not isinstance(content, str | bytes):
        return [file], ""
    if isinstance(content, str) and os.path.exists(content) and not os.path.isfile(content):
        raise DataError("it is a pipe or a device: save its content as a file first")
    with image_errors():
        if is_pdf(content):
            return _pages_of_a_pdf(file, on_skip)
        if file.path.lower().endswith(".pdf") and not _begins_as_an_image(content):
            raise DataError("it is named as a PDF, but is none")
        return _frames(file, on_skip), ""


def _pages_of_a_pdf(file: PageSource, on_skip: OnSkip) -> tuple[list[PageSource], str]:
    with open_pdf(file.content) as shown:
        stated, attachments = len(shown), shown.count_attachments()
    with open_objects(file.content) as document:
        count = len(document.pages)
        _check_count(count)
        ids = [page.obj.objgen for page in document.pages]
        if attachments and "/Collection" in document.Root:
            on_skip(f"the files in {file.name}", "it is a portfolio; save them singly to read them")
    pages = [file._replace(number=n, pages=count, page_id=one) for n, one in enumerate(ids, 1)]
    if stated > count:
        return pages, f"it states {stated} pages, but holds only {count}"
    return pages, "its last revision is cut short" * lacks_its_end(file.content)


def _frames(file: PageSource, on_skip: OnSkip) -> list[PageSource]:
    with file.frame() as image, open_binary(file.content) as stored:
        if image.format == "MPO":
            on_skip(f"the further pictures in {file.name}", "they are previews or other views")
        if ends_in_zeros(image, stored):
            raise DataError("its end is all zeros, as after a copy that broke off")
        count = count_frames(image, stored)
        _check_count(count)
        small = thumbnails(image, count)
    frames = [file._replace(number=number, pages=count) for number in range(1, count + 1)]
    for number in small:
        on_skip(frames[number - 1].name, "it is a thumbnail of another page")
    return [frame for frame in frames if frame.number not in small]


def _check_count(count: int) -> None:
    if not count:
        raise DataError("it is damaged, and has no page that can be read")
    if count > MAX_PAGES:
        raise DataError(f"it has more than the limit of {MAX_PAGES:,} pages: split it")


def _readable(content: str | bytes) -> str | io.BytesIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content
