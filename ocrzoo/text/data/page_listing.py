"""The lines of transcribed pages, as a listing of labelled images."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ocrzoo.errors import counted
from ocrzoo.formats.transcriptions.placing import place_page
from ocrzoo.formats.transcriptions.scans import pages_by_image
from ocrzoo.formats.transcriptions.transcription import TextLine, Transcription
from ocrzoo.imaging.measure import LineCutter
from ocrzoo.io.folders import file_hash
from ocrzoo.text.data.listing import DIGEST_LENGTH, Listing

log = logging.getLogger(__name__)


class _Place(NamedTuple):
    scan: str
    page: Transcription
    number: int  # of the line


@dataclass
class PageListing(Listing):
    """A line's name is its file's path, a # and its id. Lines open fastest in their order."""

    places: dict[str, _Place] = field(default_factory=dict)
    _open_page: tuple[str, LineCutter, list[TextLine]] | None = None
    _hashes: dict[str, str] = field(default_factory=dict)

    def add_pages(self, pages: dict[str, Transcription]) -> None:
        """`pages` are by the paths of their images."""
        empty = []
        for scan, page in pages.items():
            for number, line in enumerate(page.lines):
                name = f"{page.path}#{line.id}"
                if line.text.strip():
                    self.places[name] = _Place(scan, page, number)
                    self.add(name, " ".join(line.text.split()))  # no image shows a kind of space
                else:
                    empty.append(name)
        if empty:
            log.warning(f"Skipping {counted(len(empty), 'line')} without text, such as {empty[0]}")

    def open(self, image: str) -> Image.Image:
        scan, page, number = self.places[image]
        if not self._open_page or self._open_page[0] != page.path:
            placed = place_page(scan, page)
            self._open_page = page.path, LineCutter(placed.image), placed.lines
        _, cutter, lines = self._open_page
        return cutter.cut(lines[number].outline, lines[number].baseline)

    samples = Listing.opened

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

    def digest(self, image: str) -> str:
        scan, page, number = self.places[image]
        if scan not in self._hashes:
            self._hashes[scan] = file_hash(Path(scan))
        content = self._hashes[scan].encode() + page.lines[number].outline.tobytes()
        return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def read_pages(path: Path, files: Sequence[str], images: Sequence[str]) -> PageListing:
    """The lines of the ALTO and PAGE `files`. `images` are all that were found at `path`."""
    listing = PageListing(path, "labels in XML files")
    pages = pages_by_image(files, images, listing.faults)
    listing.add_pages(pages)
    formats = " and ".join(sorted({page.format for page in pages.values()}))
    listing.layout = f"labels in the {formats} files of {counted(len(pages), 'page')}"
    return listing
