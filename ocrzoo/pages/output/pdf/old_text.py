"""Taking a page's wrong or hidden text away, without a change to how it looks.

Other pages may share its forms and its fonts, so the page gets changed copies of them.
"""

import pikepdf
from pikepdf import Dictionary, Name, Stream

from ocrzoo.pages.input.pdf.objects import ObjectId, PdfObject, entry, inherited
from ocrzoo.pages.output.pdf.text_layer import unicode_map

_SHOWS_TEXT = {"Tj": [], "TJ": [], "'": ["T*"], '"': ["T*"]}  # and what else each of them does
_INVISIBLE = 3  # the rendering mode
_MAX_DEPTH = 16  # forms within forms


class TextRemover:
    def __init__(self, document: pikepdf.Pdf) -> None:
        self._document = document
        self._fonts: dict[ObjectId, PdfObject] = {}
        self._forms: dict[tuple[ObjectId, bool, int], PdfObject] = {}
        self._blank_maps: dict[int, Stream] = {}

    def remove(self, page: pikepdf.Page, all_text: bool) -> None:
        """Delete the invisible text. With `all_text`, the rest is still drawn, but says nothing."""
        commands, resources = self._cleaned(page, inherited(page.obj, "/Resources"), all_text, 0, 0)
        page.obj.Contents, page.obj.Resources = self._document.make_stream(commands), resources

    def _cleaned(
        self, owner: PdfObject, resources: PdfObject, all_text: bool, mode: int, depth: int
    ) -> tuple[bytes, Dictionary]:
        """New commands and resources for a page or a form, which begins in this rendering mode."""
        own = Dictionary(dict(resources.items()) if isinstance(resources, Dictionary) else {})
        for kind in Name.Font, Name.XObject:
            if isinstance(own.get(kind), Dictionary):
                own[kind] = Dictionary(dict(own[kind].items()))
        kept, modes = list[PdfObject](), list[PdfObject]([mode])
        for command in pikepdf.parse_content_stream(owner):
            operator, operands = str(command.operator), list(command.operands)
            if operator in _SHOWS_TEXT and modes[-1] == _INVISIBLE:
                kept += [([], pikepdf.Operator(other)) for other in _SHOWS_TEXT[operator]]
                continue
            kept.append(command)
            if operator == "q":
                modes.append(modes[-1])
            elif operator == "Q" and len(modes) > 1:
                modes.pop()
            elif operator == "Tr" and operands:
                modes[-1] = operands[0]
            elif operator == "Tf" and all_text and operands and isinstance(operands[0], Name):
                if isinstance(font := entry(resources, Name.Font, operands[0]), Dictionary):
                    own.Font[operands[0]] = self._silent(font)
            elif operator == "Do" and operands and isinstance(operands[0], Name):
                form = entry(resources, Name.XObject, operands[0])
                if entry(form, Name.Subtype) == Name.Form and depth < _MAX_DEPTH:
                    state = all_text, modes[-1], depth + 1
                    own.XObject[operands[0]] = self._form(form, resources, *state)
        return pikepdf.unparse_content_stream(kept), own

    def _form(
        self, form: Stream, outer: PdfObject, all_text: bool, mode: int, depth: int
    ) -> Stream:
        key = form.objgen, all_text, mode
        if key not in self._forms:
            resources = form.get(Name.Resources, outer)
            commands, own = self._cleaned(form, resources, all_text, mode, depth)
            coding = "/Length", "/Filter", "/DecodeParms"
            entries = {name: value for name, value in form.items() if name not in coding}
            self._forms[key] = self._document.make_stream(commands, {**entries, "/Resources": own})
        return self._forms[key]

    def _silent(self, font: Dictionary) -> PdfObject:
        """A copy in which every character stands for a space."""
        if not font.is_indirect or font.objgen not in self._fonts:
            size = 2 if font.get(Name.Subtype) == Name.Type0 else 1
            if size not in self._blank_maps:
                text = unicode_map([" "] * 256**size, first=0, size=size)
                self._blank_maps[size] = self._document.make_stream(text.encode())
            copy = Dictionary({**dict(font.items()), "/ToUnicode": self._blank_maps[size]})
            self._fonts[font.objgen] = self._document.make_indirect(copy)
        return self._fonts[font.objgen]
