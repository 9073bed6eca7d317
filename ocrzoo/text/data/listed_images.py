"""Finding the files that a list means, though it was made in another folder or system."""

import functools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ocrzoo.imaging.images import is_image_name
from ocrzoo.io.folders import walk
from ocrzoo.text.charset import normalise


class ImageFinder:
    """Names that a list puts into one folder are looked for in one, wherever any of them is.

    So an image that is missing is never replaced by one of its name from another set.

    Args:
        folder: The folder that holds the list.
        names: The paths of all images, as the list gives them.
        is_beside: Whether its tool keeps the list beside the images, in a folder whose name the
            paths begin with. That folder may have been renamed since.
    """

    def __init__(self, folder: Path, names: Iterable[str], is_beside: bool = False) -> None:
        self._folder = folder
        by_prefix = defaultdict(list)
        for prefix, name in (posixpath.split(_slashed(name)) for name in names):
            by_prefix[prefix].append(name)
        self._folders: dict[str, str] = {}
        for prefix, file_names in by_prefix.items():
            places = self._places(prefix)
            if is_beside and len(by_prefix) == 1:
                places.insert(1, os.path.normpath(folder))
            for place in places:
                if any(os.path.isfile(os.path.join(place, name)) for name in file_names):
                    self._folders[prefix] = place
                    break

    def find(self, name: str) -> list[str]:
        """The file's path; none if it is missing, and several if the name does not tell."""
        name = _slashed(name)
        prefix, last = posixpath.split(name)
        wanted = _parts(name)
        if place := self._folders.get(prefix):
            path = os.path.normpath(os.path.join(place, last))
            if os.path.isfile(path):
                return [path]
            alike = (path for _, path in self._by_name.get(wanted[-1], []))  # but for letter case
            return [p for p in alike if os.path.relpath(p, place) == os.path.basename(p)]
        # One path must end in the other: val/1.png is never taken for train/1.png.
        anywhere = re.match(r"/|\w:/", name)
        return [
            path
            for parts, path in self._by_name.get(wanted[-1], [])
            if parts[-len(wanted) :] == wanted
            or (wanted[-len(parts) :] == parts and (anywhere or self._leads_here(wanted, parts)))
        ]

    def _places(self, prefix: str) -> list[str]:
        """Where a folder that the list names may be, the likeliest first."""
        here = Path(os.path.abspath(self._folder))
        # PaddleOCR's paths start at a folder above the list, and lead back down towards it.
        first = _parts(prefix)[0]
        above = [up.parent for up in (here, *here.parents)[:-1] if _parts(up.name)[0] == first]
        bases = self._folder, self._folder / "images", self._folder / "..", *above
        return [os.path.normpath(base / prefix) for base in bases]

    def _leads_here(self, wanted: list[str], parts: list[str]) -> bool:
        """Whether a path that ends in `parts` names the list's own folder just before them."""
        return wanted[-len(parts) - 1] == _parts(os.path.abspath(self._folder))[-1]

    @functools.cached_property
    def _by_name(self) -> dict[str, list[tuple[list[str], str]]]:
        index = defaultdict(list)
        for path in filter(is_image_name, walk(self._folder)):
            parts = _parts(os.path.relpath(path, self._folder))
            index[parts[-1]].append((parts, os.path.normpath(path)))
        return index


def _slashed(name: str) -> str:
    return name.strip().replace("\\", "/")


def _parts(name: str) -> list[str]:
    return normalise(os.path.normpath(name)).lower().replace(os.sep, "/").split("/")


def not_found(name: str, paths: list[str]) -> str:
    """The fault of a name for which `ImageFinder.find` gave no path, or several."""
    cause = f"could be {paths[0]} or {paths[1]}" if paths else "is missing"
    return f"the image {name[:300]} {cause}"
