"""Opening a PDF with either library, from a path or from bytes."""

import io
import logging
import mmap
import os
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import IO, BinaryIO, NamedTuple

import pikepdf
import pypdfium2 as pdfium

from ocrzoo.errors import DataError, first_line

PDFIUM_LOCK = threading.RLock()  # PDFium allows only one thread at a time, even for different files
_ENCRYPTED = "it is encrypted; save a copy without the password, and read that"
_DAMAGED = "it is damaged, or is a PDF without pages"

if hasattr(os, "register_at_fork"):  # a child must not begin in the middle of a call to PDFium
    os.register_at_fork(
        before=PDFIUM_LOCK.acquire,
        after_in_parent=PDFIUM_LOCK.release,
        after_in_child=PDFIUM_LOCK.release,
    )

# Their remarks name no file. What matters of them is reported here, with the name.
for _library in ("pikepdf", "pypdfium2"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", "Unexpected end of stream", module="pikepdf")
warnings.filterwarnings("ignore", ".*not reachable from /AcroForm", module="ocrzoo|pikepdf")


def open_binary(content: str | bytes) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb")


@contextmanager
def using_pdfium() -> Iterator[None]:
    """Wait until no other thread does. PDFium's errors become a DataError."""
    with PDFIUM_LOCK:
        try:
            yield
        except pdfium.PdfiumError as error:
            raise DataError(f"it is damaged: {first_line(error)}") from error


@contextmanager
def open_pdf(content: str | bytes) -> Iterator[pdfium.PdfDocument]:
    """PDFium's document, for a short time."""
    with using_pdfium(), open_binary(content) as file, _document(file) as document:
        yield document


@contextmanager
def _document(file: IO[bytes]) -> Iterator[pdfium.PdfDocument]:
    with PDFIUM_LOCK:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            locked = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
            raise DataError(_ENCRYPTED if error.err_code in locked else _DAMAGED) from error
    try:
        yield document
    finally:
        with PDFIUM_LOCK:
            document.close()


@contextmanager
def open_objects(content: str | bytes, all_pages: bool = True) -> Iterator[pikepdf.Pdf]:
    """pikepdf's document. With `all_pages`, each page gets what it inherits, which takes time."""
    with open_binary(content) as file:
        try:
            document = pikepdf.open(file, inherit_page_attributes=all_pages)
        except pikepdf.PasswordError as error:
            raise DataError(_ENCRYPTED) from error
        except (pikepdf.PdfError, RuntimeError) as error:
            raise DataError(_DAMAGED) from error
        with document:
            yield document


class OpenPdf(NamedTuple):
    """One file in both libraries."""

    objects: pikepdf.Pdf
    shown: pdfium.PdfDocument

    @contextmanager
    def page(self, number: int) -> Iterator[pdfium.PdfPage]:
        """PDFium's page `number`, from 1."""
        with using_pdfium(), closing(self.shown[number - 1]) as page:
            yield page


@contextmanager
def open_for_reading(content: str | bytes, pages: int) -> Iterator[OpenPdf]:
    """A file in which pikepdf has found so many `pages`."""
    with ExitStack() as held:
        objects = held.enter_context(open_objects(content, all_pages=False))
        shown = held.enter_context(_document(held.enter_context(open_binary(content))))
        with using_pdfium():
            if len(shown) != pages:  # PDFium believes the count that the file states
                copy = held.enter_context(tempfile.TemporaryFile())
                with open_objects(content) as mended:
                    set_page_tree(mended, list(mended.pages))
                    mended.save(copy, compress_streams=False)
                shown = held.enter_context(_document(copy))
            shown.init_forms()  # so that the fields of a form show what was filled in
        yield OpenPdf(objects, shown)


def set_page_tree(document: pikepdf.Pdf, pages: Sequence[pikepdf.Page]) -> None:
    """pikepdf refuses to change a tree whose count is wrong, so this replaces it."""
    tree = document.Root.Pages
    tree.Kids, tree.Count = [page.obj for page in pages], len(pages)
    for page in pages:
        page.obj.Parent = tree


def lacks_its_end(content: str | bytes) -> bool:
    """Whether objects follow the last whole revision, which the libraries would silently open."""
    with ExitStack() as held:
        data: bytes | mmap.mmap
        if isinstance(content, bytes):
            data = content
        else:
            number = held.enter_context(open(content, "rb")).fileno()
            data = held.enter_context(mmap.mmap(number, 0, access=mmap.ACCESS_READ))
        end = data.rfind(b"startxref")
        return end >= 0 and data.find(b" 0 obj", end) >= 0
