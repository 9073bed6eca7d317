"""Finding the image that each transcription names."""

import logging
import operator
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from ocrzoo.errors import DataError, counted
from ocrzoo.formats.transcriptions.transcription import Transcription, read_transcription
from ocrzoo.imaging.images import is_image_name
from ocrzoo.io.folders import name_skipped

log = logging.getLogger(__name__)

Folder = tuple[str, ...]  # the parts of its absolute path


class _Match(NamedTuple):
    """An image that has the name which a page asks for."""

    page: Transcription
    image: str
    folders: tuple[Folder, Folder]  # the page's and the image's
    closeness: tuple[int, int]  # the depth of the folder with both, and the like names below it
    distance: tuple[bool, int]  # whether only the XML file has its name, and the folders between
    rank: tuple[int, int, bool]  # among equally close images, the lowest is the one that is meant

    @classmethod
    def of(cls, page: Transcription, image: str, is_renamed: bool) -> "_Match":
        own, other = folders = _folder(page.path), _folder(image)
        depth = _common(own, other)
        steps = len(own) + len(other) - 2 * depth
        closeness = depth, len(set(own[depth:]) & set(other[depth:]))
        wanted, actual = map(_plain_parts, (page.image_name, os.path.abspath(image)))
        rank = -_common(wanted[-2::-1], actual[-2::-1]), steps, wanted[-1] != actual[-1]
        return cls(page, image, folders, closeness, (is_renamed, steps), rank)


def pages_by_image(
    files: Sequence[str], images: Sequence[str], faults: list[str]
) -> dict[str, Transcription]:
    """The ALTO and PAGE `files` by the path of their scans. Those with faults go to `faults`."""
    read = []
    for name in files:
        try:
            read.append(read_transcription(name))
        except DataError as error:
            faults.append(str(error))
    matches, pages = list(_best_matches(read, _Index(images), faults)), dict[str, Transcription]()
    nearest: dict[tuple[str, str], _Match] = {}  # of the files of one format that want an image
    for match in sorted(matches, key=lambda match: match.distance):
        nearest.setdefault((match.image, match.page.format), match)
    for match in matches:
        page, scan, rival = match.page, match.image, nearest[match.image, match.page.format]
        if rival.distance < match.distance:
            faults.append(_missing(page, scan))
        elif rival is not match:
            faults.append(f"{page.path}: {rival.page.path} describes {scan} too; keep one of them")
        elif scan not in pages or page.format == "PAGE":  # which keeps more of a line's shape
            pages[scan] = page
    if renamed := [one for one in nearest.values() if one.page.image_name and one.distance[0]]:
        page, scan = renamed[0].page, renamed[0].image
        log.warning(
            f"{page.path} names {page.image_name[:300]}, and is taken to be renamed together with "
            f"{scan}" + f"; so are {len(renamed) - 1:,} more files" * (len(renamed) > 1)
        )
    unnamed = sorted({os.path.normpath(image) for image in images} - pages.keys())
    name_skipped(unnamed, "image", "that no XML file names")
    if both := len(nearest) - len(pages):
        log.info("Taking the PAGE file of %s with an ALTO file too", counted(both, "page"))
    return pages


def _best_matches(
    pages: Sequence[Transcription], index: "_Index", faults: list[str]
) -> Iterator[_Match]:
    """The image of each page. One with none, or several, goes to `faults`.

    Books number their pages alike, so a folder of XML files and a folder of images go together
    only if neither has a closer partner, or if the page gives the image's path.
    """
    matches = list(map(index.matches, pages))
    closest: dict[tuple[int, Folder], tuple[int, int]] = defaultdict(lambda: (0, 0))
    for match in chain.from_iterable(matches):
        for side in enumerate(match.folders):
            closest[side] = max(closest[side], match.closeness)

    def is_partner(match: _Match) -> bool:
        is_closest = all(closest[side] == match.closeness for side in enumerate(match.folders))
        return is_closest or _path_in(match.page) == os.path.abspath(match.image)

    for page, candidates in zip(pages, matches, strict=True):
        near = sorted(filter(is_partner, candidates), key=lambda match: match.rank)
        if not near:
            faults.append(_missing(page, candidates[0].image if candidates else None))
        elif len(near) > 1 and near[0].rank == near[1].rank:
            faults.append(f"{page.path}: its image could be {near[0].image} or {near[1].image}")
        else:
            yield near[0]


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
            return [_Match.of(page, image, is_renamed=False)]
        # The image may have been converted, or renamed together with its XML file.
        stems = [_stem(name), _stem(unquote(name)), name, _stem(_plain_parts(page.path)[-1])]
        for stem in stems:
            for depth in range(len(page_folder), 0, -1):
                if images := sorted(self._below.get((page_folder[:depth], stem), ())):
                    return [_Match.of(page, image, stem not in stems[:-1]) for image in images]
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
