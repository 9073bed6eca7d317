"""Users' labelled images as training data."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import logging
import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.limits import MAX_GPU_LABEL, MAX_POSITIONS
from ocrzoo.models.registry import architecture
from ocrzoo.text.augment import CAPTCHAS, LINES, augment
from ocrzoo.text.charset import Charset
from ocrzoo.text.corpus import EXAMPLES, LARGE, MEDIUM, Sample, preprocess_for, stretch_to
from ocrzoo.text.decode import frames_needed
from ocrzoo.text.direction import has_right_to_left, visual_order
from ocrzoo.text.files.cache import PixelCache
from ocrzoo.text.files.held_out import HELD_OUT, choose_split, digest
from ocrzoo.text.files.layouts import find_labels
from ocrzoo.text.files.listing import Listing, settle
from ocrzoo.text.files.survey import Survey, decode_sample
from ocrzoo.text.images import STRIDE, WIDTH_STEP
from ocrzoo.text.settings import TextSettings
from ocrzoo.training.options import with_defaults
from ocrzoo.training.seeds import Stream, rng_for
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

log = logging.getLogger(__name__)

_CHAR_ASPECT = 0.33  # the width of a character of print over the height, after stretching
# A trained model has less to learn, and gains more from detail than from further steps.
_TUNED_CHAR_ASPECT, _TUNING_RATE = 0.46, 3e-3


class FileCorpus:
    def __init__(self, settings: TextSettings, gpus: int, cores: int) -> None:
        for name in ("font", "length", "text", "generator"):
            if getattr(settings, name) != getattr(TextSettings, name):
                raise SettingsError(f"--{name} describes generated data: leave it out with --data")
        self._ctc, self._on_gpu = architecture(settings.model).ctc, bool(gpus)
        self._reorders = settings.label_order == "logical"
        sources = [settings.data, *([settings.val] if settings.val else [])]
        listings = [find_labels(source, settings.name_labels) for source in sources]
        decoded = decode_sample(listings[0])
        if not decoded:
            settle(listings, settings.skip_bad)
        survey = Survey.of(decoded, listings[0].labels)
        settings = _with_geometry(settings, survey, listings[0])
        self.preprocess = preprocess_for(settings, survey.size)
        given = Charset.parse(settings.charset) if settings.charset is not None else None
        images = (
            pixels
            for listing in listings
            for pixels in self._decode(listing, decoded, given, listing is listings[0])
        )
        self._images = PixelCache(images, settings.cache_mb << 20, settings.out)
        settle(listings, settings.skip_bad)
        self._names = [name for listing in listings for name in listing.labels]
        self._labels = [label for listing in listings for label in listing.labels.values()]
        self._widths = np.array([shape[2] for shape in self._images.shapes])
        self._train, self._val, self.scored_on = choose_split(
            settings, len(listings[0].labels), self._images.hashes
        )

        own_labels = listings[0].labels.values()
        self.charset = given or Charset.of(own_labels)
        if not self.charset.chars:
            raise DataError(f"every label in {settings.data} is empty")
        self.right_to_left = self._reorders and has_right_to_left(self.charset.chars)
        self.positions = max(1, *map(len, own_labels))
        lengths = [len(self._labels[i]) for i in self._train]
        self.lengths = min(lengths), max(lengths)
        self.settings = _with_training(
            settings, survey, self.charset, len(self._train), gpus, cores
        )
        self._batch_size = min(self.settings.batch_size or 0, len(self._train))
        self._strength = (CAPTCHAS if survey.captchas else LINES).scaled(settings.augment)
        self.one_shape = False
        widest = np.sort(self._widths[self._train])[-self._batch_size :]
        self.largest_batch = self._batch_size, int(widest.mean())
        self.epoch_steps: float = math.ceil(len(self._train) / self._batch_size)
        self._epoch = functools.lru_cache(2)(self._order)
        self.source = Source(self._batch)
        everything = json.dumps([self._images.digest, self._labels])
        self.fingerprint = hashlib.sha256(everything.encode()).hexdigest()
        held = [digest(self._names[i]) for i in self._val] if self.scored_on == HELD_OUT else []
        self.origin = {"kind": "files", "samples": len(self._train), "held_out": held}
        log.info(
            "Found %s %s with %s%s: %d characters, labels of %d to %d; "
            "%s to train on, %s to validate",
            f"{len(own_labels):,}",
            "captchas" if survey.captchas else "lines",
            listings[0].layout,
            f" ({empty} empty)" if (empty := list(own_labels).count("")) else "",
            len(self.charset),
            min(map(len, own_labels)),
            self.positions,
            f"{len(self._train):,}",
            f"{len(self._val):,}",
        )

    def validation(self) -> tuple[Iterator[np.ndarray], list[str]]:
        return (self._images[i] for i in self._val), [self._labels[i] for i in self._val]

    def examples(self) -> Iterator[np.ndarray]:
        return (self._images[i] for i in self._train[:: 1 + len(self._train) // EXAMPLES])

    def test(self, quick: bool) -> Iterator[Sample]:
        return (Sample(self._names[i], self._names[i], self._labels[i]) for i in self._val)

    def _decode(
        self,
        listing: Listing,
        decoded: dict[str, Image.Image],
        charset: Charset | None,
        trains: bool,
    ) -> Iterator[np.ndarray]:
        """Each image once; those that cannot be used are dropped from the listing."""
        for name, label in list(listing.labels.items()):
            try:
                image = decoded.pop(name) if name in decoded else listing.open(name)
                pixels = self.preprocess(image)
                if trains:
                    self._check(self._shown(label), pixels.shape[2] // STRIDE, charset)
            except DataError as error:
                listing.drop(name, error)
            else:
                yield pixels

    def _shown(self, label: str) -> str:
        """A label's characters as they stand in its image, from left to right."""
        return visual_order(label) if self._reorders else label

    def _check(self, label: str, frames: int, charset: Charset | None) -> None:
        if charset and (unknown := charset.lacks(label)):
            raise DataError(f"the label {label!r} has {unknown!r}, which --charset lacks")
        if not self._ctc and len(label) > MAX_POSITIONS:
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

    def _order(self, epoch: int) -> list[np.ndarray]:
        """An epoch's batches: every sample once, among others of about its width."""
        rng = rng_for(self.settings.seed, Stream.ORDER, epoch)
        blurred = self._widths[self._train] * rng.uniform(0.9, 1.1, len(self._train))
        ordered = self._train[np.argsort(blurred, kind="stable")]
        size = self._batch_size
        return [ordered[i * size : (i + 1) * size] for i in rng.permutation(int(self.epoch_steps))]

    def _batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        epoch, place = divmod(number, int(self.epoch_steps))
        chosen = self._epoch(epoch)[place]
        labels = [self._shown(self._labels[i]) for i in chosen]
        rng = rng_for(self.settings.seed, Stream.BATCH, number)
        width = self.preprocess.width
        if width is None:
            # The batch is stretched to one width, never padded. Few widths keep MKL-DNN's
            # store of kernels small.
            wanted = self._widths[chosen].mean() * (
                1 + 0.1 * self.settings.augment * rng.uniform(-1, 1)
            )
            step = WIDTH_STEP * 2 ** max(0, int(math.log2(wanted / 160)))
            least = STRIDE * max(map(frames_needed, labels))
            width = step * max(1, round(wanted / step), math.ceil(least / step))
        own = {row: self._images[chosen[row]] for row in shard.rows(len(chosen))}
        shape = len(chosen), self.preprocess.channels, self.preprocess.height, width
        images = augment(own, shape, self._strength, rng)
        columns = max(1, min(width // STRIDE, self.positions)) if self._ctc else self.positions
        return images, self.charset.encode(labels, columns)


def _with_geometry(settings: TextSettings, survey: Survey, listing: Listing) -> TextSettings:
    height = settings.height or (48 if survey.captchas and survey.size[1] > 64 else 32)
    if survey.captchas:
        longest = float(np.percentile([len(label) for label in listing.labels.values()], 99))
        natural = survey.size[0] * height / survey.size[1]
        stretch = stretch_to(max(natural, height / 2 * min(longest, 20)), height, survey.size)
    else:
        wanted = _TUNED_CHAR_ASPECT if settings.init else _CHAR_ASPECT
        stretch = round(min(4.0, max(0.75, wanted / survey.char_aspect)), 2)
    return with_defaults(
        settings, channels=3 if survey.colour else 1, height=height, stretch=stretch
    )


def _with_training(
    settings: TextSettings, survey: Survey, charset: Charset, samples: int, gpus: int, cores: int
) -> TextSettings:
    tuning = bool(settings.init) and not survey.captchas
    if tuning and settings.optimizer in ("adamw", "muon"):
        settings = with_defaults(settings, lr=_TUNING_RATE)
    characters = 400 if tuning else 800  # in a batch, however long the labels are
    batch_size = 2 ** int(np.clip(round(math.log2(characters / survey.length)), 3, 5))
    settings = with_defaults(
        dataclasses.replace(settings, charset=charset.chars),
        batch_size=batch_size * (4 * gpus or 1),
        workers=min(max(1, cores - 1), 4 * gpus or 1),
        wd=0.15 if settings.optimizer in ("adamw", "muon") else 0.0,
        **(MEDIUM if survey.captchas else LARGE),
    )
    steps = int(np.clip(40 * samples / (settings.batch_size or 1), 3000, 60_000))
    return settings if settings.has_budget else dataclasses.replace(settings, steps=steps)
