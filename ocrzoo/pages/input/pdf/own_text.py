"""All that reading needs of a PDF's page: its picture, and the text that it has itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from pypdfium2 import raw

from ocrzoo.imaging.geometry import Box, LineShape, main_angle
from ocrzoo.imaging.pages import grey_page
from ocrzoo.pages.input.pdf.characters import read_characters
from ocrzoo.pages.input.pdf.fields import read_fields
from ocrzoo.pages.input.pdf.rendering import ShownPage
from ocrzoo.pages.input.pdf.visibility import covers_its_scan, split_by_visibility
from ocrzoo.pages.input.pdf.words import PdfWord, find_runs
from ocrzoo.pages.page import Word

_TELLING = 15  # words


class PdfText(NamedTuple):
    """The text that a page has itself. An image has none.

    Attributes:
        runs: The words that show, in runs that stand close together on one baseline.
        fields: The box and the lines of each filled field.
        hidden: The places of the words that do not show, as those of an earlier OCR.
        has_covered_text: Whether some of those are drawn as if they would show.
        has_covered_scan: Whether a part of a scan is covered.
        background: The page in grey and without that text.
    """

    runs: Sequence[list[PdfWord]] = ()
    fields: Sequence[tuple[Box, list[list[Word]]]] = ()
    hidden: tuple[LineShape, ...] = ()
    has_covered_text: bool = False
    has_covered_scan: bool = False
    background: Image.Image | None = None

    @property
    def angle(self) -> float | None:
        """That of its text, upside down or not. A few words may be a stamp on a scan."""
        shapes = [one.word.shape for run in self.runs for one in run]
        return 90 * (round(main_angle(shapes) / 90) % -2) if len(shapes) >= _TELLING else None


def picture_and_text(page: ShownPage) -> tuple[Image.Image, PdfText]:
    """The picture has the mode RGBX."""
    pixels = page.pixels()
    picture = _as_image(pixels)
    characters = read_characters(page, page.pdfium.get_textpage())
    shown, hidden, bare = split_by_visibility(page, pixels, characters)
    fields, shown = read_fields(page, picture, shown, hidden)
    drawn = (one for one in hidden if one.owner.mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    return picture, PdfText(
        find_runs(shown, page.size),
        fields,
        tuple(one.word.shape for run in find_runs(hidden, page.size) for one in run),
        any(one.text.isalnum() for one in drawn),
        covers_its_scan(page),
        grey_page(_as_image(bare)) if shown else None,
    )


def _as_image(pixels: np.ndarray) -> Image.Image:
    height, width, _ = pixels.shape
    return Image.frombuffer("RGBX", (width, height), pixels, "raw", "RGBX", 0, 1)
