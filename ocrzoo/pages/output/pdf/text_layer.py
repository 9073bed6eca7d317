"""Invisible text on a page of a PDF, in fonts whose glyphs are empty and so suit every script."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import numpy as np
from pikepdf import Array, Dictionary, Name, Page, Pdf

from ocrzoo.imaging.geometry import Box, LineShape, axes, main_angle
from ocrzoo.pages.page import Line, Word
from ocrzoo.text.decoding.direction import visual_order

_MAX_CODES = 100  # in one font: a list in a font's map to Unicode may have no more entries
MOST_SKEW = 10  # degrees
_ADVANCE, _ASCENT, _DESCENT = 500, 780, -220  # thousandths of the font's size


class TextLayers:
    """Call `finish` before the document is saved."""

    def __init__(self, document: Pdf) -> None:
        self._document = document
        self._codes: dict[str, int] = {}
        self._fonts: list[Dictionary] = []

    @property
    def has_text(self) -> bool:
        return bool(self._codes)

    def add(
        self, page: Page, lines: Sequence[Line], matrix: np.ndarray, level: float = 0.0
    ) -> None:
        """`matrix`, of shape (3, 2), leads from (x, y, 1) in pixels to the page's coordinates.

        It makes the lines level that have the angle `level` in those pixels.
        """
        if not lines:
            return
        centre = np.reshape(Box.around(line.box for line in lines), (2, 2)).mean(axis=0)
        skew = (main_angle([line.shape for line in lines]) - level + 45) % 90 - 45
        placed = (_baseline(line, centre, skew, level) for line in lines)
        commands = [command for line in placed for command in self._line(*line, matrix)]
        for number, font in enumerate(self._fonts):
            page.add_resource(font, Name.Font, Name(self._name(number)))
        # It comes first, as the page's own commands may end in any state.
        page.contents_add("\n".join(["q BT 3 Tr", *commands, "ET Q\n"]).encode(), prepend=True)

    def finish(self) -> None:
        chars, stream = list(self._codes), self._document.make_stream
        glyph = stream(f"{_ADVANCE} 0 0 {_DESCENT} {_ADVANCE} {_ASCENT} d1".encode())
        for number, font in enumerate(self._fonts):
            font_chars = chars[number * _MAX_CODES :][:_MAX_CODES]
            font.FontMatrix = [0.001, 0, 0, 0.001, 0, 0]
            font.FontBBox = [0, _DESCENT, _ADVANCE, _ASCENT]
            font.FirstChar, font.LastChar = 1, len(font_chars)
            font.Widths = [_ADVANCE] * len(font_chars)
            font.CharProcs = Dictionary(empty=glyph)
            font.Encoding = Dictionary(Differences=Array([1, *[Name.empty] * len(font_chars)]))
            font.ToUnicode = stream(unicode_map(font_chars).encode())

    def _name(self, number: int) -> str:
        """The object's number keeps it apart from the fonts of an earlier run."""
        return f"/Ocrzoo{self._fonts[number].objgen[0]}"

    def _line(
        self, words: list[Word], ends: np.ndarray, shape: LineShape, matrix: np.ndarray
    ) -> Iterable[str]:
        """Each word is stretched to its place, and a space to the gap after it."""
        along, down = axes(shape.angle)
        pieces = [piece for word in words for piece in (visual_order(word.text), " ")][:-1]
        for text, (start, stop) in zip(pieces, pairwise(ends), strict=True):
            width = max((stop - start) @ along, 0.1 * shape.height) / len(text) * 1000 / _ADVANCE
            placing = np.array([(*(along * width), 0), (*(-down * shape.height), 0), (*start, 1)])
            yield " ".join(f"{value:.3f}" for value in (placing @ matrix).ravel()) + " Tm"
            for number, codes in groupby(map(self._code, text), lambda code: code // _MAX_CODES):
                digits = bytes(1 + code % _MAX_CODES for code in codes).hex()
                yield f"{self._name(number)} 1 Tf <{digits}> Tj"

    def _code(self, char: str) -> int:
        code = self._codes.setdefault(char, len(self._codes))
        if code // _MAX_CODES == len(self._fonts):
            font = Dictionary(Type=Name.Font, Subtype=Name.Type3)
            self._fonts.append(self._document.make_indirect(font))
        return code


def _baseline(
    line: Line, centre: np.ndarray, skew: float, level: float
) -> tuple[list[Word], np.ndarray, LineShape]:
    """The words from left to right, where they begin and end, and the line that they stand on.

    Programs that copy text break a line which is a little askew into pieces. So such a line is set
    level, at the height that it would have at the `centre` of its page's text.
    """
    shape = line.shape
    along, down = axes(shape.angle)
    words = sorted(line.words, key=lambda word: word.shape.points[0] @ along)
    ends = np.concatenate([word.shape.points for word in words]) + down * 0.28 * shape.height
    square = level + 90 * round((shape.angle - level) / 90)
    if max(abs(shape.angle - square), abs(skew)) > MOST_SKEW:
        return words, ends, shape
    frame = axes(square)
    xs, ys = (ends @ frame.T).T
    y = ys.mean() + np.tan(np.radians(skew)) * (centre @ frame[0] - xs.mean())
    ends = np.column_stack([xs, np.full_like(xs, y)]) @ frame
    return words, ends, shape._replace(points=np.array([ends[0], ends[0] + frame[0]]))


def unicode_map(chars: list[str], first: int = 1, size: int = 1) -> str:
    """A font's map to Unicode, for consecutive codes of `size` bytes."""
    pairs = [
        f"<{code:0{2 * size}x}> <{char.encode('utf-16-be').hex()}>"
        for code, char in enumerate(chars, first)
    ]
    lists = (pairs[start : start + _MAX_CODES] for start in range(0, len(pairs), _MAX_CODES))
    return "\n".join(
        [
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            f"1 begincodespacerange <{'00' * size}> <{'ff' * size}> endcodespacerange",
            *(row for some in lists for row in (f"{len(some)} beginbfchar", *some, "endbfchar")),
            "endcmap CMapName currentdict /CMap defineresource pop end end",
        ]
    )
