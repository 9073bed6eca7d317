"""A user's labelled images as training data: augmented batches of similar widths."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.charset import Charset
from ocrzoo.text.data.held_out import HELD_OUT
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import Origin
from ocrzoo.text.training.corpora.batching import Batcher, PixelCache, by_width
from ocrzoo.text.training.corpora.corpus import EXAMPLES, Corpus
from ocrzoo.text.training.corpora.dataset import Dataset
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

_LEAST_TRUE = 0.25  # true labels for each reading that is taken as one


class FileCorpus(Corpus):
    one_shape = False

    def __init__(self, data: Dataset, settings: TextSettings) -> None:
        self.data, self._settings, self.charset = data, settings, Charset(settings.charset)
        self.preprocess, self.right_to_left = data.preprocess, data.right_to_left
        self._train, self._val, self.scored_on = data.split
        self.before_resizing = data.before_resizing
        lengths = [len(data.labels[i]) for i in self._train]
        self.positions, self.lengths = max(1, data.longest), (min(lengths), max(lengths))
        self._batch_size = size = min(settings.batch_size, data.stats.samples)
        self.largest_batch = size, int(np.sort(data.images.widths[self._train])[-size:].mean())
        self.epoch_steps: float = math.ceil(data.stats.samples / size)
        distortion = settings.augment, data.stats.images.captchas
        self._batcher = Batcher(self.preprocess, self.charset, self.positions, *distortion)
        self.batches = FileBatches(data.images, self._batcher, size, settings.seed)
        self.source = Source(self.batches)
        self.add_labels({})
        everything = json.dumps([data.images.digest, data.labels])
        self.fingerprint = hashlib.sha256(everything.encode()).hexdigest()
        held = data.validation_digests() if self.scored_on == HELD_OUT else []
        self.origin = Origin("files", samples=len(self._train), held_out=held)

    @property
    def validation(self) -> tuple[Iterator[np.ndarray], list[str]]:
        return (self.data.images[i] for i in self._val), [self.data.labels[i] for i in self._val]

    def examples(self) -> Iterator[np.ndarray]:
        return (self.data.images[i] for i in self._train[:: 1 + len(self._train) // EXAMPLES])

    def test(self, count: int) -> Iterator[Sample]:
        return iter(self.data.validation_samples())

    def add_labels(self, readings: Mapping[int, str]) -> None:
        """Train on these unlabelled images too, and no longer on those that were added before."""
        labels = dict(enumerate(self.data.labels)) | dict(readings)
        # The true labels keep a part of every epoch, however many readings there are.
        repeats = max(1, round(_LEAST_TRUE * len(readings) / len(self._train)))
        in_epoch = [*self._train.tolist() * repeats, *sorted(readings)]
        self.batches.use(
            {number: self.data.as_shown(labels[number]) for number in in_epoch}, in_epoch
        )


class FileBatches:
    """An epoch has every sample once, in a batch of others of about its width."""

    def __init__(self, images: PixelCache, batcher: Batcher, size: int, seed: int) -> None:
        self._images, self._batcher, self._size, self._seed = images, batcher, size, seed

    def use(self, labels: Mapping[int, str], in_epoch: Sequence[int]) -> None:
        """`in_epoch` are the numbers of the images, and `labels` are as those show them."""
        self._labels, self._in_epoch = labels, np.array(in_epoch)
        self._latest: tuple[int, list[np.ndarray]] = -1, []  # an epoch, and its batches

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        epoch, place = divmod(number, math.ceil(len(self._in_epoch) / self._size))
        chosen, rng = self._order(epoch)[place], rng_for(self._seed, Stream.BATCH, number)
        labels = [self._labels[i] for i in chosen]
        images = {row: self._images[chosen[row]] for row in shard.rows(len(chosen))}
        return self._batcher(images, labels, self._images.widths[chosen].mean(), rng)

    def _order(self, epoch: int) -> list[np.ndarray]:
        latest, batches = self._latest
        if latest != epoch:
            rng, widths = (
                rng_for(self._seed, Stream.ORDER, epoch),
                self._images.widths[self._in_epoch],
            )
            batches = [self._in_epoch[rows] for rows in by_width(widths, self._size, rng)]
            self._latest = epoch, batches
        return batches
