"""A folder of ALTO or PAGE files, as pages with their true lines."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.placing import place_page
from ocrzoo.formats.transcriptions.scans import pages_by_image
from ocrzoo.formats.transcriptions.transcription import Transcription, is_transcription
from ocrzoo.imaging.geometry import LineShape
from ocrzoo.imaging.images import is_image_name
from ocrzoo.imaging.measure import measure_line
from ocrzoo.io.folders import file_hash, name_unused, stop_or_skip
from ocrzoo.store.ownership import users_files

HELD_OUT = "validation pages, which also chose the weights"


class TruePage(NamedTuple):
    """A page with its ground truth."""

    name: str
    image: Image.Image  # of mode L
    lines: list[LineShape]  # a line with wide gaps counts as several
    text: str = ""


class Scans:
    """The transcribed pages at a path. `pages` has their transcriptions by their images' paths."""

    def __init__(self, data: str | os.PathLike[str], skip_bad: bool = False) -> None:
        if not isinstance(data, str | os.PathLike):
            raise DataError(f"pages are given as a path, not as {type(data).__name__}")
        path = Path(data)
        if not path.exists():
            raise DataError(f"{path}: there is no such file or folder")
        files = [str(path)] if path.is_file() else users_files(path)
        xml, images = list(filter(is_transcription, files)), list(filter(is_image_name, files))
        if not xml:
            raise DataError(
                f"{path} holds no ALTO or PAGE file, which would say where the lines are"
            )
        self.path, self._skip_bad = path, skip_bad
        self._faults: list[str] = []
        self.pages = pages_by_image(xml, images, self._faults)
        name_unused(files, [*xml, *images])

    def __iter__(self) -> Iterator[TruePage]:
        """Open one page after the other. The faults of all are reported at the end."""
        usable = False
        for scan, transcription in self.pages.items():
            try:
                yield _open(scan, transcription)
                usable = True
            except DataError as error:
                named = transcription.path in str(error)
                self._faults.append(str(error) if named else f"{scan}: {error}")
        stop_or_skip(self._faults, self._skip_bad)
        if not usable:
            raise DataError(f"{self.path} holds no usable page")


def digest(scan: str) -> str:
    """Identifies a scan even after its name or its transcription has changed."""
    return file_hash(Path(scan))[:14]


def _open(scan: str, page: Transcription) -> TruePage:
    placed = place_page(scan, page)
    image = placed.image.convert("L")
    pixels = np.asarray(image)
    lines = [measure_line(pixels, line.outline, line.baseline) for line in placed.lines]
    if 2 * sum(map(bool, lines)) < len(lines):
        raise DataError(f"{page.path}: most of its lines have no area, or lie outside {scan}")
    text = "\n".join(line.text for line in page.lines if line.text.strip())
    return TruePage(scan, image, [part for line in lines for part in line], text)
