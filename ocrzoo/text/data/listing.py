"""A list of labelled image files, with the faults of those that cannot be used."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError, counted
from ocrzoo.imaging.images import open_image
from ocrzoo.io.folders import file_hash, some_of, stop_or_skip
from ocrzoo.limits import MAX_LABEL
from ocrzoo.text.charset import normalise
from ocrzoo.text.preprocess.prepare import Sample

log = logging.getLogger(__name__)

DIGEST_LENGTH = 14
_TOLERATED = 0.02  # this fraction of the samples may be `skipped` without stopping a run


class DoesNotFit(DataError):
    """A label that the network cannot give for its image, as when the text runs downwards."""


@dataclass
class Listing:
    """The labelled images that were found at a path."""

    path: Path
    layout: str  # in words: "labels in the file names"; empty for images without labels
    labels: dict[str, str] = field(default_factory=dict)  # by the image's path
    faults: list[str] = field(default_factory=list)
    many_pages: list[str] = field(default_factory=list)  # the images that have more than one
    unlabelled: dict[str, str] = field(default_factory=dict)  # the fault of each such image
    skipped: list[str] = field(default_factory=list)  # faults that real data have a few of
    _with_two_labels: set[str] = field(default_factory=set)

    @staticmethod
    def cleaned(label: str) -> str:
        label = label.strip()
        if len(label) > 4 * MAX_LABEL:  # normalising it would be slow, and could not save it
            return label
        return normalise(label).replace("\N{NO-BREAK SPACE}", " ")

    def add(self, image: str, label: str) -> None:
        label = self.cleaned(label)
        if image in self._with_two_labels:
            return
        if len(label) > MAX_LABEL:
            self.faults.append(f"{image}: the label is over the limit of {MAX_LABEL:,} characters")
        elif not label.isprintable() and re.search("[\ud800-\udfff]", label):
            self.faults.append(f"{image}: the label is not UTF-8 text")
        elif "\n" in label or "\r" in label:
            self.faults.append(f"{image}: the label has several lines; a model reads one")
        elif control := re.search("[\x00-\x08\x0e-\x1f\x7f]", label):
            self.faults.append(f"{image}: the label has the control character {control[0]!r}")
        elif self.labels.setdefault(image, label) != label:
            self._with_two_labels.add(image)
            self.drop(image, f"listed twice, as {self.labels[image]!r} and {label!r}")

    def open(self, image: str) -> Image.Image:
        return open_image(image, lambda frames: self.many_pages.append(image))

    def opened(
        self, images: Iterable[str] | None = None, held: dict[str, Image.Image] | None = None
    ) -> Iterator[Sample]:
        """These images, or all, with their labels. One that cannot be opened is dropped.

        Images that are `held` open already are taken out of it.
        """
        for name in list(self.labels) if images is None else images:
            try:
                if name in self.labels:  # or it went with the other lines of a broken page
                    image = held.pop(name) if held and name in held else self.open(name)
                    yield Sample(name, image, self.labels[name])
            except DataError as error:
                self.drop(name, error)

    def prepared(
        self,
        prepare: Callable[[Image.Image], np.ndarray],
        check: Callable[[str, np.ndarray], None] | None = None,
        held: dict[str, Image.Image] | None = None,
    ) -> Iterator[np.ndarray]:
        """The pixels of each image. One that fails, or whose label fails `check`, is dropped."""
        for name, image, label in self.opened(held=held):
            try:
                pixels = prepare(image)
                if check:
                    check(label, pixels)
                yield pixels
            except DataError as error:
                self.drop(name, error)

    def samples(self, images: Sequence[str] | None = None) -> Iterable[Sample]:
        """As `opened`, but files are given by their paths, so that they need no memory."""
        return [Sample(name, name, self.labels[name]) for name in images or self.labels]

    def group(self, image: str) -> str:
        """The file that an image comes from. Validation holds out whole files."""
        return image

    def digest(self, image: str) -> str:
        """Identifies an image even after its name or its label has changed."""
        return file_hash(Path(image))[:DIGEST_LENGTH]

    def only(self, images: Iterable[str]) -> Listing:
        labels = {name: self.labels[name] for name in images}
        return replace(self, labels=labels, faults=[], skipped=[], many_pages=[], unlabelled={})

    def examples(self) -> str:
        """Three of the labels, each after its file, for a person to check."""
        names = list(self.labels)
        shown = dict.fromkeys(names[len(names) * sixths // 6] for sixths in (1, 3, 5))
        return ", ".join(f"{Path(name).name} is {self.labels[name][:60]!r}" for name in shown)

    def drop(self, image: str, reason: object) -> None:
        del self.labels[image]
        (self.skipped if isinstance(reason, DoesNotFit) else self.faults).append(
            f"{image}: {reason}"
        )


def report_faults(listings: list[Listing], skip_bad: bool) -> None:
    """List every fault at once; then stop, or with `skip_bad` go on without those samples."""
    faults = [fault for listing in listings for fault in listing.faults]
    faults += [fault for listing in listings for fault in listing.unlabelled.values()]
    skipped = [fault for listing in listings for fault in listing.skipped]
    if not faults and len(skipped) <= _TOLERATED * sum(len(listing.labels) for listing in listings):
        skip_bad = True
    stop_or_skip(faults + skipped, skip_bad)
    for listing in listings:
        if not listing.labels:
            kind = "labelled image" if listing.layout else "image"
            raise DataError(f"{listing.path} holds no usable {kind}")
        if listing.many_pages:
            which = some_of(sorted(set(listing.many_pages)))
            log.warning("Only the first page or frame is used of files that have more: %s", which)
        if listing.layout:
            log.info("Labels taken from %s: %s", listing.path, listing.examples())
        bad = len(listing.faults) + len(listing.unlabelled) + len(listing.skipped)
        used = counted(len(listing.labels), "sample")
        log.info(f"Read {used} from {listing.path}; {bad:,} skipped for faults.")
