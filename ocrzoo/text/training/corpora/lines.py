"""Generated lines as training data."""

import dataclasses
import functools
import hashlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from random import Random

import numpy as np

from ocrzoo.io.folders import file_hash
from ocrzoo.limits import MAX_GENERATED_VALIDATION, MAX_LABEL
from ocrzoo.models import STRIDE
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import Charset
from ocrzoo.text.preprocess.prepare import WIDTH_STEP, Preprocess, Sample
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import Origin
from ocrzoo.text.synthetic.lines.render import LineRenderer
from ocrzoo.text.training.corpora.corpus import EXAMPLES, Corpus
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

# Widths of batches, over the height. Short lines teach as much for each pixel as long ones.
_ASPECTS = (1, 1.5, 2, 3, 4, 6, 6, 8, 8, 8, 10, 10, 10, 10, 16)


def share_of_strips(steps: Collection[str]) -> float:
    """A model of strips also sees tight crops, as it gets them from code that only resizes."""
    return 0.92 if "strip" in steps else 0.0


class LineCorpus(Corpus):
    one_shape, right_to_left, positions = False, False, 0
    lengths = 1, MAX_LABEL  # a longer line is only more of the same
    scored_on = "new lines from the run's own generator, in the fonts that it trained on"

    def __init__(self, renderer: LineRenderer, settings: TextSettings) -> None:
        self._renderer, self._settings, self.charset = renderer, settings, renderer.charset
        size = settings.channels, settings.height, None, settings.stretch
        self.preprocess = Preprocess(*size, prepare=settings.prepare)
        self.largest_batch = settings.batch_size, int(max(_ASPECTS) * settings.height)
        self.epoch_steps = (settings.epoch_size or 0) / settings.batch_size
        files = [*(font.path for font in renderer.fonts), *renderer.sampler.files]
        hashes = "".join(file_hash(Path(name)) for name in files)
        self.fingerprint = hashlib.sha256(hashes.encode()).hexdigest()
        self.origin = Origin("lines", fonts=settings.font, text=settings.text)
        self.source = Source(self.batch)
        if settings.workers > 1:  # rendering holds the GIL
            self.source = Source(functools.partial(_batch_in_a_worker, settings), holds_gil=True)

    @functools.cached_property
    def validation(self) -> tuple[list[np.ndarray], list[str]]:
        rng = random_for(self._settings.seed, Stream.VALIDATION)
        count = min(self._settings.val_size, MAX_GENERATED_VALIDATION)
        lines = list(self._renderer.lines(rng, count))
        return [self.preprocess(image) for image, _ in lines], [label for _, label in lines]

    def examples(self) -> list[np.ndarray]:
        """The validation lines, and as many that are as short as a word or a single character."""
        rng = random_for(self._settings.seed, Stream.VALIDATION, 1)
        lines = self.validation[0][:EXAMPLES]
        short = (self._renderer.draw(rng, rng.uniform(0.6, 4))[0] for _ in lines)
        return [*lines, *map(self.preprocess, short)]

    def test(self, count: int) -> Iterator[Sample]:
        return self._renderer.test_samples(self._settings.seed, count)

    def batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        rng, preprocess = random_for(self._settings.seed, Stream.BATCH, number), self.preprocess
        width = WIDTH_STEP * max(1, round(rng.choice(_ASPECTS) * preprocess.height / WIDTH_STEP))
        size = self._settings.batch_size
        return self.draw(rng, size, width, shard.rows(size))

    def draw(self, rng: Random, count: int, width: int, rows: Iterable[int]) -> Batch:
        """A batch of `count` lines of this width, in which only `rows` are filled."""
        preprocess = dataclasses.replace(self.preprocess, width=width)
        only_resizing = dataclasses.replace(preprocess, prepare=())
        seeds = [rng.getrandbits(64) for _ in range(count)]
        images, labels = np.zeros((count, *preprocess.shape(width)), np.uint8), [""] * count
        for row in rows:
            rng.seed(seeds[row])
            aspect = width / preprocess.height / preprocess.stretch * rng.uniform(0.82, 1.22)
            image, labels[row] = self._renderer.draw_anything(rng, aspect, width // STRIDE)
            # Some keep their grey levels, so that the network also reads what was only resized.
            images[row] = (preprocess if rng.random() < 0.85 else only_resizing).resize(image)
        return images, self.charset.encode(labels, width // STRIDE)


def _batch_in_a_worker(settings: TextSettings, number: int, shard: Shard = WHOLE) -> Batch:
    return _corpus_of_a_worker(settings).batch(number, shard)


@functools.lru_cache(1)
def _corpus_of_a_worker(settings: TextSettings) -> LineCorpus:
    charset, strips = Charset(settings.charset), share_of_strips(settings.prepare)
    renderer = LineRenderer(settings.font, settings.text, charset, False, strips=strips)
    return LineCorpus(renderer, settings)
