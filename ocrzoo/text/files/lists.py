"""Lists that pair image names with labels: PaddleOCR's, EasyOCR's, docTR's, and spreadsheets'."""

import functools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ocrzoo.errors import DataError
from ocrzoo.text.charset import normalise
from ocrzoo.text.files.delimited_list import Entry, table_entries
from ocrzoo.text.files.listing import Listing, walk
from ocrzoo.text.files.names import mjsynth_words
from ocrzoo.text.images import image_suffixes, is_image_name
from ocrzoo.textfile import check_size, read_text

LIST_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".xlsx", ".xls", ".ods")


def looks_like_list(path: Path) -> bool:
    """Whether a file in a folder of images is named like a list, or has images on most lines."""
    if path.stem.lower() in ("labels", "label", "gt"):
        return True
    with path.open("rb") as file:
        head = file.read(4096).replace(b"\0", b"").lower()
    endings = b"|".join(re.escape(end.encode()) for end in image_suffixes())
    mentions = len(re.findall(rb"(?:%b)\b[\"']?[ \t,;:|]" % endings, head))
    lines = sum(bool(line.strip(b" \t,;")) for line in head.splitlines())
    return mentions >= 2 and mentions * 2 >= lines


def read_list(path: Path) -> Listing:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise DataError(f"{path} is a workbook: save it as CSV (UTF-8)")
    check_size(path)
    listing, finder = Listing(path, f"labels in {path.name}"), _Finder(path.parent)
    for entry in _json_entries(path) if path.suffix.lower() == ".json" else table_entries(path):
        if entry.label is None:
            listing.faults.append(
                f"{entry.place}: expected an image and one label, not {entry.name[:80]!r}"
            )
        elif len(found := finder.find(entry.name)) == 1:
            listing.add(found[0], entry.label)
        else:
            cause = f"could be {found[0]} or {found[1]}" if found else "is missing"
            listing.faults.append(f"{entry.place}: the image {entry.name[:300]} {cause}")
    # MJSynth's lists give each word as its line in a lexicon, with which the file's name ends too.
    numbered = all(Path(name).stem.endswith(f"_{label}") for name, label in listing.labels.items())
    if numbered and (words := mjsynth_words(list(listing.labels))):
        listing.labels = {name: normalise(word) for name, word in words.items()}
        listing.layout = f"the words in the file names that {path.name} lists"
    return listing


def _json_entries(path: Path) -> Iterator[Entry]:
    text = read_text(path)
    try:
        # Numbers stay as they were written, and a name that occurs twice is seen twice.
        pairs = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from error
    except RecursionError:
        pairs = None
    if not isinstance(pairs, tuple):
        raise DataError(f'{path}: expected one object, as in {{"a.png": "its label"}}')
    for name, label in pairs:
        yield Entry(str(path), name, label if isinstance(label, str) else None)


class _Finder:
    """Finds the file that a list means, though the list was made in another folder or system."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, name: str) -> list[str]:
        name = name.strip().replace("\\", "/")
        for base in (self._folder, self._folder / "images", self._folder / ".."):
            if os.path.isfile(path := os.path.normpath(base / name)):
                return [path]
        wanted = _parts(name)
        # PaddleOCR's paths start at a folder above the list, and lead back down towards it.
        for above in self._above.get(wanted[0], []):
            if os.path.isfile(path := os.path.normpath(above / name)):
                return [path]
        # One path must end in the other: val/1.png is never taken for train/1.png.
        anywhere = re.match(r"/|\w:/", name)
        return [
            path
            for parts, path in self._by_name.get(wanted[-1], [])
            if parts[-len(wanted) :] == wanted
            or (wanted[-len(parts) :] == parts and (anywhere or self._leads_here(wanted, parts)))
        ]

    def _leads_here(self, wanted: list[str], parts: list[str]) -> bool:
        """Whether a path that ends in `parts` names the list's own folder just before them."""
        return wanted[-len(parts) - 1] == _parts(os.path.abspath(self._folder))[-1]

    @functools.cached_property
    def _above(self) -> dict[str, list[Path]]:
        """For the name of each folder that holds the list, the folder which holds that one."""
        index, own = defaultdict(list), Path(os.path.abspath(self._folder))
        for folder in (own, *own.parents):
            index[_parts(folder.name)[0]].append(folder.parent)
        return index

    @functools.cached_property
    def _by_name(self) -> dict[str, list[tuple[list[str], str]]]:
        index = defaultdict(list)
        for path in filter(is_image_name, walk(self._folder)):
            parts = _parts(os.path.relpath(path, self._folder))
            index[parts[-1]].append((parts, os.path.normpath(path)))
        return index


def _parts(name: str) -> list[str]:
    return normalise(os.path.normpath(name)).lower().split("/")
