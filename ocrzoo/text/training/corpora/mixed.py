"""A user's labelled images and generated ones, as one corpus."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import PADDING
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.synthetic.renderer import Renderer
from ocrzoo.text.training.corpora.corpus import Corpus
from ocrzoo.text.training.corpora.dataset import Dataset
from ocrzoo.text.training.corpora.files import FileBatches, FileCorpus
from ocrzoo.text.training.corpora.generated import GeneratedBatches, GeneratedCorpus
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

_DRAWN_TO_VALIDATE = 60  # beside the real lines of a fine-tune
_ENOUGH_TO_CALIBRATE = 30  # real validation lines


class MixedCorpus(Corpus):
    one_shape, right_to_left, positions, lengths = False, False, 0, GeneratedCorpus.lengths

    def __init__(self, data: Dataset, renderer: Renderer, settings: TextSettings) -> None:
        real_lines = math.ceil(settings.batch_size / 3)  # they are longer
        self._files = files = FileCorpus(data, dataclasses.replace(settings, batch_size=real_lines))
        drawn = dataclasses.replace(settings, val_size=settings.val_size or _DRAWN_TO_VALIDATE)
        self._lines = lines = GeneratedCorpus(renderer, drawn)
        self.charset, self.preprocess = lines.charset, lines.preprocess
        self.scored_on, self.before_resizing = files.scored_on, files.before_resizing
        share, ratio = settings.data_share, settings.generated_ratio
        mixed = math.ceil((1 + ratio) * files.largest_batch[0]), files.largest_batch[1]
        self.largest_batch = max(lines.largest_batch, mixed, key=math.prod)
        self.epoch_steps = files.epoch_steps / share
        self.fingerprint = files.fingerprint + lines.fingerprint
        self.origin = dataclasses.replace(lines.origin, samples=files.origin.samples)
        if settings.rehearse:  # the model is one of the user's files, and is scored on those
            self.origin = files.origin
        real = len(files.validation[1])
        self.calibrated_on = real if real >= _ENOUGH_TO_CALIBRATE else None
        advice = "a larger share of your own data (`data_share`)"
        batches = MixedBatches(files.batches, lines.batches, share, ratio)
        self.source = Source(batches, settings.workers > 1, advice)

    @property
    def validation(self) -> tuple[Iterable[np.ndarray], list[str]]:
        (real, real_labels), (drawn, drawn_labels) = self._files.validation, self._lines.validation
        return itertools.chain(real, drawn), real_labels + drawn_labels

    def examples(self) -> Iterable[np.ndarray]:
        return itertools.chain(self._files.examples(), self._lines.examples())

    def test(self, count: int) -> Iterator[Sample]:
        return self._files.test(count)


@dataclasses.dataclass(frozen=True)
class MixedBatches:
    """A `share` of the batches hold real lines. The others are generated.

    A batch of real lines alone would give BatchNorm statistics that reading does not have, so it
    has `ratio` times as many generated ones.
    """

    real: FileBatches
    generated: GeneratedBatches
    share: float
    ratio: float

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        mixed = math.ceil(number * self.share)  # the number of mixed batches before this one
        if mixed == math.ceil((number + 1) * self.share):
            return self.generated(number, shard)
        real, real_labels = self.real(mixed)
        rng = random_for(self.generated.seed, Stream.BATCH, number)
        count = math.ceil(self.ratio * len(real))
        drawn, drawn_labels = self.generated.draw(rng, count, real.shape[3], range(count))
        surplus = drawn_labels.shape[1] - real_labels.shape[1]
        real_labels = np.pad(real_labels, ((0, 0), (0, surplus)), constant_values=PADDING)
        # They take turns, so that every device gets both kinds.
        turns = np.concatenate([np.arange(len(part)) / len(part) for part in (real, drawn)])
        order = turns.argsort(kind="stable")
        return np.concatenate([real, drawn])[order], np.vstack([real_labels, drawn_labels])[order]
