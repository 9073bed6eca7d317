"""From the files, folders and images that a user gives to a list of single pages."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.limits import MAX_PAGES
from ocrzoo.text.files.listing import walk
from ocrzoo.text.images import image_errors, is_image_name, open_image

Selection = str | int | Iterable[int] | None
_PAGED = ("TIFF", "DCX", "GIF")  # the frames of other formats are previews, layers or depth maps


class PageSource(NamedTuple):
    """One page that has not been opened yet.

    Attributes:
        path: Its file; empty for content in memory.
        content: That path, the bytes of a file, a PIL image or an array.
        number: Its place among the pages of the file, from 1.
        pages: How many pages the file has.
        is_pdf: Whether the file is a PDF.
    """

    path: str
    content: Any
    number: int = 1
    pages: int = 1
    is_pdf: bool = False

    @property
    def name(self) -> str:
        return (self.path or "image") + f", page {self.number}" * (self.pages > 1)

    def open(self, colour: bool = False) -> Image.Image:
        """The page in mode L or, with `colour`, in L or RGB. Raises DataError with its name."""
        try:
            if self.is_pdf:
                from ocrzoo.pages.pdf import render_page

                with image_errors():
                    return render_page(self.content, self.number, colour)
            if not isinstance(self.content, str | bytes):
                image = open_image(self.content)
            else:
                with self.frame() as frame:
                    frame.draft(None if colour else "L", None)  # a JPEG then decodes faster
                    image = open_image(frame)
        except DataError as error:
            raise DataError(f"{self.name}: {error}") from error
        return image if colour or image.mode == "L" else image.convert("L")

    @contextmanager
    def frame(self) -> Iterator[Image.Image]:
        """The page as its image file stores it."""
        with image_errors(), Image.open(_readable(self.content)) as image:
            if self.number > 1:
                image.seek(self.number - 1)
            yield image


def find_pages(
    inputs: Any, pages: Selection, on_error: Callable[[object], None]
) -> list[PageSource]:
    """The pages of one input or several, in their order. `pages` selects among those of each file.

    A file that cannot be opened goes to `on_error`.
    """
    wanted, found = _ranges(pages), []
    for path, content in find_files(inputs, on_error):
        try:
            count, is_pdf = _count_pages(content)
            if count > MAX_PAGES:
                raise DataError(f"it has more than the limit of {MAX_PAGES:,} pages: split it")
            numbers = [n for n in range(1, count + 1) if any(n in own for own in wanted)]
            if not numbers:
                raise DataError(f"it has {count} page{'s' * (count != 1)}, and none is selected")
        except DataError as error:
            on_error(DataError(f"{path or 'image'}: {error}"))
        else:
            found += [PageSource(path, content, number, count, is_pdf) for number in numbers]
    return found


def _ranges(pages: Selection) -> Sequence[range]:
    if pages is None:
        return [range(1, MAX_PAGES + 1)]
    text = str(pages) if isinstance(pages, str | int) else ",".join(map(str, pages))
    ranges = []
    for part in text.replace("\N{EN DASH}", "-").split(","):
        found = re.fullmatch(r"\s*([1-9]\d{0,8})\s*(-\s*(\d{0,9})\s*)?", part)
        last = found and (int(found[3] or 10**9) if found[2] else int(found[1]))
        if not (found and last and last >= int(found[1])):
            raise SettingsError(f"--pages takes pages from 1, as in 3, 1-5 or 2,7-; not {text!r}")
        ranges.append(range(int(found[1]), last + 1))
    return ranges


def find_files(inputs: Any, on_error: Callable[[object], None]) -> Iterator[tuple[str, Any]]:
    """The path and the content, as in `PageSource`, of each input and of each file of a folder."""
    shape: Any = getattr(inputs, "shape", ())
    is_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    is_one = isinstance(inputs, str | bytes | os.PathLike | Image.Image) or hasattr(inputs, "read")
    for given in [inputs] if is_one or is_array or not isinstance(inputs, Iterable) else inputs:
        if not isinstance(given, str | os.PathLike):
            yield "", given.read() if hasattr(given, "read") else given
        elif not os.path.isdir(path := os.fspath(given)):
            yield path, path
        else:
            names = walk(Path(path), lambda message: on_error(DataError(message)))
            names = [name for name in names if is_image_name(name) or name.lower().endswith(".pdf")]
            if not names:
                on_error(DataError(f"{path} holds no images and no PDFs"))
            yield from ((name, name) for name in sorted(names, key=_numbers_by_value))


def _numbers_by_value(name: str) -> list[str]:
    """So that page2.png comes before page10.png."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()).split(os.sep)


def _count_pages(content: Any) -> tuple[int, bool]:
    """How many pages a file has, and whether it is a PDF."""
    if not isinstance(content, str | bytes):
        return 1, False
    if isinstance(content, str) and os.path.exists(content) and not os.path.isfile(content):
        raise DataError("it is a pipe or a device: save its content as a file first")
    with image_errors():
        with io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb") as file:
            is_pdf = b"%PDF-" in file.read(1024)
        if is_pdf:
            from ocrzoo.pages.pdf import open_pdf

            with open_pdf(content) as document:
                return len(document), True
        if isinstance(content, str) and content.lower().endswith(".pdf"):
            raise DataError("it is named as a PDF, but is none")
        with Image.open(_readable(content)) as image:
            count = 1
            with suppress(EOFError):
                while image.format in _PAGED and count <= MAX_PAGES:
                    try:
                        image.seek(count)
                    except (OSError, SyntaxError, TypeError, ValueError):
                        return count + 1, False  # reading this page will report the damage
                    count += 1
            return count, False


def _readable(content: str | bytes) -> str | io.BytesIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content
