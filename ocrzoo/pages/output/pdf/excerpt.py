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

from ocrzoo.pages.input.pdf.drawing import Drawing
from ocrzoo.pages.input.pdf.objects import (
    ObjectId,
    PdfObject,
    all_fields,
    dictionaries,
    entry,
    listed,
    with_parents,
)
from ocrzoo.pages.input.pdf.pictures import JBIG2, codec, coded_data, decode_bilevel

# All that says how a page, a picture, a form or a pattern looks. Their other entries are dropped.
_OF_A_PAGE = """Type Parent Resources Contents Annots MediaBox CropBox BleedBox TrimBox ArtBox
    Rotate UserUnit Group OutputIntents Tabs Trans Dur VP"""
_OF_A_STREAM = """Length Filter DecodeParms Type Subtype Name OC Width Height ColorSpace
    BitsPerComponent Intent ImageMask Mask Decode Interpolate SMask SMaskInData Matte FormType BBox
    Matrix Resources Group PatternType PaintType TilingType XStep YStep"""
_OF_A_FORM = "Fields DA DR Q NeedAppearances"
_PRIVATE_DATA = ("/PieceInfo", "/Metadata")  # of the program that made the file, about all of it


def isolate(document: pikepdf.Pdf, pages: Sequence[PdfObject]) -> None:
    """Change the open document so that nothing of its other pages can be reached from these."""
    drawing = Drawing(document)
    for page in pages:
        drawing.add(page)
    own = _ids(part for page in pages for part in _parts(page)) | drawing.streams.keys()
    foreign = _of_all_pages(document) - own
    for page in pages:
        _keep_only(page, _OF_A_PAGE)
    for stream in drawing.streams.values():
        _keep_only(stream, _OF_A_STREAM)
        _unshare_symbols(stream)
    resources: list[PdfObject] = []
    for used in drawing.used.values():
        if "/Resources" in used.owner:
            used.owner.Resources = Dictionary(used.resources)
        resources += [one for kind in used.resources.values() for _, one in kind.items()]
    form = document.Root.get("/AcroForm")
    if isinstance(form, Dictionary):
        _keep_only(form, _OF_A_FORM)
    cutter = _Cutter(drawing, own, foreign, _fonts_of_fields(form, pages))
    cutter.search([*pages, *resources, form, document.Root.get("/OutputIntents")])

    layers = document.Root.get("/OCProperties")
    # After files were merged, the settings may name layers that the list of all layers lacks.
    unlisted = [one for one in document.objects if entry(one, "/Type") == Name.OCG]
    cutter.leave_behind(_ids(listed(entry(layers, "/OCGs")) + unlisted) - cutter.reached)
    cutter.search([layers])
    for settings in (entry(layers, "/D"), *listed(entry(layers, "/Configs"))):
        if entry(settings, "/Order") is not None:
            settings.Order = _without_empty_groups(settings.Order)


def _parts(page: PdfObject) -> Iterator[PdfObject]:
    """The page, with its contents, comments and fields."""
    yield page
    yield from listed(page.get("/Contents"))
    for annotation in dictionaries(page.get("/Annots")):
        yield from with_parents(annotation)


def _of_all_pages(document: pikepdf.Pdf) -> set[ObjectId]:
    """Their parts, and those of the catalog."""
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
    settings = listed(picture.get("/DecodeParms"))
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
        for one in (listed(order) if depth < 32 else ())
    )
    kept = [one for one in items if not isinstance(one, list) or one]
    return kept if any(isinstance(one, list | Dictionary) for one in kept) else []


class _Cutter:
    """Goes through all that can be reached, and cuts each reference to what must stay behind."""

    def __init__(
        self, drawing: Drawing, own: set[ObjectId], foreign: set[ObjectId], fonts: set[str]
    ) -> None:
        self.reached: set[ObjectId] = set()
        self._drawing, self._own, self._foreign, self._fonts = drawing, own, foreign, fonts

    def leave_behind(self, more: set[ObjectId]) -> None:
        self._foreign |= more

    def search(self, starts: Iterable[PdfObject]) -> None:
        waiting = list(starts)
        while waiting:
            one = waiting.pop()
            if not isinstance(one, Array | Dictionary | Stream) or one.objgen in self.reached:
                continue
            self.reached |= _ids([one])
            waiting += self._cut_items(one) if isinstance(one, Array) else self._cut_entries(one)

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
                glyphs = {name: one for name, one in value.items() if _ids([one]) & drawn}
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

    def _stays_behind(self, one: PdfObject) -> bool:
        """What is not known to be on another page is judged by what it is."""
        if not _ids([one]) - self._own:
            return False
        if one.objgen in self._foreign:
            return True
        if isinstance(one, Stream):
            has_a_size = ("/BBox" in one or "/Width" in one) and "/ShadingType" not in one
            return has_a_size or one.get("/Subtype") == Name.Form
        if not isinstance(one, Dictionary):
            return False
        is_in_a_tree = "/Parent" in one or ("/S" in one and "/P" in one and "/K" in one)
        return is_in_a_tree or "/Rect" in one or one.get("/Type") in (Name.StructElem, Name.Bead)
