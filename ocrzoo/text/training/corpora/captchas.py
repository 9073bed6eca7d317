"""Generated captchas as training data. Validation and test images are always genuine."""

import copy
import functools
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.io.folders import file_hash
from ocrzoo.models import STRIDE
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import Origin
from ocrzoo.text.synthetic.captchas.compose import FastCaptchas
from ocrzoo.text.synthetic.captchas.library import (
    PART_SIZE,
    genuine_parts,
    genuine_samples,
    quick_painter,
)
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, CaptchaStyle
from ocrzoo.text.training.corpora.corpus import EXAMPLES, Corpus
from ocrzoo.text.training.defaults import preprocess_for
from ocrzoo.training.deferred import Deferred, results_of
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

_MOST_AHEAD = 40 * PART_SIZE  # test images that wait in memory


class CaptchaCorpus(Corpus):
    one_shape, right_to_left = True, False
    scored_on = "genuine captchas that the run never saw"

    def __init__(self, style: CaptchaStyle, settings: TextSettings) -> None:
        self._style, self._settings, self.charset = style, settings, style.charset
        self.positions, self.lengths = style.longest, (style.shortest, style.longest)
        size = settings.channels, settings.height, settings.stretch
        self.preprocess = preprocess_for(settings.model, (WIDTH, HEIGHT), *size)
        self._shape = shape = self.preprocess.shape(self.preprocess.width_for((WIDTH, HEIGHT)))
        if shape[2] // STRIDE < 2 * self.positions - 1:
            raise SettingsError(
                f"{shape[2]} pixels are too narrow for {self.positions} characters: raise stretch"
            )
        self.largest_batch = settings.batch_size, shape[2]
        self.epoch_steps = settings.epoch_size / settings.batch_size
        self.fingerprint = ",".join(file_hash(Path(font)) for font in style.font_files)
        self.origin = Origin("captchas", length=settings.length, fonts=settings.font)
        if settings.generator == "library":
            advice = 'the fast generator (`generator="fast"`) or more workers (`workers`)'
            # A copy goes to the worker processes, and must not take the validation images along.
            self.source = Source(copy.copy(self)._library_batch, True, advice)
        else:
            self.source = Source(self._fast_batch)
        parts = functools.partial(genuine_parts, style, settings.seed)  # they are slow to draw
        self._validation_parts = list(map(Deferred, parts(Stream.VALIDATION, settings.val_size)))
        ahead = min(settings.test_size, _MOST_AHEAD)
        self._test_parts = list(map(Deferred, parts(Stream.TEST, ahead)))
        self.later = self._validation_parts + self._test_parts

    @functools.cached_property
    def validation(self) -> tuple[list[np.ndarray], list[str]]:
        pairs = [pair for part in results_of(self._validation_parts) for pair in part]
        return [self.preprocess(image) for image, _ in pairs], [text for _, text in pairs]

    def examples(self) -> Iterable[np.ndarray]:
        return self.validation[0][:EXAMPLES]

    def test(self, count: int) -> Iterator[Sample]:
        first = results_of(self._test_parts) if count == self._settings.test_size else []
        return genuine_samples(self._style, self._settings.seed, count, first)

    @functools.cached_property
    def _fast(self) -> FastCaptchas:
        settings, rng = self._settings, rng_for(self._settings.seed, Stream.BANK)
        return FastCaptchas(self._style, self._shape, rng, settings.glyphs, settings.hard)

    def _fast_batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        rng, size = rng_for(self._settings.seed, Stream.BATCH, number), self._settings.batch_size
        return self._fast.draw(rng, size, slice(shard.rows(size).start, shard.rows(size).stop))

    def _library_batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        rng, size = rng_for(self._settings.seed, Stream.BATCH, number), self._settings.batch_size
        labels, seeds = self._style.draw_labels(rng, size), rng.integers(2**63, size=size).tolist()
        images, python_rng = np.zeros((size, *self._shape), np.uint8), random.Random()
        painter = quick_painter(self._style, python_rng)
        for row in shard.rows(size):
            python_rng.seed(seeds[row])
            images[row] = self.preprocess(painter.generate_image(self.charset.decode(labels[row])))
        return images, labels
