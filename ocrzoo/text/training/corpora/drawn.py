"""The samples of a user's own generator, `draw(rng)`, as training data."""

import copy
import functools
import logging
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.imaging.images import open_image
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.data.in_memory import as_pair, list_in_memory
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.training.corpora.batching import by_width
from ocrzoo.text.training.corpora.dataset import Dataset
from ocrzoo.text.training.corpora.files import FileCorpus
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

log = logging.getLogger(__name__)

Draw = Callable[[np.random.Generator], Any]

_FIRST_SAMPLES = 1500  # the charset and the other settings are derived from these
_POOL = 8  # batches that are drawn at once, and sorted by width
_FAULTS_SHOWN = 5


def first_samples(draw: Draw, seed: int, to_validate: int) -> Listing:
    """They are checked, measured and split as a folder of images is."""
    rng = rng_for(seed, Stream.BANK)
    # A generator may draw each image into the same array.
    samples = [copy.deepcopy(draw(rng)) for _ in range(_FIRST_SAMPLES + to_validate)]
    return list_in_memory(samples, "generator")


class DrawnCorpus(FileCorpus):
    """It validates on some of the `first_samples`, and trains on new ones in every step.

    Attributes:
        faults: How many samples were left out for each reason.
    """

    def __init__(self, data: Dataset, settings: TextSettings, draw: Draw) -> None:
        super().__init__(data, settings)
        self.epoch_steps = (settings.epoch_size or 50_000) / self._batch_size
        self.source = Source(self.batch, advice="a faster generator, or its images as data,")
        self.faults: Counter[str] = Counter()
        self._draw, self._pool = draw, functools.lru_cache(2)(self._draw_pool)
        self._one_at_a_time = threading.Lock()  # the user's function need not be safe for threads

    def batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        with self._one_at_a_time:
            images, labels = zip(*self._pool(number // _POOL)[number % _POOL], strict=True)
        rng, width = rng_for(self._settings.seed, Stream.BATCH, number), _widths(images).mean()
        return self._batcher({n: images[n] for n in shard.rows(len(images))}, labels, width, rng)

    def _draw_pool(self, number: int) -> list[list[tuple[np.ndarray, str]]]:
        rng, wanted = rng_for(self._settings.seed, Stream.ORDER, number), _POOL * self._batch_size
        samples: list[tuple[np.ndarray, str]] = []
        for _ in range(2 * wanted):
            if sample := self._prepared(self._draw(rng)):
                samples.append(sample)
            if len(samples) == wanted:
                batches = by_width(_widths([image for image, _ in samples]), self._batch_size, rng)
                return [[samples[row] for row in rows] for rows in batches]
        raise DataError(f"most samples of `generator` have faults: {[*self.faults][-1]}")

    def _prepared(self, item: Any) -> tuple[np.ndarray, str] | None:
        """A rare fault, such as a character that the first samples lacked, does not end a run."""
        try:
            image, label = as_pair(item)
            label = self.data.as_shown(Listing.cleaned(label))
            if unknown := self.charset.lacks(label):
                raise DataError(f"its label has {unknown[0]!r}; to learn that, give `charset`")
            if self.preprocess.width and len(label) > self.positions:
                raise DataError(f"its label is longer than the model's {self.positions} positions")
            pixels = self.preprocess(open_image(image))
            self.data.check(label, pixels)
        except DataError as error:
            if str(error) not in self.faults and len(self.faults) < _FAULTS_SHOWN:
                log.warning("A sample of `generator` is left out: %s", error)
            self.faults[str(error)] += 1
            return None
        return pixels, label


def _widths(images: Any) -> np.ndarray:
    return np.array([image.shape[2] for image in images])
