"""Lists that pair image names with labels: PaddleOCR's, EasyOCR's, docTR's, and spreadsheets'."""

from __future__ import annotations

import functools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ocrzoo.errors import DataError
from ocrzoo.text.charset import normalise
from ocrzoo.text.files.listing import Listing, walk
from ocrzoo.text.files.table import Row, table_rows
from ocrzoo.text.images import image_suffixes, is_image_name
from ocrzoo.textfile import read_text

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
    listing = Listing(path, f"labels in {path.name}")
    finder, text = _Finder(path.parent), read_text(path)
    rows = _json_rows(path, text) if path.suffix.lower() == ".json" else table_rows(path, text)
    for row in rows:
        if row.label is None:
            listing.faults.append(
                f"{row.place}: expected an image and one label, not {row.name[:80]!r}"
            )
        elif len(found := finder.find(row.name)) == 1:
            listing.add(found[0], row.label)
        else:
            cause = f"could be {found[0]} or {found[1]}" if found else "is missing"
            listing.faults.append(f"{row.place}: the image {row.name} {cause}")
    return listing


def _json_rows(path: Path, text: str) -> Iterator[Row]:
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
        yield Row(str(path), name, label if isinstance(label, str) else None)


class _Finder:
    """Finds the file that a list means, though the list was made in another folder or system."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, name: str) -> list[str]:
        name = name.strip().replace("\\", "/")
        for base in (self._folder, self._folder / "images", self._folder / ".."):
            if os.path.isfile(path := os.path.normpath(base / name)):
                return [path]
        # One path must end in the other: val/1.png is never taken for train/1.png.
        wanted = _parts(name)
        return [
            path
            for parts, path in self._by_name.get(wanted[-1], [])
            if parts[-len(wanted) :] == wanted
            or (wanted[-len(parts) :] == parts and re.match(r"/|\w:/", name))
        ]

    @functools.cached_property
    def _by_name(self) -> dict[str, list[tuple[list[str], str]]]:
        index = defaultdict(list)
        for path in filter(is_image_name, walk(self._folder)):
            parts = _parts(os.path.relpath(path, self._folder))
            index[parts[-1]].append((parts, os.path.normpath(path)))
        return index


def _parts(name: str) -> list[str]:
    return normalise(os.path.normpath(name)).lower().split("/")
