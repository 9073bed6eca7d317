"""Trying two forms of one line detector on the same pages. They need no transcription."""

import logging
from typing import Any

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError, ExportError
from ocrzoo.formats.transcriptions.transcription import is_transcription
from ocrzoo.imaging.geometry import LineShape
from ocrzoo.imaging.pages import grey_page
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.evaluation.evaluate import generated_pages
from ocrzoo.pages.evaluation.scoring import match_lines
from ocrzoo.pages.input.sources import find_pages

log = logging.getLogger(__name__)

_MOST_PAGES = 40
_SURE = 0.7  # a weaker line comes and goes with any rounding

Lines = list[LineShape]


class DetectorComparison:
    """See `export.int8.Trial`. Without `data`, it takes generated pages."""

    unit, most_changed = "lines", 0.02

    def __init__(self, detector: LineDetector, data: Any) -> None:
        assert detector.folder
        self.title = "generated pages" if data is None else str(data)
        if data is None:
            pages = generated_pages(detector.folder, _MOST_PAGES)
            self.images = [grey_page(page.image) for page in pages]
            return
        sources = find_pages(data, None, _warn, _skip)
        places = np.linspace(0, len(sources) - 1, min(len(sources), _MOST_PAGES))
        self.images = []
        for place in places:
            try:
                self.images.append(grey_page(sources[round(place)].open()))
            except DataError as error:
                _warn(error)

    def run(self, predictor: LineDetector, images: list[Image.Image]) -> list[Lines]:
        return list(map(predictor.find, images))

    def changed(self, before: list[Lines], after: list[Lines]) -> float:
        """The share of the sure lines of either side that the other does not find."""
        count = found = 0
        for lines, others in [*zip(before, after, strict=True), *zip(after, before, strict=True)]:
            sure = [line for line in lines if line.score >= _SURE]
            count, found = count + len(sure), found + len(match_lines(sure, others))
        if not count:
            raise ExportError(f"the model finds no line on {self.title}, so int8 is not verified")
        return 1 - found / count


def _warn(error: DataError) -> None:
    log.warning("Left out: %s", error)


def _skip(name: str, reason: str) -> None:
    if not is_transcription(name):
        log.warning("Left out %s: %s", name, reason)
