"""Generated lines, handwriting or photographs as training data."""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from ocrzoo.io.folders import file_hash
from ocrzoo.limits import MAX_GENERATED_VALIDATION, MAX_LABEL
from ocrzoo.models import STRIDE
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import Charset
from ocrzoo.text.generators import GENERATORS
from ocrzoo.text.preprocess.prepare import Preprocess, Sample
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import Origin
from ocrzoo.text.synthetic.renderer import Renderer, Sources
from ocrzoo.text.training.corpora.corpus import EXAMPLES, Corpus
from ocrzoo.training.task import WHOLE, Batch, Shard, Source


def renderer_for(request: TextSettings, labels: Iterable[str] = ()) -> Renderer:
    """`labels` are the texts of real images, which are drawn too."""
    charset = None if request.charset is None else Charset.parse(request.charset)
    sources = Sources(request.font, request.text, request.texture, [*labels], request.channels or 1)
    return GENERATORS[request.generator].renderer.get()(sources, charset)


class GeneratedCorpus(Corpus):
    one_shape, right_to_left, positions = False, False, 0
    lengths = 1, MAX_LABEL  # a longer line is only more of the same

    def __init__(self, renderer: Renderer, settings: TextSettings) -> None:
        self._renderer, self._settings, self.charset = renderer, settings, renderer.charset
        kind, images, _ = GENERATORS.get(settings.generator, GENERATORS["lines"])
        self.scored_on = (
            f"new {images} from the run's own generator, in the fonts that it trained on"
        )
        size = settings.channels, settings.height, None, settings.stretch, settings.width_step
        self.preprocess = Preprocess(*size, settings.prepare)
        self.largest_batch = settings.batch_size, renderer.widest * settings.height
        self.epoch_steps = (settings.epoch_size or 0) / settings.batch_size
        hashes = "".join(file_hash(Path(name)) for name in renderer.files)
        self.fingerprint = hashlib.sha256(hashes.encode()).hexdigest()
        textures = settings.texture if kind == "photos" else None
        self.origin = Origin(kind, fonts=settings.font, text=settings.text, textures=textures)
        self.batches = GeneratedBatches(
            renderer, self.preprocess, settings.batch_size, settings.seed
        )
        self.source = Source(self.batches, holds_gil=settings.workers > 1)

    @functools.cached_property
    def validation(self) -> tuple[list[np.ndarray], list[str]]:
        rng = random_for(self._settings.seed, Stream.VALIDATION)
        count = min(self._settings.val_size, MAX_GENERATED_VALIDATION)
        samples = list(self._renderer.samples(rng, count))
        return [self.preprocess(image) for image, _ in samples], [label for _, label in samples]

    def examples(self) -> list[np.ndarray]:
        """The validation images, and as many that are as short as a word or a single character."""
        rng = random_for(self._settings.seed, Stream.VALIDATION, 1)
        usual = self.validation[0][:EXAMPLES]
        short = (self._renderer.sample(rng, short=True)[0] for _ in usual)
        return [*usual, *map(self.preprocess, short)]

    def test(self, count: int) -> Iterator[Sample]:
        return self._renderer.test_samples(self._settings.seed, count)


@dataclass(frozen=True)
class GeneratedBatches:
    renderer: Renderer
    preprocess: Preprocess
    size: int
    seed: int

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        rng = random_for(self.seed, Stream.BATCH, number)
        width = self.renderer.batch_width(rng, self.preprocess)
        return self.draw(rng, self.size, width, shard.rows(self.size))

    def draw(self, rng: Random, count: int, width: int, rows: Iterable[int]) -> Batch:
        """A batch of `count` images of this width, in which only `rows` are filled."""
        renderer, seeds = self.renderer, [rng.getrandbits(64) for _ in range(count)]
        images, labels = np.zeros((count, *self.preprocess.shape(width)), np.uint8), [""] * count
        for row in rows:
            rng.seed(seeds[row])
            images[row], labels[row] = renderer.to_train_on(rng, self.preprocess, width)
        return images, renderer.charset.encode(labels, min(renderer.longest, width // STRIDE))
