"""Boxes in the formats of object detection, COCO and YOLO, as transcriptions without text."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.transcription import (
    FRACTIONS,
    LARGEST_COORDINATE,
    TextLine,
    Transcription,
    box_around,
)
from ocrzoo.io.folders import name_skipped
from ocrzoo.io.text_files import read_text
from ocrzoo.text.data.listed_images import ImageFinder, not_found

Boxes = list[tuple[str, np.ndarray]]  # each one's class, and its outline

_COCO_KEY = re.compile(rb'"(annotations|file_name)"\s*:')
_ENDS = 1 << 16  # bytes at the two ends of a JSON file, in which such a key is sought
_SLACK = 0.1  # of an image, by which a box of YOLO may lie outside it


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    category_id: int | str = 0


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


class BoxedImages:
    """Gathers the images of several files. Those that cannot be used are named in `faults`."""

    def __init__(self, faults: list[str]) -> None:
        self._faults, self._images = faults, dict[str, tuple[Transcription, Boxes]]()

    def add_coco(self, name: str) -> None:
        try:
            coco = msgspec.json.decode(read_text(Path(name)), type=_Coco, strict=False)
        except msgspec.DecodeError as error:
            raise DataError(f"{name} is not in the format of COCO: {error}") from error
        classes = {str(one.id): one.name for one in coco.categories}
        boxes = defaultdict[str, Boxes](list)
        for one in coco.annotations:
            corners, number = np.reshape(one.bbox, (2, 2)).cumsum(axis=0), str(one.category_id)
            boxes[str(one.image_id)].append((classes.get(number, number), box_around(corners)))
        if unknown := boxes.keys() - {str(image.id) for image in coco.images}:
            self._faults.append(
                f"{name}: it has boxes for the image {min(unknown)}, which it lacks"
            )
        finder = ImageFinder(Path(name).parent, [image.file_name for image in coco.images])
        for image in coco.images:
            paths, own = finder.find(image.file_name), boxes[str(image.id)]
            size = (image.width, image.height) if image.width and image.height else None
            if len(paths) != 1:
                self._faults.append(f"{name}: {not_found(image.file_name, paths)}")
            elif not all((np.abs(outline) < LARGEST_COORDINATE).all() for _, outline in own):
                self._faults.append(f"{name}: a box of {paths[0]} lies far outside it")
            else:
                self._add(paths[0], Transcription(name, "COCO", paths[0], size, []), own)

    def add_yolo(self, images: Sequence[str]) -> list[str]:
        """Gives the files of labels that it found."""
        files = {image: yolo_file(image) for image in images}
        cause = "without a file of boxes (an empty file marks an image without text)"
        name_skipped([image for image in images if not files[image]], "image", cause)
        for image, name in ((image, name) for image, name in files.items() if name):
            try:
                page = Transcription(name, FRACTIONS, image, None, [])
                self._add(image, page, _yolo_boxes(name))
            except DataError as error:
                self._faults.append(str(error))
        return list(filter(None, files.values()))

    def _add(self, image: str, page: Transcription, boxes: Boxes) -> None:
        if image in self._images:
            self._faults.append(f"{page.path}: {self._images[image][0].path} has {image} too")
        self._images.setdefault(image, (page, boxes))

    def pages(self, classes: Collection[str]) -> dict[str, Transcription]:
        """By their images' paths, with the boxes of these classes. A single class needs no name."""
        present = sorted({name for _, boxes in self._images.values() for name, _ in boxes})
        wanted = {name.casefold() for name in classes or present}
        listed = f"the boxes have the classes {', '.join(present[:20])}"
        if not classes and len(present) > 1:
            raise DataError(f"{listed}: name those that are text with `classes`")
        if present and wanted.isdisjoint(map(str.casefold, present)):
            raise DataError(f"{listed}, and `classes` names none of them")
        return {
            image: page._replace(lines=_lines(o for name, o in boxes if name.casefold() in wanted))
            for image, (page, boxes) in self._images.items()
        }


def is_coco(name: str) -> bool:
    if not name.lower().endswith(".json") or not os.access(name, os.R_OK):
        return False
    with open(name, "rb") as file:
        start = file.read(_ENDS)
        file.seek(max(0, os.path.getsize(name) - _ENDS))
        return bool(_COCO_KEY.search((start + file.read()).replace(b"\0", b"")))


def yolo_file(image: str) -> str | None:
    """It lies beside its image, or in the folder `labels` that stands beside `images`."""
    stem = os.path.splitext(image)[0]
    in_labels = re.sub(r"(.*/)images/", r"\1labels/", os.path.abspath(stem), count=1, flags=re.I)
    places = (name + ending for name in (stem, in_labels) for ending in (".txt", ".TXT"))
    return next(filter(os.path.isfile, places), None)


def _yolo_boxes(name: str) -> Boxes:
    """A row has a class, and then a box's centre and size, or the points of a polygon."""
    boxes = []
    for number, row in enumerate(read_text(Path(name)).splitlines(), 1):
        if not (cells := re.findall(r"[^\s,;]+", row)):
            continue
        try:
            kind, *values = map(float, cells)
            points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))  # a score may follow
            if len(points) < 2 or not kind.is_integer():
                raise ValueError
        except ValueError:
            expected = "a class and a box, as in 0 0.5 0.7 0.2 0.05"
            raise DataError(
                f"{name}, line {number}: expected {expected}, not {row[:60]!r}"
            ) from None
        if not (np.abs(points - 0.5) < 0.5 + _SLACK).all():
            raise DataError(
                f"{name}, line {number}: YOLO's numbers are fractions of the image, from 0 to 1"
            )
        is_box = len(points) == 2
        outline = box_around(points[0] + np.outer((-0.5, 0.5), points[1])) if is_box else points
        boxes.append((str(int(kind)), outline))
    return boxes


def _lines(outlines: Iterable[np.ndarray]) -> list[TextLine]:
    return [TextLine(str(n), "", outline, outline[:0]) for n, outline in enumerate(outlines, 1)]
