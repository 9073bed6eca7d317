"""Lists that pair image names with labels: PaddleOCR's, EasyOCR's, docTR's, and spreadsheets'."""

import json
import os
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.boxes import holds_boxes, read_boxes
from ocrzoo.formats.transcriptions.transcription import Transcription
from ocrzoo.imaging.images import image_suffixes
from ocrzoo.io.text_files import check_size, read_text
from ocrzoo.text.charset import normalise
from ocrzoo.text.data.delimited_list import ListEntry, table_entries
from ocrzoo.text.data.listed_images import ImageFinder, not_found
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.data.names import mjsynth_words
from ocrzoo.text.data.page_listing import PageListing

LIST_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".xlsx", ".xls", ".ods")
_PPOCRLABEL, _PPOCRLABEL_STATES, _PPOCRLABEL_CROPS = "label.txt", "filestate.txt", "rec_gt.txt"


def looks_like_list(path: Path) -> bool:
    """Whether a file in a folder of images is named like a list, or has images on most lines."""
    if path.stem.lower() in ("labels", "label", "gt"):
        return True
    try:
        with path.open("rb") as file:
            head = file.read(4096).replace(b"\0", b"").lower()
    except OSError:
        return False  # it is then named among the files that are not used
    endings = b"|".join(re.escape(end.encode()) for end in image_suffixes())
    mentions = len(re.findall(rb"(?:%b)\b[\"']?[ \t,;:|]" % endings, head))
    lines = sum(bool(line.strip(b" \t,;")) for line in head.splitlines())
    has_boxes = mentions and re.search(rb'\t"?\[\s*\{.*"transcription"', head)  # its lines are long
    return bool(has_boxes) or (mentions >= 2 and mentions * 2 >= lines)


def read_list(path: Path) -> Listing:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise DataError(f"{path} is a workbook: save it as CSV (UTF-8)")
    if path.name.lower() == _PPOCRLABEL_STATES:
        raise DataError(f"{path} only says which images were checked: give the Label.txt beside it")
    check_size(path)
    entries = list(_json_entries(path) if path.suffix.lower() == ".json" else table_entries(path))
    if _have_boxes(entries):
        of_boxes = PageListing(path, f"labels in the boxes of {path.name}")
        of_boxes.add_pages(_pages_of(entries, of_boxes))
        return of_boxes
    listing = Listing(path, f"labels in {path.name}")
    for image, _, label in _with_images(entries, listing):
        listing.add(image, label)
    # MJSynth's lists give each word as its line in a lexicon, with which the file's name ends too.
    numbered = all(Path(name).stem.endswith(f"_{label}") for name, label in listing.labels.items())
    words = mjsynth_words(list(listing.labels)) if numbered else None
    if words:
        listing.labels = {name: normalise(word) for name, word in words.items()}
        listing.layout = f"the words in the file names that {path.name} lists"
    return listing


def without_copies(lists: list[str]) -> list[str]:
    """Beside its Label.txt, PPOCRLabel keeps a list of states, and one of the boxes as crops."""
    places = {name: (os.path.dirname(name), os.path.basename(name).lower()) for name in lists}
    folders = [folder for folder, name in places.values() if name == _PPOCRLABEL]
    copies = set(product(folders, (_PPOCRLABEL_STATES, _PPOCRLABEL_CROPS)))
    return [name for name in lists if places[name] not in copies]


def boxed_pages(path: Path, faults: list[str]) -> dict[str, Transcription]:
    """The boxes of each image in a list of PPOCRLabel's kind. Any other list has none."""
    check_size(path)
    entries = list(table_entries(path))
    return _pages_of(entries, Listing(path, "", faults=faults)) if _have_boxes(entries) else {}


def _have_boxes(entries: list[ListEntry]) -> bool:
    labels = [entry.label for entry in entries if entry.label]
    return any(map(holds_boxes, labels)) or set(map(str.strip, labels)) == {"[]"}


def _pages_of(entries: list[ListEntry], listing: Listing) -> dict[str, Transcription]:
    pages, labels = {}, dict[str, str]()
    is_beside = listing.path.name.lower() == _PPOCRLABEL
    for image, place, label in _with_images(entries, listing, is_beside):
        try:
            if labels.setdefault(image, label) != label:
                raise DataError("it is listed twice, with different boxes")
            pages[image] = read_boxes(image, label)
        except DataError as error:
            pages.pop(image, None)
            listing.faults.append(f"{place}: {image}: {error}")
    return pages


def _with_images(
    entries: list[ListEntry], listing: Listing, is_beside: bool = False
) -> Iterator[tuple[str, str, str]]:
    """The image, the place and the label of each entry. The others become the listing's faults."""
    names = [entry.name for entry in entries if entry.label is not None]
    finder = ImageFinder(listing.path.parent, names, is_beside)
    for place, name, label in entries:
        if label is None:
            listing.faults.append(f"{place}: expected an image and one label, not {name}")
            continue
        paths = finder.find(name)
        if len(paths) == 1:
            yield paths[0], place, label
        else:
            listing.faults.append(f"{place}: {not_found(name, paths)}")


def _json_entries(path: Path) -> Iterator[ListEntry]:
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
        is_text = isinstance(label, str)
        yield ListEntry(str(path), name if is_text else repr(name[:80]), label if is_text else None)
