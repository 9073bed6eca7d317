"""What pages really draw. Their resources may list much more, and often all pages share them.

A page's commands are its content stream, and a form is a form XObject: a reusable part of a page.
The owner of resources is the page, form, pattern or Type 3 font whose /Resources list them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import pikepdf
from pikepdf import Dictionary, Name, Stream, String

from ocrzoo.errors import DataError
from ocrzoo.pages.input.pdf.objects import (
    ObjectId,
    PdfObject,
    as_list,
    dictionaries,
    entry,
    inherited,
)

# The operators that name a resource which draws, with the kind of that resource.
_RESOURCES = {
    "Do": "/XObject",
    "Tf": "/Font",
    "gs": "/ExtGState",
    **dict.fromkeys(("scn", "SCN"), "/Pattern"),
}
_TEXT = ("Tj", "TJ", "'", '"')
_OPERATORS = " ".join([*_RESOURCES, *_TEXT, "q", "Q"])
_MAX_DEPTH = 64  # forms within forms
_INLINE_PICTURE = re.compile(rb"\bBI\s*/")
_LARGEST_GLYPH = 10_000  # pixels: bitmap fonts are made of thousands of small inline pictures


class Drawing:
    """Follows the commands of pages into their forms, patterns, masks and Type 3 glyphs.

    Attributes:
        streams: Every stream of commands and every picture that was met.
        inline_pictures: A copy of each large picture that is written among the commands.
        missing: The names of pictures and forms that a page draws, but that are not there.
    """

    def __init__(self, document: pikepdf.Pdf) -> None:
        self.streams: dict[ObjectId, PdfObject] = {}
        self.inline_pictures: list[PdfObject] = []
        self.missing: list[str] = []
        self._document = document
        self._scratch = pikepdf.new()  # a new object in `document` would make pikepdf load them all
        self._seen: set[tuple[ObjectId | None, ...]] = set()

    @property
    def pictures(self) -> list[PdfObject]:
        return [one for one in self.streams.values() if one.get("/Subtype") == Name.Image]

    def add(self, page: PdfObject) -> "Drawing":
        """Follow a page and its annotations. Raises DataError if it cannot be decoded."""
        parts = [one for one in as_list(page.get("/Contents")) if isinstance(one, Stream)]
        self.streams |= {one.objgen: one for one in parts}
        self._follow(b"\n".join(map(_decoded, parts)), (page,), None)
        missing = len(self.missing)
        for annotation in dictionaries(page.get("/Annots")):
            for appearance in _appearances(annotation):
                self._draw(appearance, (page,), None)
        del self.missing[missing:]  # no viewer minds that in an annotation
        return self

    def _draw(self, stream: PdfObject, owners: tuple[PdfObject, ...], font: PdfObject) -> None:
        """`owners` are those that led here, from the nearest out to the page."""
        if not isinstance(stream, Stream) or len(owners) > _MAX_DEPTH:
            return
        key = (stream.objgen, owners[0].objgen, owners[-1].objgen, font and font.objgen)
        if key in self._seen:
            return
        self._seen.add(key)
        self.streams[stream.objgen] = stream
        if stream.get("/Subtype") == Name.Image:
            self.streams |= {mask.objgen: mask for mask in masks(stream)}
            return
        if "/Resources" in stream:
            owners = (stream, *owners)
        self._follow(_decoded(stream), owners, font)

    def _follow(self, commands: bytes, owners: tuple[PdfObject, ...], font: PdfObject) -> None:
        """`font` is the current font if that is of Type 3, whose glyphs are drawn like forms."""
        saved, glyphs = [], set()
        stream = self._scratch.make_stream(commands)
        if _INLINE_PICTURE.search(commands):
            self._copy_inline_pictures(stream)
        for command in pikepdf.parse_content_stream(stream, _OPERATORS):
            operator = str(command.operator)
            if operator == "q":
                saved.append(font)
            elif operator == "Q":
                font = saved.pop() if saved else font
            elif operator in _TEXT:
                if font is not None:
                    glyphs |= {(font.objgen, code) for code in _codes(list(command.operands))}
            elif operator in _RESOURCES:
                names = [one for one in command.operands if isinstance(one, Name)]
                if names:
                    font = self._use(_RESOURCES[operator], names[-1], owners, font)
        for font_id in {font_id for font_id, _ in glyphs}:
            codes = {code for glyph_font, code in glyphs if glyph_font == font_id}
            self._draw_glyphs(self._document.get_object(font_id), codes, owners)

    def _copy_inline_pictures(self, commands: Stream) -> None:
        with suppress(Exception):  # viewers pass over a malformed one; pikepdf raises any error
            for command in pikepdf.parse_content_stream(commands, "BI ID EI"):
                picture: PdfObject = command.operands[0]
                if picture.width * picture.height > _LARGEST_GLYPH:
                    data = picture.unparse().partition(b"\nID\n")[2].removesuffix(b"EI")
                    self.inline_pictures.append(self._scratch.make_stream(data, picture.obj))

    def _use(
        self, kind: str, name: Name, owners: tuple[PdfObject, ...], font: PdfObject
    ) -> PdfObject:
        """Follow a resource, and give the Type 3 font that is current after that."""
        resource = self._look_up(kind, name, owners)
        if kind == "/Font":
            return self._type3(resource)
        if kind == "/XObject" and not isinstance(resource, Stream):
            self.missing.append(name.unparse().decode())
        elif kind in ("/XObject", "/Pattern"):
            self._draw(resource, owners, font)
            self._draw(entry(resource, "/ExtGState", "/SMask", "/G"), owners, font)
        elif kind == "/ExtGState":
            self._draw(entry(resource, "/SMask", "/G"), owners, font)
            for new_font in as_list(entry(resource, "/Font"))[:1]:
                return self._type3(new_font)
        return font

    def _look_up(self, kind: str, name: str | Name, owners: tuple[PdfObject, ...]) -> PdfObject:
        """Viewers look further out for a name that a form's own resources lack."""
        for owner in owners:
            resource = entry(_resources(owner, kind), name)
            if entry(resource, "/CharProcs") is not None and not resource.is_indirect:
                resource = _resources(owner, kind)[name] = self._document.make_indirect(resource)
            if resource is not None:
                return resource
        return None

    def _type3(self, font: PdfObject) -> PdfObject:
        if not isinstance(entry(font, "/CharProcs"), Dictionary) or not font.is_indirect:
            return None
        return font

    def _draw_glyphs(self, font: PdfObject, codes: set[int], owners: tuple[PdfObject, ...]) -> None:
        names: dict[int, PdfObject] = {}
        code = 0
        for item in as_list(entry(font, "/Encoding", "/Differences")):
            if isinstance(item, int):
                code = item
            elif isinstance(item, Name):
                names[code], code = item, code + 1
        drawn = [names[code] for code in codes & names.keys()]
        if codes - names.keys():  # the font's base encoding may name any of its other glyphs
            drawn += set(font.CharProcs.keys()) - {str(name) for name in names.values()}
        for name in drawn:
            self._draw(font.CharProcs.get(name), (font, *owners), None)


def masks(picture: PdfObject) -> list[PdfObject]:
    entries = (picture.get("/Mask"), picture.get("/SMask"))
    return [mask for mask in entries if isinstance(mask, Stream)]


def _resources(owner: PdfObject, kind: str) -> PdfObject:
    if isinstance(owner, Stream):
        return entry(owner, "/Resources", kind)
    return entry(inherited(owner, "/Resources"), kind)


def _appearances(annotation: PdfObject) -> Iterator[PdfObject]:
    for key in ("/N", "/R", "/D"):
        appearance = entry(annotation, "/AP", key)
        has_states = isinstance(appearance, Dictionary)  # as a check box has
        yield from dict(appearance).values() if has_states else [appearance]


def _codes(operands: list[PdfObject]) -> bytes:
    parts = (part for operand in operands for part in as_list(operand))
    return b"".join(bytes(part) for part in parts if isinstance(part, String))


def _decoded(stream: PdfObject) -> bytes:
    try:
        return bytes(stream.read_bytes(pikepdf.StreamDecodeLevel.specialized))
    except (pikepdf.PdfError, RuntimeError) as error:
        raise DataError("it is damaged: what it draws cannot be decoded") from error
