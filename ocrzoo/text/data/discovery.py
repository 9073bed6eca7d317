"""Finding out from a path how its images are labelled."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.transcription import is_transcription
from ocrzoo.imaging.images import is_image_name
from ocrzoo.io.folders import name_skipped, name_unused
from ocrzoo.io.text_files import read_text
from ocrzoo.limits import MAX_LABEL_BYTES
from ocrzoo.store.ownership import users_files
from ocrzoo.text.data.in_memory import is_path, list_in_memory
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.data.lists import LIST_SUFFIXES, looks_like_list, read_list, without_copies
from ocrzoo.text.data.names import labels_from_names, likely_labels
from ocrzoo.text.data.page_listing import read_pages

log = logging.getLogger(__name__)

_VERSION = re.compile(r"\.[A-Za-z]+$")  # OCR tools keep X.bin.png, X.nrm.png and X.dew.png


def find_labels(
    data: Any, name_labels: bool = False, unlabelled: Any = None, argument: str = "data"
) -> Listing:
    """The labelled images of a folder, a list of labels, an ALTO or PAGE file, or an object.

    Images in the folder `unlabelled` need no label, whether it is `data` or lies inside it.
    """
    if not is_path(data):
        if name_labels:
            log.warning(
                f"`name_labels=True` is not used, because `{argument}` brings its own labels"
            )
        return list_in_memory(data, argument)
    unlabelled = unlabelled if is_path(unlabelled) else None
    path = Path(data)
    if not path.exists():
        raise DataError(f"{path}: there is no such file or folder")
    if path.is_file():
        if is_image_name(path.name):
            raise DataError(f"{path} is one image: give its folder, or a list of labels")
        if name_labels:
            log.warning("`name_labels=True` is not used, because %s is a list", path)
        is_xml = path.suffix.lower() == ".xml"
        return read_pages(path, [str(path)], []) if is_xml else read_list(path)
    files = users_files(path)
    if unlabelled and path.resolve() in Path(unlabelled).resolve().parents:
        apart = os.path.join(os.path.realpath(unlabelled), "")
        files = [name for name in files if not os.path.realpath(name).startswith(apart)]
    listing = _from_folder(path, files, name_labels)
    if unlabelled and path.resolve() == Path(unlabelled).resolve():
        listing.unlabelled.clear()
    return listing


def _from_folder(path: Path, files: list[str], name_labels: bool) -> Listing:
    images = [name for name in files if is_image_name(name)]
    label_files: list[str] = []
    if name_labels and images:
        listing = labels_from_names(path, images)
    else:
        listing, label_files = _detect_labels(path, files, images)
    name_unused(files, [*images, *label_files])
    return listing


def _detect_labels(path: Path, files: list[str], images: list[str]) -> tuple[Listing, list[str]]:
    """Also gives the files that the labels come from."""
    texts = {_key(name): name for name in files if name.lower().endswith(".txt")}
    beside = {image: next(filter(texts.get, label_names(image)), None) for image in images}
    stems = {stem for image in images for stem in _stems(image)}
    without_image = [name for key, name in texts.items() if not stems.intersection(_stems(key))]
    labelled = sum(map(bool, beside.values()))
    possible_lists = [name for name in files if name.lower().endswith(LIST_SUFFIXES)]
    taken = {texts[key] for key in beside.values() if key}
    lists = without_copies(
        [name for name in possible_lists if name not in taken and looks_like_list(Path(name))]
    )
    if pages := list(filter(is_transcription, files)):
        if len(pages) * 2 >= len(images) or not (labelled > 2 * len(pages) or lists):
            return read_pages(path, pages, images), pages
        log.warning("%s is not used, because most images in %s have other labels", pages[0], path)
    if labelled * 2 >= len(images) > 0 or (labelled and not lists):
        text_files = {image: key and texts[key] for image, key in beside.items()}
        orphans = list(filter(_is_label, without_image))
        return _from_text_files(path, text_files, orphans), [*taken, *orphans]
    if not lists and path.name.lower() == "images":  # docTR keeps the list one folder up
        lists = [str(name) for name in sorted(path.absolute().parent.glob("labels.*"))]
    if len(lists) > 1:
        names = ", ".join(os.path.relpath(name, path) for name in lists[:5])
        raise DataError(f"{path} holds several lists of labels ({names}): give one of them")
    if lists:
        listing = read_list(Path(lists[0]))
        listed = {os.path.abspath(listing.group(name)) for name in listing.labels}
        unlisted = [name for name in images if os.path.abspath(name) not in listed]
        name_skipped(unlisted, "image", f"without a usable label in {lists[0]}")
        return listing, lists
    if not images:
        raise DataError(f"{path} holds no images")
    return likely_labels(path, images, [name for name in files if not is_image_name(name)]), []


def _stems(name: str) -> Iterator[str]:
    """For X.bin.png: X.bin.png, X.bin and X."""
    yield name
    stem = os.path.splitext(name)[0]
    yield stem
    while version := _VERSION.search(stem):
        stem = stem[: version.start()]
        yield stem


def _key(name: str) -> str:
    """A text file's name with its ending in lower case."""
    return re.sub(r"(\.gt)?\.txt$", lambda end: end[0].lower(), name, flags=re.IGNORECASE)


def label_names(image: str) -> list[str]:
    """Where an image's label may be. OCR tools write their own reading to X.txt, so it is last."""
    return [stem + end for end in (".gt.txt", ".txt") for stem in _stems(image)]


def _from_text_files(folder: Path, texts: dict[str, str | None], orphans: list[str]) -> Listing:
    """`texts` has each image's text file. `orphans` are labels that belong to no image."""
    listing = Listing(folder, "labels in a text file beside each image")
    first_images: dict[str, str] = {}
    for image, text in texts.items():  # sorted, so X.bin.png stands for X.nrm.png and X.png
        if not text:
            expected = os.path.basename(list(_stems(image))[-1])
            listing.unlabelled[image] = f"{image}: no label; expected {expected}.txt"
        elif first_images.setdefault(text, image) == image:
            try:
                listing.add(image, read_text(Path(text), MAX_LABEL_BYTES))
            except DataError as error:
                listing.faults.append(str(error))
    if repeated := [image for image, text in texts.items() if text and first_images[text] != image]:
        log.info(
            f"{len(repeated):,} images, such as {repeated[0]}, share a label file with another. "
            "They are taken as versions of it, and left out"
        )
    listing.faults += [f"{name}: its image is missing" for name in orphans]
    return listing


def _is_label(name: str) -> bool:
    """A text file without an image counts as a label if it has one line and is not a note."""
    if name.lower().endswith((".gt.txt", ".pred.txt")):
        return name.lower().endswith(".gt.txt")
    notes = ("readme", "licen", "note", "todo", "info", "charset", "dict", "source", "about")
    try:
        if os.path.basename(name).lower().startswith(notes) or os.path.getsize(name) > 1000:
            return False
        return len(Path(name).read_bytes().strip().splitlines()) == 1
    except OSError:
        return False
