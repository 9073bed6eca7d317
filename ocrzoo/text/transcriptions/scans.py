"""Finding the image that a transcription names, and the scale between the two."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.text.charset import normalise
from ocrzoo.text.images import is_image_name
from ocrzoo.text.transcriptions.transcription import Transcription

log = logging.getLogger(__name__)

_TOLERANCE = 0.03  # between the proportions of a page and of its image


class ScanFinder:
    """Looks among `images` and, as Transkribus puts them there, in the folder above each XML file.

    Only the last part of a name counts, so no file can send the reader elsewhere.
    """

    def __init__(self, images: Iterable[str]) -> None:
        self._by_stem: dict[str, set[str]] = defaultdict(set)
        self._listed: set[str] = set()
        self._add(images)

    def find(self, page: Transcription) -> str:
        """Raises DataError if there is no such image, or several."""
        home = os.path.dirname(page.path)
        for folder in {
            os.path.normpath(os.path.join(home, up)) for up in (".", "..")
        } - self._listed:
            self._listed.add(folder)
            if os.access(folder, os.R_OK):
                self._add(os.path.join(folder, name) for name in os.listdir(folder))
        name = _plain(page.image_name.replace("\\", "/"))
        # The image may have been converted, or renamed together with its XML file.
        for stem in (*map(_stem, (name, unquote(name), page.path)), name):
            if found := self._by_stem.get(stem):
                ranks = {one: (_steps(home, one), _plain(one) != name) for one in sorted(found)}
                best = [one for one, rank in ranks.items() if rank == min(ranks.values())]
                if len(best) > 1:
                    raise DataError(f"{page.path}: its image could be {best[0]} or {best[1]}")
                return best[0]
        raise DataError(f"{page.path}: its image {page.image_name[:300]} is missing")

    def _add(self, paths: Iterable[str]) -> None:
        for path in filter(is_image_name, paths):
            self._by_stem[_stem(path)].add(os.path.normpath(path))


def scale_of(page: Transcription, size: tuple[int, int]) -> np.ndarray:
    """The pixels of an image of this size for each unit of the page's x and y."""
    if page.size is None:
        return np.ones(2)
    scale, turned = np.divide(size, page.size), np.divide(size[::-1], page.size)
    if abs(np.log(scale[0] / scale[1])) > _TOLERANCE:
        shapes = "the page is {:g}x{:g}, and its image {}x{}".format(*page.size, *size)
        if abs(np.log(turned[0] / turned[1])) <= _TOLERANCE:
            raise DataError(f"{page.path}: {shapes}; one of them was turned")
        log.warning("%s: %s; if it was cropped, the lines are cut wrongly", page.path, shapes)
    return scale


def _plain(path: str) -> str:
    return normalise(os.path.basename(path)).lower()


def _stem(path: str) -> str:
    return os.path.splitext(_plain(path))[0]


def _steps(folder: str, image: str) -> int:
    """How many folders up and down lie between the two."""
    way = os.path.relpath(os.path.dirname(image) or ".", folder or ".")
    return 0 if way == "." else 1 + way.count(os.sep)
