"""Generated photographs of text as training data."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np

from ocrzoo.io.folders import file_hash
from ocrzoo.limits import MAX_LABEL
from ocrzoo.models import STRIDE
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.prepare import WIDTH_STEP, Preprocess, Sample
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import Origin
from ocrzoo.text.synthetic.photos.render import LONGEST, PhotoRenderer, Subject
from ocrzoo.text.training.corpora.corpus import EXAMPLES, Corpus
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

# Widths are multiples of three heights. A word that is seen from the side has a narrow crop, which
# would otherwise give fewer frames than it has letters.
_STEP_IN_HEIGHTS = 3
_MOST_STEPS = 3  # wider batches would be so rare that their texts took long to find
_CHAR_ASPECTS = 0.25, 0.68  # the width of a character over the height of its crop


class PhotoCorpus(Corpus):
    one_shape, right_to_left, positions = False, False, 0
    lengths = 1, MAX_LABEL
    scored_on = "new photographs from the run's own generator, in the fonts that it trained on"

    def __init__(self, renderer: PhotoRenderer, settings: TextSettings) -> None:
        self._renderer, self._settings, self.charset = renderer, settings, renderer.charset
        step = WIDTH_STEP * round(_STEP_IN_HEIGHTS * settings.height / WIDTH_STEP)
        size = settings.channels, settings.height, None, settings.stretch, step
        self.preprocess = Preprocess(*size, prepare=settings.prepare)
        self.largest_batch = settings.batch_size, self._width("x" * LONGEST, _CHAR_ASPECTS[1])
        self.epoch_steps = settings.epoch_size / settings.batch_size
        hashes = "".join(file_hash(Path(name)) for name in renderer.files)
        self.fingerprint = hashlib.sha256(hashes.encode()).hexdigest()
        self.origin = Origin(
            "photos", fonts=settings.font, text=settings.text, textures=settings.texture
        )
        self.source = Source(self.batch)
        if settings.workers > 1:  # drawing holds the GIL
            self.source = Source(functools.partial(_batch_in_a_worker, settings), holds_gil=True)

    @functools.cached_property
    def validation(self) -> tuple[list[np.ndarray], list[str]]:
        rng = random_for(self._settings.seed, Stream.VALIDATION)
        photos = list(self._renderer.photos(rng, self._settings.val_size))
        return [self.preprocess(image) for image, _ in photos], [label for _, label in photos]

    def examples(self) -> list[np.ndarray]:
        return self.validation[0][:EXAMPLES]

    def test(self, count: int) -> Iterator[Sample]:
        return self._renderer.test_samples(self._settings.seed, count)

    def batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        """A first text decides the width, so a width is as frequent as the texts that suit it."""
        rng, count = (
            random_for(self._settings.seed, Stream.BATCH, number),
            self._settings.batch_size,
        )
        width, _ = self._candidate(rng)
        preprocess = dataclasses.replace(self.preprocess, width=width)
        seeds = [rng.getrandbits(64) for _ in range(count)]
        images, labels = np.zeros((count, *preprocess.shape(width)), np.uint8), [""] * count
        for row in shard.rows(count):
            rng.seed(seeds[row])
            suits, subject = self._candidate(rng)
            while suits != width:
                suits, subject = self._candidate(rng)
            images[row], labels[row] = preprocess(self._renderer.draw(rng, subject)), subject.text
        return images, self.charset.encode(labels, min(LONGEST, width // STRIDE))

    def _candidate(self, rng: Random) -> tuple[int, Subject]:
        subject = self._renderer.subject(rng)
        return self._width(subject.text, rng.uniform(*_CHAR_ASPECTS)), subject

    def _width(self, text: str, char_aspect: float) -> int:
        """The width that a crop of this text would get, with enough frames for its label."""
        step = self.preprocess.step
        least = -(-frames_needed(text) * STRIDE // step) * step
        natural = self.preprocess.width_for((round(100 * char_aspect * len(text)), 100))
        return max(least, min(natural, _MOST_STEPS * step))


def _batch_in_a_worker(settings: TextSettings, number: int, shard: Shard = WHOLE) -> Batch:
    return _corpus_of_a_worker(settings).batch(number, shard)


@functools.lru_cache(1)
def _corpus_of_a_worker(settings: TextSettings) -> PhotoCorpus:
    sources = settings.font, settings.text, settings.texture
    renderer = PhotoRenderer(*sources, Charset(settings.charset), False, settings.channels)
    return PhotoCorpus(renderer, settings)
