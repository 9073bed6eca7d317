"""Labelled images that a program holds: pairs, a dataset, a DataFrame or a mapping."""

import hashlib
import os
import reprlib
from collections.abc import ItemsView, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError, SettingsError, first_line
from ocrzoo.imaging.images import ImageLike, open_image
from ocrzoo.text.data.delimited_list import LABEL_HEADS
from ocrzoo.text.data.listing import DIGEST_LENGTH, Listing

_IMAGE_HEADS = {"image", "images", "img", "path", "file", "filename", "filepath"}
_IMAGE_HEADS |= {"imagepath", "imgpath", "imagefile", "imagename"}


@dataclass
class MemoryListing(Listing):
    """It keeps no image, but asks `items` each time, so a lazy dataset stays lazy.

    An image is named by its path if it has one, and otherwise as in `data[3]`.
    """

    items: Any = ()
    numbers: dict[str, int] = field(default_factory=dict)

    def open(self, image: str) -> Image.Image:
        picture, label = self.item(self.numbers[image])
        if self.layout and self.cleaned(label) != self.labels[image]:
            raise SettingsError(
                f"{image} had the label {self.labels[image]!r}, and now has {label!r}: "
                "a function that draws new samples is given as `generator`"
            )
        return open_image(picture, lambda frames: self.many_pages.append(image))

    def item(self, number: int) -> tuple[ImageLike, str]:
        try:
            item = self.items[number]
        except MemoryError:
            raise
        except Exception as error:  # the user's dataset may raise anything
            raise DataError(f"{type(error).__name__}: {first_line(error)}") from error
        return as_pair(item) if self.layout else (item, "")

    samples = Listing.opened

    def digest(self, image: str) -> str:
        return hashlib.sha256(self.open(image).tobytes()).hexdigest()[:DIGEST_LENGTH]


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def list_in_memory(data: Any, argument: str, labelled: bool = True) -> MemoryListing:
    """The samples that were given as this argument. Unless `labelled`, they are bare images."""
    items = _pairs_of(data, argument) if labelled else data
    if not (hasattr(items, "__len__") and hasattr(items, "__getitem__")):
        raise DataError(
            f"`{argument}` takes a path, or samples with len() and numbers from 0, such as a list; "
            f"not {type(data).__name__}"
        )
    layout = "labels in memory" if labelled else ""
    listing = MemoryListing(Path(f"`{argument}`"), layout, items=getattr(items, "iloc", items))
    for number in range(len(items)):
        name = f"{argument}[{number}]"
        try:
            image, label = listing.item(number)
        except DataError as error:
            listing.faults.append(f"{name}: {error}")
            continue
        name = os.fspath(image) if is_path(image) else name
        listing.numbers.setdefault(name, number)
        listing.add(name, label)
    return listing


def as_pair(item: Any) -> tuple[ImageLike, str]:
    """Raises DataError unless the item is an image and its text."""
    if isinstance(item, Mapping):
        item = [item[key] for key in _image_and_label(list(item), "its keys")]
    is_row = isinstance(item, Sequence | np.ndarray) and not isinstance(item, str | bytes)
    if not is_row or len(item) != 2:
        length = f" of length {len(item)}" if is_row else ""
        raise DataError(
            f"expected a pair (image, label), not {type(item).__name__}{length}; "
            "list(zip(images, labels)) makes pairs of two lists"
        )
    image, label = item
    if isinstance(image, Mapping) and "bytes" in image:  # as Parquet files of images have them
        image = image["bytes"] or image.get("path")
    if isinstance(label, bytes):
        label = label.decode(errors="surrogateescape")
    if not isinstance(label, str):
        advice = "; to keep leading zeros, let pandas read with dtype=str, keep_default_na=False"
        advice *= isinstance(label, Real)
        raise DataError(f"the label is {reprlib.repr(label)}, which is not text{advice}")
    return image, str(label)


def _pairs_of(data: Any, argument: str) -> Any:
    is_table = isinstance(data, Mapping) and any(isinstance(one, list) for one in data.values())
    if hasattr(data, "iloc") and data.shape[1:] in ((), (1,)) and data.index.dtype.kind not in "iu":
        return list(zip(data.index, np.ravel(data), strict=True))  # labels by their images' paths
    if hasattr(data, "columns") or is_table:
        names = list(getattr(data, "column_names", None) or getattr(data, "columns", data))
        columns = _image_and_label(names, f"the columns of `{argument}`")
        return list(zip(*(_cells(data[column]) for column in columns), strict=True))
    data = data.items() if isinstance(data, Mapping) else data
    return list(data) if isinstance(data, zip | ItemsView) else data


def _cells(column: Any) -> Any:
    return column.to_pylist() if hasattr(column, "to_pylist") else column  # Arrow's are wrapped


def _image_and_label(names: list[Any], what: str) -> list[Any]:
    """They are told by their names. Of just two, the image's is otherwise the first."""
    plain = {name: "".join(filter(str.isalpha, str(name).lower())) for name in names}
    images = [name for name in names if plain[name] in _IMAGE_HEADS]
    labels = [name for name in names if plain[name] in LABEL_HEADS]
    if len(images) == len(labels) == 1:
        return images + labels
    if len(names) == 2:
        return names[::-1] if names[0] in labels or names[1] in images else names
    raise DataError(f"{what} are {reprlib.repr(names)}: give just 'image' and 'label'")
