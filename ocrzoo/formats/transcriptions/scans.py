"""Finding the image that each transcription names."""

import logging
import operator
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from ocrzoo.errors import DataError, counted
from ocrzoo.formats.transcriptions.transcription import (
    Transcription,
    read_transcription,
)
from ocrzoo.imaging.images import is_image_name
from ocrzoo.io.folders import name_skipped

log = logging.getLogger(__name__)

Folder = tuple[str, ...]  # the parts of its absolute path


def pages_by_image(
    files: Sequence[str], images: Sequence[str], faults: list[str]
) -> dict[str, Transcription]:
    """The ALTO and PAGE `files` by the path of their scans. Those with faults go to `faults`."""
    read, repeated = [], []
    for name in files:
        try:
            read.append(read_transcription(name))
        except DataError as error:
            faults.append(str(error))
    pages: dict[str, Transcription] = {}
    for scan, page in find_scans(read, images, faults):
        other = pages.setdefault(scan, page)
        if other is not page and other.format == page.format:
            faults.append(f"{page.path}: {other.path} describes {scan} too; keep one of them")
        elif other is not page:  # an export in both formats; PAGE keeps more of a line's shape
            repeated.append(scan)
            pages[scan] = page if page.format == "PAGE" else other
    unnamed = sorted({os.path.normpath(image) for image in images} - pages.keys())
    name_skipped(unnamed, "image", "that no XML file names")
    if repeated:
        log.info("Taking the PAGE file of %s with an ALTO file too", counted(len(repeated), "page"))
    return pages


class _Match(NamedTuple):
    """An image that has the name which a page asks for."""

    page: Transcription
    image: str
    is_named: bool  # otherwise it has only the name of the XML file
    folders: tuple[Folder, Folder]  # the page's and the image's

    def closeness(self) -> tuple[int, int]:
        """How deep the folder is that holds both, and how many folders below it are named alike."""
        page_folder, image_folder = self.folders
        depth = _common(page_folder, image_folder)
        return depth, len(set(page_folder[depth:]) & set(image_folder[depth:]))

    def steps(self) -> int:
        """How many folders up and down lie between the two."""
        return sum(map(len, self.folders)) - 2 * _common(*self.folders)

    def rank(self) -> tuple[int, int, bool]:
        """Among images that are equally close, the lowest is the one that the page means."""
        wanted, actual = map(_plain_parts, (self.page.image_name, os.path.abspath(self.image)))
        return -_common(wanted[-2::-1], actual[-2::-1]), self.steps(), wanted[-1] != actual[-1]

    def is_at_its_path(self) -> bool:
        """Whether the page gives a path with folders, and that leads to this very image."""
        return _path_in(self.page) == os.path.abspath(self.image)


def find_scans(
    pages: Sequence[Transcription], images: Iterable[str], faults: list[str]
) -> list[tuple[str, Transcription]]:
    """Each page with the path of its image. One with none, or several, goes to `faults`.

    Books number their pages alike, so a folder of XML files and a folder of images go together
    only if neither has a closer partner.
    """
    index = _Index(images)
    matches = list(map(index.matches, pages))
    closest: dict[tuple[int, Folder], tuple[int, int]] = defaultdict(lambda: (0, 0))
    for match in chain.from_iterable(matches):
        for side in enumerate(match.folders):
            closest[side] = max(closest[side], match.closeness())

    def is_partner(match: _Match) -> bool:
        return all(closest[side] == match.closeness() for side in enumerate(match.folders))

    chosen = []
    for page, candidates in zip(pages, matches, strict=True):
        near = [match for match in candidates if match.is_at_its_path() or is_partner(match)]
        near.sort(key=_Match.rank)
        if not near:
            faults.append(_missing(page, candidates[0].image if candidates else None))
        elif len(near) > 1 and near[0].rank() == near[1].rank():
            faults.append(f"{page.path}: its image could be {near[0].image} or {near[1].image}")
        else:
            chosen.append(near[0])
    chosen = _one_page_for_each_image(chosen, faults)
    if renamed := [match for match in chosen if match.page.image_name and not match.is_named]:
        page, image = renamed[0].page, renamed[0].image
        log.warning(
            f"{page.path} names {page.image_name[:300]}, and is taken to be renamed together with "
            f"{image}" + f"; so are {len(renamed) - 1:,} more files" * (len(renamed) > 1)
        )
    return [(match.image, match.page) for match in chosen]


def _one_page_for_each_image(chosen: Sequence[_Match], faults: list[str]) -> list[_Match]:
    """Where two files of one format want an image, one that names it or lies nearer has it."""

    def distance(match: _Match) -> tuple[bool, int]:
        return not match.is_named, match.steps()

    least: dict[tuple[str, str], tuple[bool, int]] = {}
    for match in sorted(chosen, key=distance):
        least.setdefault((match.image, match.page.format), distance(match))
    kept = []
    for match in chosen:
        if distance(match) == least[match.image, match.page.format]:
            kept.append(match)
        else:
            faults.append(_missing(match.page, match.image))
    return kept


def _missing(page: Transcription, same_name: str | None) -> str:
    name = page.image_name[:300] or _stem(os.path.basename(page.path))
    other = f"; {same_name} belongs to other pages" if same_name else ""
    return f"{page.path}: its image {name} is missing{other}"


class _Index:
    """Has `images` and, as Transkribus puts them there, those in the folder above an XML file.

    No other file is ever opened, so a name cannot send the reader elsewhere.
    """

    def __init__(self, images: Iterable[str]) -> None:
        self._by_path: dict[str, str] = {}
        self._below: dict[tuple[Folder, str], list[str]] = defaultdict(list)  # by folder and stem
        self._listed: set[str] = set()
        for image in images:
            self._add(image)

    def matches(self, page: Transcription) -> list[_Match]:
        """The images of the page's name, in the innermost folder around it that holds any."""
        for up in (os.curdir, os.pardir):
            self._list(os.path.normpath(os.path.join(os.path.dirname(page.path), up)))
        page_folder, name = _folder(page.path), _plain_parts(page.image_name)[-1]
        if image := self._by_path.get(_path_in(page)):
            return [_Match(page, image, True, (page_folder, _folder(image)))]
        # The image may have been converted, or renamed together with its XML file.
        stems = [_stem(name), _stem(unquote(name)), name, _stem(_plain_parts(page.path)[-1])]
        for stem in stems:
            for depth in range(len(page_folder), 0, -1):
                if images := sorted(self._below.get((page_folder[:depth], stem), ())):
                    is_named = stem in stems[:-1]
                    return [_Match(page, i, is_named, (page_folder, _folder(i))) for i in images]
        return []

    def _list(self, folder: str) -> None:
        if folder not in self._listed and os.access(folder, os.R_OK):
            self._listed.add(folder)
            for name in os.listdir(folder):
                self._add(os.path.join(folder, name))

    def _add(self, image: str) -> None:
        if is_image_name(image) and os.path.abspath(image) not in self._by_path:
            self._by_path[os.path.abspath(image)] = image = os.path.normpath(image)
            folder, stem = _folder(image), _stem(_plain_parts(image)[-1])
            for depth in range(1, len(folder) + 1):
                self._below[folder[:depth], stem].append(image)


def _path_in(page: Transcription) -> str:
    """Where the page says that its image is; empty if it gives a name without folders."""
    name = page.image_name.replace("\\", "/")
    return os.path.abspath(os.path.join(os.path.dirname(page.path), name)) if "/" in name else ""


def _common(first: Sequence[str], second: Sequence[str]) -> int:
    """How many parts the two begin with alike."""
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))


def _folder(path: str) -> Folder:
    return tuple(os.path.abspath(path).split(os.sep)[:-1])


def _plain_parts(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).lower().replace("\\", "/").split("/")


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]
