"""Which of the lines that were read a PDF's page still lacks as text, and where they go."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pikepdf
from pikepdf import Name

from ocrzoo.imaging.geometry import LineShape, axes
from ocrzoo.pages.input.pdf.objects import PdfObject, as_list, dictionaries, inherited
from ocrzoo.pages.page import Line, Word

_OTHER_SIZE = 2.2  # text that is so much larger or smaller is not the same, as a watermark is not


def without(lines: list[Line], is_there: Callable[[Word], bool]) -> list[Line]:
    """The lines, without those of their words that the page has already."""

    def parts(line: Line) -> Iterator[Line]:
        for has_text, group in groupby(line.words, is_there):
            words = list(group)
            if not has_text:
                yield line if len(words) == len(line.words) else line.with_only(words)

    return [part for line in lines for part in parts(line)]


def lies_on(shapes: Sequence[LineShape]) -> Callable[[Word], bool]:
    """Gives a test of whether a word lies on one of these lines."""
    starts = np.reshape([shape.points[0] for shape in shapes], (-1, 2))
    frames = np.reshape([axes(shape.angle) for shape in shapes], (-1, 2, 2))
    lengths, heights = np.reshape([(shape.length, shape.height) for shape in shapes], (-1, 2)).T

    def test(word: Word) -> bool:
        along, down = np.einsum("nij,nj->in", frames, word.shape.points.mean(axis=0) - starts)
        is_alike = np.abs(np.log(heights / word.shape.height)) < np.log(_OTHER_SIZE)
        is_within = np.abs(along - lengths / 2) < (lengths + heights) / 2
        return bool((is_alike & is_within & (np.abs(down) < 0.6 * heights)).any())

    return test


def lies_in_an_annotation(page: pikepdf.Page, matrix: np.ndarray) -> Callable[[Word], bool]:
    """Gives a test for the filled fields and the comments, which a viewer shows as text."""

    def is_written(annotation: PdfObject) -> bool:
        value = inherited(annotation, "/V")
        is_filled = isinstance(value, pikepdf.String) and bool(str(value).strip())
        return is_filled or annotation.get(Name.Subtype) == Name.FreeText

    written = filter(is_written, dictionaries(page.get("/Annots")))
    areas = [pikepdf.Rectangle(one.Rect) for one in written if len(as_list(one.get("/Rect"))) == 4]

    def test(word: Word) -> bool:
        x, y = word.shape.points.mean(axis=0) @ matrix[:2] + matrix[2]
        return any(area.llx < x < area.urx and area.lly < y < area.ury for area in areas)

    return test
