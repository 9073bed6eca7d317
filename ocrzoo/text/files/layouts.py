"""Telling from a path how its images are labelled."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path

from ocrzoo.errors import DataError
from ocrzoo.text.files.listing import Listing, walk
from ocrzoo.text.files.lists import LIST_SUFFIXES, looks_like_list, read_list
from ocrzoo.text.images import is_image_name
from ocrzoo.textfile import read_text

log = logging.getLogger(__name__)

_COPY_MARK = re.compile(r"( - copy| copy( \d+)?| ?\(\d+\))+$", re.IGNORECASE)


def find_labels(source: str | os.PathLike[str], name_labels: bool = False) -> Listing:
    """The labelled images of a folder, or of a list of labels."""
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"labelled images are given as a path, not as {type(source).__name__}")
    path = Path(source)
    if not path.exists():
        raise DataError(f"{path}: there is no such file or folder")
    if path.is_file():
        if is_image_name(path.name):
            raise DataError(f"{path} is one image: give its folder, or a list of labels")
        return read_list(path)
    files = walk(path)
    images = [name for name in files if is_image_name(name)]
    texts = {_key(name): name for name in files if name.lower().endswith(".txt")}
    if name_labels:
        return _from_names(path, images)
    beside = {name for image in images for name in _label_files(image)} & texts.keys()
    others = [name for name in files if name.lower().endswith(LIST_SUFFIXES)]
    lists = [name for name in others if _key(name) not in beside and looks_like_list(Path(name))]
    if len(beside) * 2 >= len({_stem(image) for image in images}) > 0 or (beside and not lists):
        return _from_text_files(path, images, texts)
    if not lists and path.name.lower() == "images":  # docTR keeps the list one folder up
        lists = [str(name) for name in sorted(path.absolute().parent.glob("labels.*"))]
    if len(lists) > 1:
        names = ", ".join(os.path.relpath(name, path) for name in lists[:5])
        raise DataError(f"{path} holds several lists of labels ({names}): give one of them")
    if lists:
        listing = read_list(Path(lists[0]))
        if (unlisted := len(images) - len(listing.labels) - len(listing.faults)) > 0:
            log.warning("%s does not list %d of the images in %s", lists[0], unlisted, path)
        return listing
    listing = _from_names(path, images)
    _refuse_serial_names(listing)
    return listing


def _stem(image: str) -> str:
    """X for X.png, X.bin.png and X.nrm.png."""
    return re.sub(r"\.(bin|nrm|raw)$", "", os.path.splitext(image)[0], flags=re.IGNORECASE)


def _key(name: str) -> str:
    """A text file's name with its ending in lower case."""
    return re.sub(r"(\.gt)?\.txt$", lambda end: end[0].lower(), name, flags=re.IGNORECASE)


def _label_files(image: str) -> list[str]:
    """Where an image's label may be. OCR tools write their own reading to X.txt, so it is last."""
    stems = (_stem(image), os.path.splitext(image)[0], image)
    return [stem + end for end in (".gt.txt", ".txt") for stem in stems]


def _from_text_files(folder: Path, images: list[str], texts: dict[str, str]) -> Listing:
    listing = Listing(folder, "labels in a text file beside each image")
    taken: set[str] = set()
    for image in images:  # sorted, so X.bin.png stands for X.nrm.png and X.png
        if _stem(image) in taken:
            continue
        taken.add(_stem(image))
        found = [texts[name] for name in _label_files(image) if name in texts]
        if not found:
            listing.faults.append(
                f"{image}: no label; expected {os.path.basename(_stem(image))}.txt"
            )
            continue
        try:
            listing.add(image, read_text(Path(found[0])))
        except DataError as error:
            listing.faults.append(str(error))
    used = {name for image in images for name in _label_files(image)}
    strays = [texts[name] for name in texts if name not in used]
    listing.faults += [f"{name}: its image is missing" for name in strays if _is_label(name)]
    return listing


def _is_label(name: str) -> bool:
    """A text file with no image is a lost sample if it holds one line and is no usual note."""
    if name.lower().endswith(".gt.txt"):
        return True
    notes = ("readme", "licen", "note", "todo", "info", "charset", "dict", "source", "about")
    if os.path.basename(name).lower().startswith(notes) or os.path.getsize(name) > 1000:
        return False
    return len(Path(name).read_bytes().strip().splitlines()) == 1


def _from_names(folder: Path, images: list[str]) -> Listing:
    if not images:
        raise DataError(f"{folder} holds no images")
    listing = Listing(folder, "labels in the file names")
    for image in images:
        listing.add(image, _COPY_MARK.sub("", Path(image).stem).partition("_")[0])
    return listing


def _refuse_serial_names(listing: Listing) -> None:
    """img_1.png and scan007.png are names, not labels, and training on them would say nothing."""
    labels = set(listing.labels.values())
    prefix = os.path.commonprefix(list(labels)).rstrip("0123456789")
    rests = [label.removeprefix(prefix) for label in labels]
    numbers = [int(rest) for rest in rests if rest.isdecimal()]
    serial = len(numbers) == len(labels) >= 5 and max(numbers) - min(numbers) < 1.1 * len(numbers)
    if serial or (len(labels) == 1 and len(listing.labels) >= 5):
        names = ", ".join(os.path.basename(image) for image in list(listing.labels)[:3])
        raise DataError(
            f"{listing.source} has no labels: its file names ({names}, ...) only count the images. "
            "Add labels.csv or a text file for each image; or, if the names are the labels, "
            "pass --name-labels"
        )
