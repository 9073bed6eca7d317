"""Loading a user's labelled images: finding, checking, decoding and splitting them."""

import itertools
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.imaging.images import is_image_name
from ocrzoo.io.folders import name_unused
from ocrzoo.limits import MAX_GPU_LABEL, MAX_POSITIONS
from ocrzoo.models import STRIDE
from ocrzoo.store.ownership import users_files
from ocrzoo.text.charset import Charset
from ocrzoo.text.data.held_out import choose_split
from ocrzoo.text.data.in_memory import is_path, list_in_memory
from ocrzoo.text.data.listing import DoesNotFit, Listing, report_faults
from ocrzoo.text.data.page_listing import PageListing
from ocrzoo.text.data.statistics import DatasetStats, ImageStats, decode_sample
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.decoding.direction import has_right_to_left, visual_order
from ocrzoo.text.preprocess.prepare import Sample, prepare_crop
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.training.corpora.batching import PixelCache
from ocrzoo.text.training.defaults import image_size, preparation, preprocess_for

log = logging.getLogger(__name__)


class Dataset:
    """The images of --data, --val and --unlabelled. Raises DataError with a list of all faults.

    Attributes:
        images: The prepared images. `names` and `labels` are in the same order.
        unlabelled: The numbers of those without a label. They come last, and have only names.
        split: Which of them are for training, and which for validation.
        stats: What the defaults are chosen from.
        before_resizing: What `Preprocess.before_resizing` gives for a sample of the images.
    """

    def __init__(self, request: TextSettings, listings: list[Listing], on_gpu: bool) -> None:
        self._on_gpu, self._reorders = on_gpu, request.label_order == "logical"
        self._charset = None if request.charset is None else Charset.parse(request.charset)
        given = request.unlabelled
        unlabelled = [] if given is None else [_unlabelled(given, listings)]
        image_stats = self._load([*listings, *unlabelled], request)
        report_faults([*listings, *unlabelled], request.skip_bad)
        self._validation_listing = listings[-1]
        self.names = [name for listing in (*listings, *unlabelled) for name in listing.labels]
        self.labels = [label for listing in listings for label in listing.labels.values()]
        labels = list(listings[0].labels.values())
        hashes, groups = self.images.hashes, list(map(listings[0].group, listings[0].labels))
        labelled = hashes[: len(self.labels)]
        self.split = choose_split(labelled, groups, request.val_size, request.seed)
        # A copy of a validation image must not be trained on.
        first = len(labelled)
        self.unlabelled = first + np.flatnonzero(~np.isin(hashes[first:], labelled))
        if unlabelled and not len(self.unlabelled):
            raise DataError(f"every image in {unlabelled[0].path} has a label already")
        charset = self._charset or Charset.of(labels)
        if not charset:
            raise DataError(f"every label in {listings[0].path} is empty")
        self.right_to_left = self._reorders and has_right_to_left(charset.chars)
        self.longest = max(map(len, labels))
        samples = len(self.split.train) + len(self.unlabelled)
        self.stats = DatasetStats(image_stats, charset, samples)
        lengths = sorted({min(map(len, labels)), self.longest})
        empty = f" ({labels.count('')} empty)" if "" in labels else ""
        log.info(
            f"Found {len(labels):,} {'captchas' if image_stats.captchas else 'lines'} with "
            f"{listings[0].layout}{empty}: {len(charset)} characters, labels of length "
            f"{' to '.join(map(str, lengths))}; {len(self.split.train):,} to train on, "
            f"{len(self.split.val):,} to validate"
            + (f", and {len(self.unlabelled):,} without a label" if unlabelled else "")
        )

    def as_shown(self, label: str) -> str:
        """A label's characters as they stand in its image, from left to right."""
        return visual_order(label) if self._reorders else label

    def validation_samples(self) -> Iterable[Sample]:
        return self._validation_listing.samples([self.names[i] for i in self.split.val])

    def validation_digests(self) -> list[str]:
        return [self._validation_listing.digest(self.names[i]) for i in self.split.val]

    def _load(self, listings: list[Listing], request: TextSettings) -> ImageStats:
        """Decode each image once. A sample of them decides the size that all are brought to."""
        sample = decode_sample(listings[0])
        if not sample:
            report_faults(listings, request.skip_bad)
        stats = ImageStats.of(sample, listings[0].labels, isinstance(listings[0], PageListing))
        steps = preparation(request, stats.may_be_captchas, stats.pages)
        crops = {name: prepare_crop(image, steps) for name, image in sample.items()}
        if steps:
            cropped = {name: crop.image for name, crop in crops.items()}
            stats = replace(
                stats, char_aspect=ImageStats.of(cropped, listings[0].labels).char_aspect
            )
        self.preprocess = preprocess_for(request.model, stats.size, **image_size(request, stats))
        self.before_resizing = list(map(self.preprocess.before_resizing, crops.values()))
        pixels = itertools.chain(
            listings[0].prepared(self.preprocess, self._check_typed, sample),
            *(listing.prepared(self.preprocess) for listing in listings[1:]),
        )
        self.images = PixelCache(pixels, request.cache_mb << 20, request.out)
        return stats

    def _check_typed(self, label: str, pixels: np.ndarray) -> None:
        self.check(self.as_shown(label), pixels)

    def check(self, label: str, pixels: np.ndarray) -> None:
        """Raises DataError if the label, as it is shown, cannot be learnt from these pixels."""
        frames = pixels.shape[2] // STRIDE
        unknown = self._charset.lacks(label) if self._charset else ""
        if unknown:
            raise DataError(f"the label {label!r} has {unknown!r}, which `charset` lacks")
        if self.preprocess.width and len(label) > MAX_POSITIONS:
            raise DataError(f"the label is longer than {MAX_POSITIONS} characters: use lstm_ctc")
        if self._on_gpu and len(label) > MAX_GPU_LABEL:
            raise DataError(
                f"the label is over the limit of {MAX_GPU_LABEL} characters for MXNet on a GPU: "
                "cut the line, or train on the CPU"
            )
        # CTC would give such a sample a loss of zero and a senseless gradient.
        needed = frames_needed(label)
        if needed > frames:
            raise DoesNotFit(
                f"the label {label[:60]!r} is too long for its image "
                f"(it needs {needed} frames, and the image gives {frames})"
            )


def _unlabelled(folder: Any, labelled: list[Listing]) -> Listing:
    """The folder's images that have no label yet, each with an empty one."""
    if not is_path(folder):
        return list_in_memory(folder, "unlabelled", labelled=False)
    if not os.path.isdir(folder):
        raise DataError(f"`unlabelled` takes a folder of images, and {folder} is none")
    known = {os.path.realpath(part.group(name)) for part in labelled for name in part.labels}
    files = users_files(Path(folder))
    images = list(filter(is_image_name, files))
    if not images:
        raise DataError(f"{folder} holds no images")
    if Path(folder).resolve() not in [part.path.resolve() for part in labelled]:  # or it was done
        name_unused(files, images)
    images = [name for name in images if os.path.realpath(name) not in known]
    if not images:
        raise DataError(f"every image in {folder} has a label already")
    return Listing(Path(folder), "", dict.fromkeys(images, ""))
