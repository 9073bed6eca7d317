"""Which of the lines that were read a PDF's page still lacks as text, and where they go."""

from dataclasses import replace

import numpy as np
import pikepdf
import pypdfium2 as pdfium
from pikepdf import Name

from ocrzoo.pages.input.pdf.files import open_page
from ocrzoo.pages.input.pdf.objects import PdfObject, as_list, dictionaries, inherited
from ocrzoo.pages.input.sources import PageSource
from ocrzoo.pages.page import Line, Page, Word


def new_lines(
    source: PageSource, page: Page, target: pikepdf.Page, is_picture: bool
) -> tuple[list[Line], np.ndarray]:
    """The lines, and the matrix from pixels to the page. A page that `is_picture` lost its text."""
    with open_page(source.content, source.number, source.pages) as shown:
        matrix = to_the_page(shown, (page.width, page.height))
        lines = list(page.lines) if is_picture else _lines_without_text(shown, page, matrix)
    return _outside(_written_areas(target), lines, matrix), matrix


def to_the_page(shown: pdfium.PdfPage, size: tuple[int, int]) -> np.ndarray:
    """The matrix, of shape (3, 2), from (x, y, 1) in a rendering of this size to the page."""
    left, bottom, right, top = shown.get_bbox()
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    origin, across, _, down = np.roll(corners, shown.get_rotation() // 90, axis=0)
    return np.array([(across - origin) / size[0], (down - origin) / size[1], origin])


def _lines_without_text(shown: pdfium.PdfPage, page: Page, matrix: np.ndarray) -> list[Line]:
    text = shown.get_textpage()
    if 2 * len(text.get_text_range().split()) > len(page.text.split()):
        return []

    def has_text(line: Line) -> bool:
        """A scan may carry a little text, such as a library's stamp."""
        middle = line.shape._replace(height=line.shape.height / 4)
        points = middle.outline() @ matrix[:2] + matrix[2]
        return bool(text.get_text_bounded(*points.min(axis=0), *points.max(axis=0)).strip())

    return [line for line in page.lines if not has_text(line)]


def _written_areas(page: pikepdf.Page) -> list[pikepdf.Rectangle]:
    """The filled fields and the comments, which a viewer shows as text on top of the page."""

    def is_written(annotation: PdfObject) -> bool:
        value = inherited(annotation, "/V")
        is_filled = isinstance(value, pikepdf.String) and bool(str(value).strip())
        return is_filled or annotation.get(Name.Subtype) == Name.FreeText

    written = filter(is_written, dictionaries(page.get("/Annots")))
    return [pikepdf.Rectangle(one.Rect) for one in written if len(as_list(one.get("/Rect"))) == 4]


def _outside(areas: list[pikepdf.Rectangle], lines: list[Line], matrix: np.ndarray) -> list[Line]:
    """The lines without their words in these areas of the PDF's page."""

    def is_free(word: Word) -> bool:
        x, y = word.shape.points.mean(axis=0) @ matrix[:2] + matrix[2]
        return not any(area.llx < x < area.urx and area.lly < y < area.ury for area in areas)

    if not areas:
        return lines
    trimmed = (replace(line, words=tuple(filter(is_free, line.words))) for line in lines)
    return [line for line in trimmed if line.words]
