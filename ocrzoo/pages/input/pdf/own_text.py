"""The text that a PDF's page has, and whether it can be seen.

The page is drawn twice, with its text and without. A word is visible where the two differ. So white
text, and text under a picture or a black bar, count as hidden.
"""

from collections.abc import Collection, Iterator
from itertools import groupby

import numpy as np
from PIL import Image
from pypdfium2 import raw

from ocrzoo.imaging.geometry import Box, LineShape
from ocrzoo.pages.input.pdf.characters import PdfWord, read_words
from ocrzoo.pages.input.pdf.rendering import ShownPage, render, to_the_page
from ocrzoo.pages.page import Line, Word
from ocrzoo.text.decoding.direction import has_right_to_left

_EM = 15  # pixels: the size of most type in the two pictures
_DIFFERENCE = 6  # grey levels between them, by which a word shows
_MIDDLE, _HEIGHT, _BELOW, _ABOVE = 0.25, 0.92, 0.22, 0.8  # ems, of a line
_WIDEST_SPACE, _OFF_THE_LINE = 0.85, 0.5  # ems, between two words of a line
_BOLD = 1.5


class PdfText:
    """It is of use only while its page is open.

    Attributes:
        shown: The words that can be seen.
        hidden: The others.
        picture: A small, grey picture of the page. None if it has only invisible text, or none.
        background: The same without the text.
    """

    def __init__(self, page: ShownPage) -> None:
        self._page, self._text = page, page.pdfium.get_textpage()
        matrix = to_the_page(page.pdfium, page.size)
        self._turn = np.linalg.inv(matrix[:2])
        self._shift = -matrix[2] @ self._turn
        words = read_words(self._text)
        self.shown: list[PdfWord] = []
        self.picture: Image.Image | None = None
        self.background: Image.Image | None = None
        self._modes = {
            id(run): (run, raw.FPDFTextObj_GetTextRenderMode(run.handle))
            for word in words
            for run in word.runs
        }
        # Words beyond the page's edge are no part of it.
        words = [
            word for word, box in zip(words, self._edges(words), strict=True) if self._is_on(box)
        ]
        drawn = [word for word in words if not word.run.is_invisible]
        if drawn:
            self.shown = self._visible(drawn)
        shown = set(map(id, self.shown))
        self.hidden = [word for word in words if id(word) not in shown]

    def without(self, fonts: Collection[int], scale: float, grey: bool = False) -> Image.Image:
        """The page without its text in these fonts. `scale` is as for `render`."""
        for run, mode in self._modes.values():
            invisible = raw.FPDF_TEXTRENDERMODE_INVISIBLE
            raw.FPDFTextObj_SetTextRenderMode(run.handle, invisible if run.font in fonts else mode)
        return render(self._page.pdfium, scale, grey=grey)

    @property
    def fonts(self) -> set[int]:
        return {run.font for run, _ in self._modes.values()}

    def lines(self, words: list[PdfWord]) -> list[Line]:
        """Words that stand close together on one baseline, in the pixels of the page."""
        boxes = dict(
            zip(map(id, words), Box.within(self._edges(words), self._page.size), strict=True)
        )
        return [self._line(run, [boxes[id(word)] for word in run]) for run in _runs_of(words)]

    def _visible(self, words: list[PdfWord]) -> list[PdfWord]:
        usual = float(np.median([word.run.size for word in words]))
        scale = min(self._page.scale, _EM / usual)
        self.picture = self.without((), scale, grey=True)
        self.background = self.without(self.fonts, scale, grey=True)
        first, second = np.asarray(self.picture), np.asarray(self.background)
        differs = np.maximum(first, second) - np.minimum(first, second) > _DIFFERENCE
        edges = self._edges(words, 0.1, 0.7) * self.picture.width / self._page.size[0]
        boxes = Box.within(edges, self.picture.size)
        return [word for word, box in zip(words, boxes, strict=True) if box.of(differs).any()]

    def _edges(
        self, words: list[PdfWord], below: float = _BELOW, above: float = _ABOVE
    ) -> np.ndarray:
        corners = _corners(words, below, above) @ self._turn + self._shift
        return np.hstack([corners.min(axis=1), corners.max(axis=1)])

    def _is_on(self, edges: np.ndarray) -> bool:
        left, top, right, bottom = edges.tolist()
        return right > 0 and bottom > 0 and left < self._page.size[0] and top < self._page.size[1]

    def _line(self, run: list[PdfWord], boxes: list[Box]) -> Line:
        main = max(run, key=lambda word: len(word.text))
        (cos, sin), middle = main.run.along, main.baseline + _MIDDLE * main.run.size
        ends = np.array([(word.start, max(word.stop, word.start + 0.1)) for word in run])[
            :, :, None
        ]
        points = (ends * (cos, sin) + (-middle * sin, middle * cos)) @ self._turn + self._shift
        height = _HEIGHT * main.run.size * self._page.scale
        words = [
            Word(word.text, 1.0, box, LineShape(own, height))
            for word, box, own in zip(run, boxes, points, strict=True)
        ]
        if 2 * sum(has_right_to_left(word.text) for word in words) > len(words):
            words.reverse()
        shape = LineShape(np.array([points[0, 0], points[-1, 1]]), height)
        boldness = _BOLD if all(word.run.is_bold for word in run) else 1.0
        text = " ".join(word.text for word in words)
        return Line(text, 1.0, Box.around(boxes), tuple(words), (shape,), "pdf", boldness)


def _corners(words: list[PdfWord], below: float, above: float) -> np.ndarray:
    """On the page, of the rectangles that reach so many ems below and above the baselines."""
    values = [(w.start, w.stop, w.baseline, w.run.size, *w.run.along) for w in words]
    start, stop, baseline, size, cos, sin = np.reshape(values, (-1, 6)).T[:, :, None]
    xs = np.hstack([start, stop, stop, start])
    ys = baseline + size * np.array([-below, -below, above, above])
    return np.dstack([xs * cos - ys * sin, xs * sin + ys * cos])


def _runs_of(words: list[PdfWord]) -> Iterator[list[PdfWord]]:
    """Each from left to right. Text that is printed twice, to look bold, counts once."""

    def direction(word: PdfWord) -> tuple[float, float]:
        return word.run.along

    for _, group in groupby(sorted(words, key=direction), direction):
        open_runs: list[list[PdfWord]] = []
        for word in sorted(group, key=lambda word: word.start):
            for run in open_runs:
                last = run[-1]
                size = max(last.run.size, word.run.size)
                if abs(last.baseline - word.baseline) < _OFF_THE_LINE * size:
                    gap = (word.start - last.stop) / size
                    if word.text == last.text and word.start - last.start < 0.2 * size:
                        break
                    if -0.5 < gap < _WIDEST_SPACE and size < 2.2 * min(
                        last.run.size, word.run.size
                    ):
                        run.append(word)
                        break
            else:
                ended = [word.start - run[-1].stop > 3 * run[-1].run.size for run in open_runs]
                yield from (run for run, is_over in zip(open_runs, ended, strict=True) if is_over)
                open_runs = [
                    run for run, is_over in zip(open_runs, ended, strict=True) if not is_over
                ]
                open_runs.append([word])
        yield from open_runs
