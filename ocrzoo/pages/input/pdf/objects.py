"""Looking into a PDF's objects, any of which may be missing or of the wrong type."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from pikepdf import Array, Dictionary, Name, Stream

PdfObject: TypeAlias = Any  # what pikepdf gives: one of its objects, a Python number, or None
ObjectId: TypeAlias = tuple[int, int]


def entry(holder: PdfObject, *keys: str | Name) -> PdfObject:
    """The value at the end of this path through dictionaries, or None."""
    for key in keys:
        holder = holder.get(key) if isinstance(holder, Dictionary | Stream) else None
    return holder


def as_list(value: PdfObject) -> list[PdfObject]:
    """The items of an array, or a single value as a list."""
    return list(value) if isinstance(value, Array) else [] if value is None else [value]


def dictionaries(value: PdfObject) -> list[PdfObject]:
    return [one for one in as_list(value) if isinstance(one, Dictionary)]


def inherited(holder: PdfObject, key: str) -> PdfObject:
    """A value of a page or a field, which may stand in one of its parents."""
    return next((one[key] for one in with_parents(holder) if key in one), None)


def with_parents(holder: PdfObject) -> Iterator[PdfObject]:
    seen = set()
    while isinstance(holder, Dictionary) and holder.objgen not in seen:
        seen.add(holder.objgen)
        yield holder
        holder = holder.get("/Parent")


def with_kids(roots: PdfObject) -> Iterator[PdfObject]:
    """The nodes of a tree of fields or of names, each once."""
    waiting, seen = dictionaries(roots), set()
    while waiting:
        node = waiting.pop()
        if not node.is_indirect or node.objgen not in seen:
            seen.add(node.objgen)
            yield node
            waiting += dictionaries(node.get("/Kids"))


def all_fields(catalog: PdfObject) -> Iterator[PdfObject]:
    return with_kids(entry(catalog, "/AcroForm", "/Fields"))
