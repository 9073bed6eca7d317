"""A folder of transcribed pages or of boxed photographs, as images with their true lines."""

import os
from collections.abc import Collection, Iterator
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
from ocrzoo.io.folders import file_hash, name_skipped, name_unused, stop_or_skip
from ocrzoo.pages.data.boxes import BoxedImages, is_coco, yolo_file
from ocrzoo.store.ownership import users_files
from ocrzoo.text.data.lists import boxed_pages, looks_like_list, without_copies

HELD_OUT = "validation pages, which also chose the weights"


class TruePage(NamedTuple):
    """A page with its ground truth."""

    name: str
    image: Image.Image  # of mode L
    lines: list[LineShape]  # a line with wide gaps counts as several
    text: str = ""


class Scans:
    """The transcribed pages at a path. `pages` has their transcriptions by their images' paths."""

    def __init__(
        self, data: str | os.PathLike[str], skip_bad: bool = False, classes: Collection[str] = ()
    ) -> None:
        if not isinstance(data, str | os.PathLike):
            raise DataError(f"pages are given as a path, not as {type(data).__name__}")
        path = Path(data)
        if not path.exists():
            raise DataError(f"{path}: there is no such file or folder")
        is_description = path.suffix.lower() in (".yaml", ".yml")  # YOLO's, beside its folders
        files = users_files(path.parent) if is_description else None
        files = files or ([str(path)] if path.is_file() else users_files(path))
        self.path, self._skip_bad = path, skip_bad
        self._faults: list[str] = []
        self.pages = self._find(files, classes)

    def _find(self, files: list[str], classes: Collection[str]) -> dict[str, Transcription]:
        images, faults = list(filter(is_image_name, files)), self._faults
        boxed, pages = BoxedImages(faults), dict[str, Transcription]()
        if used := list(filter(is_transcription, files)):
            name_unused(files, [*used, *images])
            return pages_by_image(used, images, faults)
        lists = [name for name in files if name.lower().endswith((".txt", ".tsv", ".csv"))]
        for name in without_copies([one for one in lists if looks_like_list(Path(one))]):
            if own := boxed_pages(Path(name), faults):
                pages, used = pages | own, [*used, name]
        if not (used or faults):
            for name in (used := list(filter(is_coco, files))):
                boxed.add_coco(name)
            if not used and any(map(yolo_file, images)):
                used = boxed.add_yolo(images)
                images, files = [], [name for name in files if not is_image_name(name)]
            pages = boxed.pages(classes)
        if not (used or faults):
            raise DataError(
                f"{self.path} holds no ALTO or PAGE file, and no boxes of PPOCRLabel, COCO or "
                "YOLO, which would say where the lines are"
            )
        listed = set(map(os.path.abspath, pages))
        name_skipped(
            [i for i in images if os.path.abspath(i) not in listed], "image", "without boxes"
        )
        name_unused(files, [*used, *images])
        return pages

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
