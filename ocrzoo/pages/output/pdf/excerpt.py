"""Cutting some pages of a PDF loose from the others, which an excerpt may be meant to keep private.

Objects are shared in more ways than could be listed. So the pages keep only the resources that
their commands name, and then all that can be reached from them is searched for what they do not
draw and for what belongs elsewhere.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence

import pikepdf
from pikepdf import Array, Dictionary, Name, Stream

from ocrzoo.pages.input.pdf.objects import (
    ObjectId,
    PdfObject,
    all_fields,
    as_list,
    dictionaries,
    entry,
    with_parents,
)
from ocrzoo.pages.input.pdf.pictures import JBIG2, codec, coded_data, decode_bilevel
from ocrzoo.pages.input.pdf.used_resources import Drawing

# All that says how a page, a picture, a form or a pattern looks. Their other entries are dropped.
_PAGE_KEYS = """Type Parent Resources Contents Annots MediaBox CropBox BleedBox TrimBox ArtBox
    Rotate UserUnit Group OutputIntents Tabs Trans Dur VP"""
_STREAM_KEYS = """Length Filter DecodeParms Type Subtype Name OC Width Height ColorSpace
    BitsPerComponent Intent ImageMask Mask Decode Interpolate SMask SMaskInData Matte FormType BBox
    Matrix Resources Group PatternType PaintType TilingType XStep YStep"""
_ACROFORM_KEYS = "Fields DA DR Q NeedAppearances"
_PRIVATE_DATA = ("/PieceInfo", "/Metadata")  # of the program that made the file, about all of it


def isolate(document: pikepdf.Pdf, pages: Sequence[PdfObject]) -> None:
    """Change the open document so that nothing of its other pages can be reached from these."""
    drawing = Drawing(document)
    for page in pages:
        drawing.add(page)
    selected = _ids(part for page in pages for part in _parts(page)) | drawing.streams.keys()
    omitted = _parts_of_all_pages(document) - selected
    for page in pages:
        _keep_only(page, _PAGE_KEYS)
    for stream in drawing.streams.values():
        _keep_only(stream, _STREAM_KEYS)
        _unshare_symbols(stream)
    resources: list[PdfObject] = []
    for used in drawing.used.values():
        if "/Resources" in used.owner:
            used.owner.Resources = Dictionary(used.resources)
        resources += [one for kind in used.resources.values() for _, one in kind.items()]
    form = document.Root.get("/AcroForm")
    if isinstance(form, Dictionary):
        _keep_only(form, _ACROFORM_KEYS)
    cutter = _Cutter(drawing, selected, omitted, _fonts_of_fields(form, pages))
    cutter.search([*pages, *resources, form, document.Root.get("/OutputIntents")])

    layers = document.Root.get("/OCProperties")
    # After files were merged, the settings may name layers that the list of all layers lacks.
    unlisted = [one for one in document.objects if entry(one, "/Type") == Name.OCG]
    cutter.omitted |= _ids(as_list(entry(layers, "/OCGs")) + unlisted) - cutter.reached
    cutter.search([layers])
    for settings in (entry(layers, "/D"), *as_list(entry(layers, "/Configs"))):
        if entry(settings, "/Order") is not None:
            settings.Order = _without_empty_groups(settings.Order)


def _parts(page: PdfObject) -> Iterator[PdfObject]:
    """The page, with its contents, comments and fields."""
    yield page
    yield from as_list(page.get("/Contents"))
    for annotation in dictionaries(page.get("/Annots")):
        yield from with_parents(annotation)


def _parts_of_all_pages(document: pikepdf.Pdf) -> set[ObjectId]:
    """The parts of every page, and the entries of the document's catalog."""
    catalog = document.Root
    every = [catalog, *(value for _, value in catalog.items()), *all_fields(catalog)]
    for page in document.pages:
        every += [*_parts(page.obj), *with_parents(page.obj)]
    return _ids(every)


def _ids(objects: Iterable[PdfObject]) -> set[ObjectId]:
    return {one.objgen for one in objects if isinstance(one, pikepdf.Object) and one.is_indirect}


def _keep_only(holder: PdfObject, names: str) -> None:
    for key in set(holder.keys()) - {f"/{name}" for name in names.split()}:
        del holder[key]


def _unshare_symbols(picture: PdfObject) -> None:
    """JBIG2 may hold the shapes of all pages in one dictionary, so the picture is coded anew."""
    settings = as_list(picture.get("/DecodeParms"))
    if codec(picture) == JBIG2 and any(entry(one, "/JBIG2Globals") is not None for one in settings):
        samples = decode_bilevel(picture, coded_data(picture)).tobytes()
        picture.write(zlib.compress(samples), filter=Name.FlateDecode)


def _fonts_of_fields(form: PdfObject, pages: Sequence[PdfObject]) -> set[str]:
    annotations = (one for page in pages for one in dictionaries(page.get("/Annots")))
    fields = (field for one in annotations for field in with_parents(one))
    styles = (str(entry(one, "/DA")) for one in (form, *fields))
    return {name for style in styles for name in re.findall(r"/[^\s/]+", style)}


def _without_empty_groups(order: PdfObject, depth: int = 0) -> list[PdfObject]:
    """A viewer's list of layers, less the headings that have no layer under them any more."""
    items = (
        _without_empty_groups(one, depth + 1) if isinstance(one, Array) else one
        for one in (as_list(order) if depth < 32 else ())
    )
    kept = [one for one in items if not isinstance(one, list) or one]
    return kept if any(isinstance(one, list | Dictionary) for one in kept) else []


class _Cutter:
    """Goes through all that can be reached, and cuts each reference to what must stay behind.

    `selected` and `omitted` are the objects that are known to belong to such pages. `fonts` names
    those that the selected form fields use.
    """

    def __init__(
        self, drawing: Drawing, selected: set[ObjectId], omitted: set[ObjectId], fonts: set[str]
    ) -> None:
        self.reached: set[ObjectId] = set()
        self.omitted = omitted
        self._drawing, self._selected, self._fonts = drawing, selected, fonts

    def search(self, starts: Iterable[PdfObject]) -> None:
        waiting = list(starts)
        while waiting:
            item = waiting.pop()
            if not isinstance(item, Array | Dictionary | Stream) or item.objgen in self.reached:
                continue
            self.reached |= _ids([item])
            waiting += self._cut_items(item) if isinstance(item, Array) else self._cut_entries(item)

    def _cut_items(self, array: PdfObject) -> list[PdfObject]:
        for index in reversed(range(len(array))):
            if self._stays_behind(array[index]):
                del array[index]
        return list(array)

    def _cut_entries(self, holder: PdfObject) -> list[PdfObject]:
        kept: list[PdfObject] = []
        for key, value in list(holder.items()):
            if key == "/Resources" and holder.objgen in self._drawing.used:
                continue  # they are new, and are searched by themselves
            if key == "/Parent" and holder.get("/Type") == Name.Page:
                continue  # it is not copied with the page
            if key == "/CharProcs" and isinstance(value, Dictionary):
                drawn = self._drawing.streams.keys()
                glyphs = {name: item for name, item in value.items() if _ids([item]) & drawn}
                holder[key] = Dictionary(glyphs)
                kept += glyphs.values()
            elif key == "/DR":
                fonts = {name: entry(value, "/Font", name) for name in self._fonts}
                named = {name: font for name, font in fonts.items() if font is not None}
                holder[key] = Dictionary(Font=Dictionary(named))
                kept += named.values()
            elif key in (*_PRIVATE_DATA, "/Resources") or self._stays_behind(value):
                del holder[key]
            else:
                kept.append(value)
        return kept

    def _stays_behind(self, item: PdfObject) -> bool:
        """What is not known to be on another page is judged by what it is."""
        if not _ids([item]) - self._selected:
            return False
        if item.objgen in self.omitted:
            return True
        if isinstance(item, Stream):
            has_a_size = ("/BBox" in item or "/Width" in item) and "/ShadingType" not in item
            return has_a_size or item.get("/Subtype") == Name.Form
        if not isinstance(item, Dictionary):
            return False
        is_in_a_tree = "/Parent" in item or ("/S" in item and "/P" in item and "/K" in item)
        return is_in_a_tree or "/Rect" in item or item.get("/Type") in (Name.StructElem, Name.Bead)
