"""Taking the pages of existing PDFs into the one that is written."""

import secrets
from collections.abc import Sequence
from typing import Any

import pikepdf
from pikepdf import Name

from ocrzoo.errors import DataError, first_line
from ocrzoo.pages.pdf import open_pdf


def open_original(name: str) -> pikepdf.Pdf:
    try:
        document = pikepdf.open(name)
    except (pikepdf.PdfError, pikepdf.PasswordError) as error:
        raise DataError(f"{name} is too damaged to be copied: {first_line(error)}") from error
    with open_pdf(name) as shown:
        if len(shown) != len(document.pages):
            raise DataError(f"{name} is too damaged to be copied: some of its pages are missing")
    return document


def copy_pages(document: pikepdf.Pdf, original: pikepdf.Pdf, numbers: Sequence[int]) -> list[Any]:
    """Append the pages with these numbers, from 1, with their fields and bookmarks.

    Nothing of the other pages comes along, since an excerpt may be meant to keep them private.
    """
    start, is_excerpt = len(document.pages), len({*numbers}) < len(original.pages)
    for number in numbers if is_excerpt else ():  # all pages may share one list of images
        original.pages[number - 1].remove_unreferenced_resources()
    document.add_pages_from(original, [number - 1 for number in numbers])
    if original.acroform.needs_appearances and document.acroform.exists:
        document.acroform.needs_appearances = True
    return list(document.pages[start:])


def drop_unplaced_fields(document: pikepdf.Pdf) -> None:
    """A copied field brings all of its group along, also those of pages that were left out."""
    placed = {one.objgen for page in document.pages for one in _annotations(page)}

    def kept(fields: Any) -> list[Any]:
        for field in fields:
            if Name.Kids in field:
                field.Kids = kept(field.Kids)
        return [
            field for field in fields if field.objgen in placed or len(field.get(Name.Kids, []))
        ]

    if document.acroform.exists:
        document.Root.AcroForm.Fields = kept(document.Root.AcroForm.get(Name.Fields, []))


def copy_metadata(document: pikepdf.Pdf, original: pikepdf.Pdf) -> pikepdf.Encryption | None:
    """Gives the encryption that keeps the original's restrictions, if it has any."""
    for key, value in original.docinfo.items():
        if isinstance(value, pikepdf.String):
            document.docinfo[key] = bytes(value)
    if isinstance(metadata := original.Root.get(Name.Metadata), pikepdf.Stream):
        document.Root.Metadata = document.copy_foreign(metadata)
    if not original.is_encrypted:
        return None
    return pikepdf.Encryption(owner=secrets.token_hex(), allow=original.allow)


def written_areas(page: Any) -> list[pikepdf.Rectangle]:
    """The filled fields and the comments, which a viewer shows as text on top of the page."""

    def is_written(one: Any) -> bool:
        value = one.get(Name.V, one.get(Name.Parent, {}).get(Name.V))
        is_filled = isinstance(value, pikepdf.String) and bool(str(value).strip())
        return is_filled or one.get(Name.Subtype) == Name.FreeText

    marks = (one for one in _annotations(page) if len(one.get(Name.Rect, [])) == 4)
    return [pikepdf.Rectangle(one.Rect) for one in marks if is_written(one)]


def _annotations(page: Any) -> list[Any]:
    return [one for one in page.get(Name.Annots, []) if isinstance(one, pikepdf.Dictionary)]
