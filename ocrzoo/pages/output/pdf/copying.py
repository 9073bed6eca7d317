"""Taking whole PDFs into a new one, with their fields, bookmarks and layers."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

import pikepdf
from pikepdf import Array, Dictionary, Name, OutlineItem, String

from ocrzoo.pages.input.pdf.objects import (
    PdfObject,
    as_list,
    dictionaries,
    entry,
    with_kids,
)

log = logging.getLogger(__name__)

_LAYER_LISTS = ("/OFF", "/Order", "/RBGroups", "/Locked", "/AS")
_VIEWS = ("/XYZ", "/Fit", "/FitH", "/FitV", "/FitR", "/FitB", "/FitBH", "/FitBV")
_LEFT_BEHIND = {
    "tags for accessibility": ("/StructTreeRoot",),
    "attached files": ("/Names", "/EmbeddedFiles"),
    "page labels": ("/PageLabels",),
    "scripts": ("/Names", "/JavaScript"),
    "XFA data": ("/AcroForm", "/XFA"),
}


def left_behind(original: pikepdf.Pdf) -> list[str]:
    """What the document has, and a copy of its pages will lack."""
    return [name for name, keys in _LEFT_BEHIND.items() if entry(original.Root, *keys) is not None]


class Copier:
    """Appends pages to `document`. Call `finish` before that is saved."""

    def __init__(self, document: pikepdf.Pdf) -> None:
        self._document = document
        self._bookmarks: list[OutlineItem] = []
        self._layers: list[PdfObject] = []

    def copy(self, name: str, original: pikepdf.Pdf) -> list[pikepdf.Page]:
        """Append all its pages.

        This changes the open `original`. If it raises, `document` stays as it was.
        """
        document, catalog = self._document, original.Root
        destinations = _Destinations(original)
        for page in original.pages:
            destinations.resolve_links(page.obj)
        outline = []
        try:
            outline = original.open_outline().root
        except Exception:  # pikepdf fails on damaged ones with errors of any type
            log.warning("%s: its bookmarks are damaged, and are left out", name)
        # Only some versions of pikepdf copy these.
        layers = entry(catalog, "/OCProperties")
        for key in {"/OCProperties", "/Outlines", "/Names", "/Dests"} & set(catalog.keys()):
            del catalog[key]
        start, fields = len(document.pages), as_list(entry(document.Root, "/AcroForm", "/Fields"))
        try:
            document.add_pages_from(original)
            if dictionaries(entry(layers, "/OCGs")):
                self._layers.append(document.copy_foreign(original.make_indirect(layers)))
        except Exception:
            del document.pages[start:]
            if "/AcroForm" in document.Root:
                document.Root.AcroForm.Fields = fields
            raise
        if original.acroform.needs_appearances and document.acroform.exists:
            document.acroform.needs_appearances = True
        copies = list(document.pages[start:])
        destinations.pages = dict(zip(destinations.pages, (one.obj for one in copies), strict=True))
        self._bookmarks += destinations.bookmarks(outline)
        return copies

    def finish(self) -> None:
        if self._bookmarks:
            with self._document.open_outline() as outline:
                outline.root.extend(self._bookmarks)
        if self._layers:
            self._document.Root.OCProperties = _joined_layers(self._layers)


class _Destinations:
    """Where links and bookmarks lead. `pages` has what stands for each page, by its id."""

    def __init__(self, document: pikepdf.Pdf) -> None:
        self.pages = {one.obj.objgen: one.obj for one in document.pages}
        self._by_name = document.Root.get("/Dests")
        self._by_string = dict(_name_tree(entry(document.Root, "/Names", "/Dests")))

    def find(self, target: PdfObject) -> PdfObject:
        """The array of a page and a view that a destination stands for, or None."""
        if isinstance(target, Name):
            target = entry(self._by_name, target)
        elif isinstance(target, String):
            target = self._by_string.get(bytes(target))
        place = as_list(target.get("/D") if isinstance(target, Dictionary) else target)
        if not (place and isinstance(place[0], Dictionary) and place[0].objgen in self.pages):
            return None
        kind = next((one for one in _VIEWS if place[1:2] == [Name(one)]), "/Fit")
        numbers = [one if isinstance(one, int | Decimal) else None for one in place[2:]]
        return Array([self.pages[place[0].objgen], Name(kind), *numbers])

    def resolve_links(self, page: PdfObject) -> None:
        for link in dictionaries(page.get("/Annots")):
            action = link.get("/A")
            is_action = entry(action, "/S") == Name.GoTo
            if is_action or "/Dest" in link:
                holder, key = (action, "/D") if is_action else (link, "/Dest")
                place = self.find(holder.get(key))
                if place is not None:
                    holder[key] = place
                else:
                    del link["/A" if is_action else "/Dest"]

    def bookmarks(self, items: Iterable[OutlineItem]) -> list[OutlineItem]:
        """The children of a bookmark that leads nowhere take its place."""
        kept = []
        for item in items:
            is_action = entry(item.action, "/S") == Name.GoTo
            target = entry(item.action, "/D") if is_action else item.destination
            place, children = self.find(target), self.bookmarks(item.children)
            if place is None and (target is not None or not children):
                kept += children
                continue
            kept.append(OutlineItem(item.title, place))
            kept[-1].children, kept[-1].is_closed = children, item.is_closed
        return kept


def _name_tree(root: PdfObject) -> Iterator[tuple[bytes, PdfObject]]:
    for node in with_kids(root):
        items = as_list(node.get("/Names"))
        for name, value in zip(items[::2], items[1::2], strict=False):
            if isinstance(name, String):
                yield bytes(name), value


def _joined_layers(per_file: Sequence[PdfObject]) -> PdfObject:
    """One list of layers, in which each shows or is hidden as it was."""
    if len(per_file) == 1:
        return per_file[0]
    layers: list[PdfObject] = []
    lists: dict[str, list[PdfObject]] = {key: [] for key in _LAYER_LISTS}
    for properties in per_file:
        file_layers = dictionaries(properties.OCGs)
        layers += file_layers
        for key in _LAYER_LISTS:
            lists[key] += as_list(entry(properties, "/D", key))
        if entry(properties, "/D", "/BaseState") == Name.OFF:
            shown = {layer.objgen for layer in dictionaries(entry(properties, "/D", "/ON"))}
            lists["/OFF"] += [layer for layer in file_layers if layer.objgen not in shown]
    settings = Dictionary({key: items for key, items in lists.items() if items})
    return Dictionary(OCGs=layers, D=settings)
