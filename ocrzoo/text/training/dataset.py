"""Loading a user's labelled images: finding, checking, decoding and splitting them."""

import logging
from collections.abc import Iterator

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.limits import MAX_GPU_LABEL, MAX_POSITIONS
from ocrzoo.models import STRIDE
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.paths import frames_needed
from ocrzoo.text.direction import has_right_to_left, visual_order
from ocrzoo.text.files.discovery import find_labels
from ocrzoo.text.files.held_out import choose_split
from ocrzoo.text.files.listing import Listing, report_faults
from ocrzoo.text.training.cache import PixelCache
from ocrzoo.text.training.dataset_stats import DatasetStats, ImageStats, decode_sample
from ocrzoo.text.training.defaults import image_size, preprocess_for
from ocrzoo.text.training.request import TextRequest

log = logging.getLogger(__name__)


class Dataset:
    """The images of --data and --val. Raises DataError with a list of all faults.

    Attributes:
        images: The prepared images. `names` and `labels` are in the same order.
        split: Which of them are for training, and which for validation.
        stats: What the defaults are chosen from.
    """

    def __init__(self, request: TextRequest, on_gpu: bool) -> None:
        self._on_gpu, self._reorders = on_gpu, request.label_order == "logical"
        self._charset = None if request.charset is None else Charset.parse(request.charset)
        paths = [path for path in (request.data, request.val) if path is not None]
        listings = [find_labels(path, request.name_labels) for path in paths]
        image_stats = self._load(listings, request)
        self.names = [name for listing in listings for name in listing.labels]
        self.labels = [label for listing in listings for label in listing.labels.values()]
        own = list(listings[0].labels.values())
        self.split = choose_split(self.images.hashes, len(own), request.val_size, request.seed)
        if not (charset := self._charset or Charset.of(own)):
            raise DataError(f"every label in {request.data} is empty")
        self.right_to_left = self._reorders and has_right_to_left(charset.chars)
        self.longest = max(map(len, own))
        self.stats = DatasetStats(image_stats, charset, len(self.split.train))
        empty = f" ({own.count('')} empty)" if "" in own else ""
        log.info(
            f"Found {len(own):,} {'captchas' if image_stats.captchas else 'lines'} with "
            f"{listings[0].layout}{empty}: {len(charset)} characters, labels of "
            f"{min(map(len, own))} to {self.longest}; {len(self.split.train):,} to train on, "
            f"{len(self.split.val):,} to validate"
        )

    def as_shown(self, label: str) -> str:
        """A label's characters as they stand in its image, from left to right."""
        return visual_order(label) if self._reorders else label

    def _load(self, listings: list[Listing], request: TextRequest) -> ImageStats:
        """Decode each image once. A sample of them decides the size that all are brought to."""
        if not (sample := decode_sample(listings[0])):
            report_faults(listings, request.skip_bad)
        stats = ImageStats.of(sample, listings[0].labels)
        self.preprocess = preprocess_for(request.model, stats.size, **image_size(request, stats))

        def prepared() -> Iterator[np.ndarray]:
            for listing in listings:
                for name, label in list(listing.labels.items()):
                    try:
                        image = sample.pop(name) if name in sample else listing.open(name)
                        pixels = self.preprocess(image)
                        if listing is listings[0]:
                            self._check(self.as_shown(label), pixels.shape[2] // STRIDE)
                    except DataError as error:
                        listing.drop(name, error)
                    else:
                        yield pixels

        self.images = PixelCache(prepared(), request.cache_mb << 20, request.out)
        report_faults(listings, request.skip_bad)
        return stats

    def _check(self, label: str, frames: int) -> None:
        if self._charset and (unknown := self._charset.lacks(label)):
            raise DataError(f"the label {label!r} has {unknown!r}, which --charset lacks")
        if self.preprocess.width and len(label) > MAX_POSITIONS:
            raise DataError(f"the label is longer than {MAX_POSITIONS} characters: use lstm_ctc")
        if self._on_gpu and len(label) > MAX_GPU_LABEL:
            raise DataError(
                f"the label is over the limit of {MAX_GPU_LABEL} characters for a GPU: "
                "cut the line, or train on the CPU"
            )
        # CTC would give such a sample a loss of zero and a senseless gradient.
        if (needed := frames_needed(label)) > frames:
            raise DataError(
                f"the label {label[:60]!r} is too long for its image "
                f"(it needs {needed} frames, and the image gives {frames})"
            )
