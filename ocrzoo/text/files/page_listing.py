"""The lines of ALTO and PAGE files, as a listing of labelled images."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.store.folder import file_hash
from ocrzoo.text.files.listing import Listing
from ocrzoo.text.images import Sample
from ocrzoo.text.transcriptions.cutting import cut_line
from ocrzoo.text.transcriptions.scans import ScanFinder, scale_of
from ocrzoo.text.transcriptions.transcription import TextLine, Transcription, read_transcription

log = logging.getLogger(__name__)


class _Place(NamedTuple):
    scan: str
    page: Transcription
    line: TextLine


@dataclass
class PageListing(Listing):
    """A line's name is its file's path, a # and its id. Lines open fastest in their order."""

    places: dict[str, _Place] = field(default_factory=dict)
    _open_page: tuple[str, Image.Image, np.ndarray] | None = None
    _hashes: dict[str, str] = field(default_factory=dict)

    def open(self, image: str) -> Image.Image:
        scan, page, line = self.places[image]
        if not self._open_page or self._open_page[0] != page.path:
            pixels = super().open(scan)
            self._open_page = page.path, pixels, scale_of(page, pixels.size)
        _, pixels, scale = self._open_page
        return cut_line(pixels, line.outline * scale, line.baseline * scale)

    def samples(self, images: Sequence[str] | None = None) -> Iterator[Sample]:
        for name in list(self.labels) if images is None else images:
            try:
                if name in self.labels:
                    yield Sample(name, self.open(name), self.labels[name])
            except DataError as error:
                self.drop(name, error)

    def drop(self, image: str, reason: object) -> None:
        """If the page could not be opened, all its lines go, as one fault."""
        scan, page, _ = self.places[image]
        if self._open_page and self._open_page[0] == page.path:
            self.skipped.append(f"{image}: {reason}")
            self.labels.pop(image, None)
            return
        for line in page.lines:
            self.labels.pop(f"{page.path}#{line.id}", None)
        self.faults.append(str(reason) if page.path in str(reason) else f"{scan}: {reason}")

    def group(self, image: str) -> str:
        return self.places[image].scan

    def content_hash(self, image: str) -> str:
        scan, _, line = self.places[image]
        if scan not in self._hashes:
            self._hashes[scan] = file_hash(Path(scan))
        return hashlib.sha256(self._hashes[scan].encode() + line.outline.tobytes()).hexdigest()


def find_pages(
    files: Sequence[str], images: Sequence[str], faults: list[str]
) -> dict[str, Transcription]:
    """The ALTO and PAGE `files` by the path of their scans. Those with faults go to `faults`."""
    finder, repeated = ScanFinder(images), []
    pages: dict[str, Transcription] = {}
    for name in files:
        try:
            scan = finder.find(page := read_transcription(name))
        except DataError as error:
            faults.append(str(error))
            continue
        if (other := pages.setdefault(scan, page)) is not page and other.format == page.format:
            faults.append(f"{name}: {other.path} describes {scan} too; keep one of them")
        elif other is not page:  # an export in both formats; PAGE keeps more of a line's shape
            repeated.append(scan)
            pages[scan] = page if page.format == "PAGE" else other
    if unnamed := sorted({os.path.normpath(image) for image in images} - pages.keys()):
        count = _count(len(unnamed), "image")
        log.warning("Skipping %s that no XML file names, such as %s", count, unnamed[0])
    if repeated:
        log.info("Taking the PAGE file of %s with an ALTO file too", _count(len(repeated), "page"))
    return pages


def read_pages(path: Path, files: Sequence[str], images: Sequence[str]) -> PageListing:
    """The lines of the ALTO and PAGE `files`. `images` are all that were found at `path`."""
    listing = PageListing(path, "labels in XML files")
    pages = find_pages(files, images, listing.faults)
    empty = 0
    for scan, page in pages.items():
        for line in page.lines:
            if line.text.strip():
                listing.places[name := f"{page.path}#{line.id}"] = _Place(scan, page, line)
                listing.add(name, " ".join(line.text.split()))  # no image shows a kind of space
            else:
                empty += 1
    formats = " and ".join(sorted({page.format for page in pages.values()}))
    listing.layout = f"labels in the {formats} files of {_count(len(pages), 'page')}"
    if empty:
        log.warning("Skipping %s without text in %s", _count(empty, "line"), path)
    return listing


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
