"""The filled fields of a PDF's form, as words in their places."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pikepdf
from PIL import Image

from ocrzoo.imaging.geometry import Box, LineShape, axes
from ocrzoo.pages.input.pdf.characters import Character
from ocrzoo.pages.input.pdf.objects import PdfObject, as_list, dictionaries, entry, inherited
from ocrzoo.pages.input.pdf.rendering import POINTS, ShownPage, to_the_page
from ocrzoo.pages.page import Word
from ocrzoo.text.decoding.direction import visual_order

_NOT_SHOWN = 1 << 1 | 1 << 5  # the flags of an annotation
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16  # those of a field
_LARGEST = 11  # points of a line's height
_LEAST_CONTRAST = 40  # grey levels


def read_fields(
    page: ShownPage, picture: Image.Image, shown: list[Character], hidden: Sequence[Character]
) -> tuple[list[tuple[Box, list[list[Word]]]], list[Character]]:
    """The box and the lines of each field that shows its value, and the other `shown` characters.

    A field that shows something else, as a masked or a cut one does, is left to its characters.
    """
    matrix, fields = to_the_page(page.pdfium, page.size), []
    for widget in dictionaries(page.objects.get("/Annots")):
        corners, text = as_list(widget.get("/Rect")), _value(widget)
        if len(corners) != 4 or not text.strip() or _flags(widget.get("/F")) & _NOT_SHOWN:
            continue
        points = (np.array(corners, float).reshape(2, 2) - matrix[2]) @ np.linalg.inv(matrix[:2])
        (box,) = Box.within(np.hstack([points.min(axis=0), points.max(axis=0)])[None], page.size)
        turn = page.pdfium.get_rotation() - _flags(entry(widget, "/MK", "/R"))
        inset = min(2 * page.dpi / POINTS, box.width / 5, box.height / 5)  # leaves out a border
        ink = box if text in "☐☒" else _ink(picture, box.grown(-inset, -inset, page.size))
        own, unseen = (_within(box, some) for some in (shown, hidden))
        is_other = _letters(text) != _letters("".join(one.text for one in own))
        if ink and (text in "☐☒" or not (is_other and (own or unseen))):
            replaced = set(own)
            shown = [one for one in shown if one not in replaced]
            rows = [visual_order(row) for row in text.splitlines() if row.strip()]
            lines = _placed(rows, ink, axes(turn), _LARGEST * page.dpi / POINTS, page.size)
            fields.append((box, list(lines)))
    return fields, shown


def _within(box: Box, characters: Sequence[Character]) -> list[Character]:
    return [
        one
        for one in characters
        if box.left < (one.box[0] + one.box[2]) / 2 < box.right
        and box.top < (one.box[1] + one.box[3]) / 2 < box.bottom
    ]


def _letters(text: str) -> Counter[str]:
    """Those that a field's font may be trusted to have."""
    return Counter(char for char in text if char.isascii() and char.isalnum())


def _value(widget: PdfObject) -> str:
    kind, value, flags = (inherited(widget, key) for key in ("/FT", "/V", "/Ff"))
    if widget.get("/Subtype") != "/Widget" or _flags(flags) & (_PASSWORD | _PUSH_BUTTON):
        return ""
    if kind == "/Btn":
        return "☐" if widget.get("/AS", value) in (None, "/Off") else "☒"
    # A list of choices may pair each stored value with the text that it shows.
    pairs = (as_list(option) for option in as_list(inherited(widget, "/Opt")))
    shown = {str(pair[0]): str(pair[1]) for pair in pairs if len(pair) == 2}
    texts = [str(one) for one in as_list(value) or [value] if isinstance(one, pikepdf.String)]
    return "\n".join(shown.get(text, text) for text in texts)


def _flags(value: object) -> int:
    return value if isinstance(value, int) else 0


def _ink(picture: Image.Image, box: Box) -> Box | None:
    pixels = np.asarray(picture.crop(box).convert("L"), int)
    rows, columns = np.nonzero(np.abs(pixels - np.median(pixels)) > _LEAST_CONTRAST)
    if not len(rows):
        return None
    edges = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return Box(*np.add(edges, box[:2] * 2).tolist())


def _placed(
    rows: list[str], ink: Box, frame: np.ndarray, largest: float, size: tuple[int, int]
) -> Iterator[list[Word]]:
    """The rows share the ink evenly, and so do the characters of the longest."""
    (left, top), (right, bottom) = np.sort(np.reshape(ink, (2, 2)) @ frame.T, axis=0)
    step, pitch = (right - left) / max(map(len, rows)), (bottom - top) / len(rows)
    height = float(np.clip(pitch, 0.7 * largest, largest))
    for number, row in enumerate(rows):
        middle, words, stop = top + (number + 0.5) * pitch, [], 0
        for text in row.split():
            start = row.index(text, stop)
            stop = start + len(text)
            points = np.array([(left + at * step, middle) for at in (start, stop)]) @ frame
            shape = LineShape(points, height)
            words.append(Word(text, 1.0, shape.box(size), shape, is_own=True))
        yield words
