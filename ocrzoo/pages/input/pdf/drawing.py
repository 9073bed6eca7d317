"""The pictures that a page really draws. Its resources may list more, as all pages may share them.

A page's commands are its content stream, and a form is a form XObject: a reusable part of a page.
"""

import re
from contextlib import suppress

import pikepdf
from pikepdf import Dictionary, Name, Stream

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
_KINDS = {"Do": "/XObject", "Tf": "/Font", "gs": "/ExtGState", "scn": "/Pattern", "SCN": "/Pattern"}
_MAX_DEPTH = 64  # forms within forms
_INLINE_PICTURE = re.compile(rb"\bBI\s*/")
_LEAST_INLINE_PIXELS = 10_000  # text and ornaments may be made of thousands of smaller pictures


class Drawing:
    """Follows a page's commands into its forms, patterns, masks and annotations.

    Attributes:
        pictures: Every picture that was met, and their masks.
        inline_pictures: A copy of each large picture that is written among the commands.
        missing: The names of pictures and forms that the page draws, but that are not there.

    Raises:
        DataError: The commands cannot be decoded.
    """

    def __init__(self, page: PdfObject) -> None:
        self.pictures: list[PdfObject] = []
        self.inline_pictures: list[PdfObject] = []
        self.missing: list[str] = []
        self._scratch = pikepdf.new()  # a new object in the page's file would load all of that
        self._seen: set[ObjectId] = set()
        resources = [inherited(page, "/Resources")]
        parts = [one for one in as_list(page.get("/Contents")) if isinstance(one, Stream)]
        self._follow(b"\n".join(map(_decoded, parts)), resources)
        missing = len(self.missing)
        for annotation in dictionaries(page.get("/Annots")):
            appearance = entry(annotation, "/AP", "/N")
            for state in _values(appearance) or [appearance]:  # a check box has several
                self._draw(state, resources)
        del self.missing[missing:]  # no viewer minds that in an annotation

    def _draw(self, stream: PdfObject, resources: list[PdfObject]) -> None:
        """Viewers look a name up in the nearest `resources`, and then outwards to the page's."""
        if not isinstance(stream, Stream) or stream.objgen in self._seen:
            return
        self._seen.add(stream.objgen)
        if stream.get("/Subtype") == Name.Image:
            self.pictures += [stream, *masks(stream)]
        elif len(resources) <= _MAX_DEPTH:
            self._follow(_decoded(stream), [stream.get("/Resources"), *resources])

    def _follow(self, commands: bytes, resources: list[PdfObject]) -> None:
        stream = self._scratch.make_stream(commands)
        if _INLINE_PICTURE.search(commands):
            self._copy_inline_pictures(stream)
        used = {  # by the name's own bytes, which need not be text
            (_KINDS[str(command.operator)], operand.unparse()): operand
            for command in pikepdf.parse_content_stream(stream, " ".join(_KINDS))
            for operand in command.operands
            if isinstance(operand, Name)
        }
        for (kind, written), name in used.items():
            found = (entry(one, kind, name) for one in resources)
            resource: PdfObject = next((one for one in found if one is not None), None)
            if kind == "/XObject" and not isinstance(resource, Stream):
                self.missing.append(written.decode())
            self._draw(resource, resources)
            self._draw(entry(resource, "/SMask", "/G"), resources)
            self._draw(entry(resource, "/ExtGState", "/SMask", "/G"), resources)
            if kind == "/Font" and _values(entry(resource, "/Resources", "/XObject")):
                for glyph in _values(resource.get("/CharProcs")):  # those of Type 3 may be pictures
                    self._draw(glyph, [resource.Resources, *resources])

    def _copy_inline_pictures(self, commands: Stream) -> None:
        with suppress(Exception):  # viewers pass over a malformed one; pikepdf raises any error
            for command in pikepdf.parse_content_stream(commands, "BI ID EI"):
                picture: PdfObject = command.operands[0]
                if picture.width * picture.height > _LEAST_INLINE_PIXELS:
                    data = picture.unparse().partition(b"\nID\n")[2].removesuffix(b"EI")
                    self.inline_pictures.append(self._scratch.make_stream(data, picture.obj))


def masks(picture: PdfObject) -> list[PdfObject]:
    entries = (picture.get("/Mask"), picture.get("/SMask"))
    return [mask for mask in entries if isinstance(mask, Stream)]


def _values(holder: PdfObject) -> list[PdfObject]:
    return [value for _, value in holder.items()] if isinstance(holder, Dictionary) else []


def _decoded(stream: PdfObject) -> bytes:
    try:
        return bytes(stream.read_bytes(pikepdf.StreamDecodeLevel.specialized))
    except (pikepdf.PdfError, RuntimeError) as error:
        raise DataError("it is damaged: what it draws cannot be decoded") from error
