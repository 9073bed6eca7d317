"""A user's labelled images as training data: augmented batches of similar widths."""

import functools
import hashlib
import json
import math
from collections.abc import Iterator

import numpy as np

from ocrzoo.models import STRIDE
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.decoding.paths import frames_needed
from ocrzoo.text.files.held_out import HELD_OUT, digest
from ocrzoo.text.images import WIDTH_STEP, Sample
from ocrzoo.text.spec import Origin
from ocrzoo.text.training.augment import CAPTCHAS, LINES, augment
from ocrzoo.text.training.corpus import EXAMPLES
from ocrzoo.text.training.dataset import Dataset
from ocrzoo.text.training.defaults import TextSettings
from ocrzoo.training.task import WHOLE, Batch, Shard, Source


class FileCorpus:
    one_shape = False

    def __init__(self, data: Dataset, settings: TextSettings) -> None:
        self._data, self._settings, self.charset = data, settings, data.stats.charset
        self.preprocess, self.right_to_left = data.preprocess, data.right_to_left
        self._train, self._val, self.scored_on = data.split
        lengths = [len(data.labels[i]) for i in self._train]
        self.positions, self.lengths = max(1, data.longest), (min(lengths), max(lengths))
        self._widths = np.array([shape[2] for shape in data.images.shapes])
        self._batch_size = size = min(settings.batch_size, len(self._train))
        self.largest_batch = size, int(np.sort(self._widths[self._train])[-size:].mean())
        self.epoch_steps: float = math.ceil(len(self._train) / size)
        self._strength = (CAPTCHAS if data.stats.images.captchas else LINES).scaled(
            settings.augment
        )
        self._epoch, self.source = functools.lru_cache(2)(self._order), Source(self._batch)
        everything = json.dumps([data.images.digest, data.labels])
        self.fingerprint = hashlib.sha256(everything.encode()).hexdigest()
        held = [digest(data.names[i]) for i in self._val] if self.scored_on == HELD_OUT else []
        self.origin = Origin("files", samples=len(self._train), held_out=held)

    @property
    def validation(self) -> tuple[Iterator[np.ndarray], list[str]]:
        return (self._data.images[i] for i in self._val), [self._data.labels[i] for i in self._val]

    def examples(self) -> Iterator[np.ndarray]:
        return (self._data.images[i] for i in self._train[:: 1 + len(self._train) // EXAMPLES])

    def test(self, count: int) -> Iterator[Sample]:
        names = self._data.names
        return (Sample(names[i], names[i], self._data.labels[i]) for i in self._val)

    def _order(self, epoch: int) -> list[np.ndarray]:
        """An epoch's batches: every sample once, among others of about its width."""
        rng = rng_for(self._settings.seed, Stream.ORDER, epoch)
        blurred = self._widths[self._train] * rng.uniform(0.9, 1.1, len(self._train))
        ordered, size = self._train[np.argsort(blurred, kind="stable")], self._batch_size
        return [ordered[i * size : (i + 1) * size] for i in rng.permutation(int(self.epoch_steps))]

    def _batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        epoch, place = divmod(number, int(self.epoch_steps))
        chosen, rng = self._epoch(epoch)[place], rng_for(self._settings.seed, Stream.BATCH, number)
        labels = [self._data.as_shown(self._data.labels[i]) for i in chosen]
        width, columns = self.preprocess.width, self.positions
        if width is None:
            # The batch is stretched to one width, never padded. Few widths keep MKL-DNN's
            # store of kernels small.
            jitter = 1 + 0.1 * self._settings.augment * rng.uniform(-1, 1)
            wanted = self._widths[chosen].mean() * jitter
            step = WIDTH_STEP * 2 ** max(0, int(math.log2(wanted / 160)))
            least = STRIDE * max(map(frames_needed, labels))
            width = step * max(1, round(wanted / step), math.ceil(least / step))
            columns = max(1, min(width // STRIDE, columns))
        own = {row: self._data.images[chosen[row]] for row in shard.rows(len(chosen))}
        images = augment(own, (len(chosen), *self.preprocess.shape(width)), self._strength, rng)
        return images, self.charset.encode(labels, columns)
