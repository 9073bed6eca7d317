"""Labels in file names. Most names are not labels, so they are taken only on good evidence."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.text.data.listing import Listing

_COPY_MARK = re.compile(r"( - copy| copy( \d+)?| ?\(\d+\))+$", re.IGNORECASE)
_MJSYNTH = re.compile(r"\d+_([^_]+)_(\d+)")  # a number, the word, and its line in the lexicon
_LEAST_NAMES = 5  # fewer show no pattern
_MEASURED_IMAGES = 100
# A character's width over the height of its image. One character alone on a captcha has 2.7.
_NARROWEST, _WIDEST = 0.1, 3.0


def labels_from_names(folder: Path, images: Sequence[str]) -> Listing:
    """Each name up to its first underscore."""
    return _listing(folder, {image: _stem(image).partition("_")[0] for image in images})


def likely_labels(folder: Path, images: Sequence[str], other_files: Sequence[str]) -> Listing:
    """As `labels_from_names`, but a DataError if anything speaks against the names."""
    if words := mjsynth_words(images):
        return _listing(folder, words)
    listing = labels_from_names(folder, images)
    labels = list(listing.labels.values())
    suffixes = [_stem(image).partition("_")[2] for image in listing.labels]
    objection = (
        _files_beside(images, other_files)
        or _look_automatic(labels, suffixes)
        or ("have words after their first _" if _are_words(suffixes) else None)
        or _unlike_images(listing.labels)
    )
    if objection:
        names = ", ".join(os.path.basename(image) for image in images[:3])
        raise DataError(
            f"{folder} has no labels that are certain: its file names ({names}, ...) {objection}. "
            "Add labels.csv or a text file for each image; or, if each name up to its first _ "
            "is the label, pass `name_labels=True`"
        )
    return listing


def mjsynth_words(images: Sequence[str]) -> dict[str, str] | None:
    """The word in each name, if all are like 100_harbour_5000.jpg."""
    words = {image: match[1] for image in images if (match := _MJSYNTH.fullmatch(_stem(image)))}
    return words if len(words) == len(images) and _are_words(list(words.values())) else None


def _stem(image: str) -> str:
    return _COPY_MARK.sub("", os.path.splitext(os.path.basename(image))[0])


def _listing(folder: Path, labels: dict[str, str]) -> Listing:
    listing = Listing(folder, "labels in the file names")
    for image, label in labels.items():
        listing.add(image, label)
    return listing


def _files_beside(images: Sequence[str], other_files: Sequence[str]) -> str | None:
    """Files that are named like the images, wherever they are, most likely hold the truth."""
    stems = {os.path.basename(image).partition(".")[0] for image in images}
    alike = [name for name in map(os.path.basename, other_files) if name.partition(".")[0] in stems]
    if len(alike) * 2 >= len(stems):
        return f"belong to files such as {alike[0]}, in which ocrzoo finds no labels"
    return None


def _look_automatic(labels: list[str], suffixes: list[str]) -> str | None:
    """Why the names look like those that cameras, scanners and scripts give, if they do."""
    distinct = set(labels)
    patterns = Counter(re.sub(r"\d+", "0", label.lower()) for label in labels)
    pattern, count = patterns.most_common(1)[0] if labels else ("", 0)
    letters = sum(map(str.isalpha, pattern))
    if (letters >= 2 and "0" in pattern and count >= max(3, len(labels) / 2)) or (
        letters and count >= max(_LEAST_NAMES, 0.9 * len(labels))
    ):
        return "repeat one pattern"
    if len(labels) >= _LEAST_NAMES and (
        len(distinct) == 1
        or (len(distinct) <= 3 and 2 * len(distinct) < len(labels) and min(map(len, labels)) > 2)
    ):
        return "begin with the same few words"
    hashes = [label for label in labels if re.fullmatch(r"(?=.*[a-f])[\da-f-]{12,}", label.lower())]
    if len(hashes) * 2 > len(labels):
        return "are hashes"
    numeric = [label for label in distinct if re.fullmatch(r"\d[\d .:-]{0,40}", label, re.ASCII)]
    if len(numeric) < max(3, len(distinct) / 2):
        return None
    numbers = [int(re.sub(r"\D", "", label)) for label in numeric]
    if len(numeric) < _LEAST_NAMES:
        is_counter = len(numeric) == len(labels) and max(numbers) <= len(numbers)
    else:
        padded_or_dated = len(os.path.commonprefix(numeric)) >= 2
        dense = _is_dense(numbers) and not _suffix_is_counter(labels, suffixes)
        is_counter = padded_or_dated or dense
    return "only count the images" if is_counter else None


def _is_dense(numbers: Sequence[int]) -> bool:
    """Whether the middle half of the numbers fill a quarter or more of their range."""
    middle = sorted(numbers)[len(numbers) // 4 : len(numbers) - len(numbers) // 4]
    return middle[-1] - middle[0] < 4 * len(middle)


def _suffix_is_counter(labels: list[str], suffixes: list[str]) -> bool:
    """Whether the part after the _ is what tells the files apart, as in 482_000017.png."""
    if len(set(suffixes)) < len(suffixes):
        return False
    if not all(suffix.isascii() and suffix.isdigit() for suffix in suffixes):
        return len(set(labels)) < len(labels)  # a counter would not repeat
    # Lines that are numbered through their pages, as in 12_0345.png, rise together with them.
    in_order = [
        (len(label), label) for _, label in sorted(zip(map(int, suffixes), labels, strict=True))
    ]
    return in_order != sorted(in_order)


def _are_words(parts: list[str]) -> bool:
    """Whether most begin with a word. Hashes and random letters have one length."""
    words = [match[0] for part in parts if (match := re.match(r"[^\W\d_]{2,}(?![^\W_])", part))]
    is_varied = len(set(words)) >= len(words) / 20 and len(set(map(len, words))) > 1
    return 2 * len(words) > len(parts) and (is_varied or len(parts) == 1)


def _unlike_images(labels: dict[str, str]) -> str | None:
    """Why the labels do not suit the widths of their images, if they do not."""
    sizes = []
    for name in list(labels)[:: 1 + len(labels) // _MEASURED_IMAGES]:
        with suppress(Exception), Image.open(name) as image:  # a broken file is reported later
            sizes.append((image.width / image.height, max(1, len(labels[name]))))
    if not sizes:
        return None
    aspects, lengths = np.array(sizes).T
    typical = np.median(aspects / lengths)
    if typical > _WIDEST or typical < _NARROWEST:
        return f"are too {'short' if typical > _WIDEST else 'long'} for the shape of their images"
    narrow, wide = np.percentile(aspects, [20, 80])
    varied = len(sizes) >= 20 and wide > 2 * narrow
    if varied and lengths[aspects >= wide].mean() <= 1.05 * lengths[aspects <= narrow].mean():
        return "are no longer for wide images than for narrow ones"
    return None
