"""Generated lines as training data."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_LABEL
from ocrzoo.models.registry import architecture
from ocrzoo.store.folder import file_hash
from ocrzoo.text.charset import Charset
from ocrzoo.text.corpus import EXAMPLES, LARGE, Sample, check_validation_size, preprocess_for
from ocrzoo.text.images import STRIDE, WIDTH_STEP
from ocrzoo.text.lines.press import Press
from ocrzoo.text.settings import TextSettings
from ocrzoo.training.options import with_defaults
from ocrzoo.training.seeds import Stream, random_for
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

# Widths of batches, over the height. Short lines teach as much for each pixel as long ones.
_ASPECTS = (1, 3, 6, 6, 8, 8, 8, 10, 10, 10, 10, 16)


class LineCorpus:
    one_shape, right_to_left = False, False
    lengths = 1, MAX_LABEL  # a longer line is only more of the same

    def __init__(self, settings: TextSettings, gpus: int, cores: int) -> None:
        if not architecture(settings.model).ctc:
            raise SettingsError("--generator lines needs --model lstm_ctc")
        if settings.length:
            raise SettingsError("--length describes captchas: leave it out with --generator lines")
        check_validation_size(settings)
        given = Charset.parse(settings.charset) if settings.charset is not None else None
        self._press = press = Press(settings.font, settings.text, given)
        self.charset, self.positions = press.charset, 0
        settings = with_defaults(
            dataclasses.replace(settings, charset=self.charset.chars),
            channels=1,
            height=32,
            stretch=0.85,
            batch_size=128 * gpus or 24,
            workers=min(max(1, cores - 1), 8 * gpus or 1),
            epoch_size=50_000,
            val_size=300,
            wd=0.05 if settings.optimizer in ("adamw", "muon") else 0.0,
            **LARGE,
        )
        if not settings.has_budget:
            settings = dataclasses.replace(settings, steps=6000)
        assert settings.batch_size and settings.epoch_size
        self.settings, self.preprocess = settings, preprocess_for(settings, (1, 1))
        self.largest_batch = settings.batch_size, max(_ASPECTS) * self.preprocess.height
        self.epoch_steps = settings.epoch_size / settings.batch_size
        files = [*(face.path for face in press.faces), *press.prose.files]
        hashes = "".join(file_hash(Path(name)) for name in files)
        self.fingerprint = hashlib.sha256(hashes.encode()).hexdigest()
        self.origin = {"kind": "lines", "fonts": list(settings.font), "text": list(settings.text)}
        self.scored_on = "new lines from the run's own generator, in the fonts that it trained on"
        self.source = Source(self._batch)
        if (settings.workers or 0) > 1:  # setting type holds the GIL
            self.source = Source(functools.partial(_batch_in_a_worker, settings), holds_gil=True)

    def validation(self) -> tuple[list[np.ndarray], list[str]]:
        return self._validation

    def examples(self) -> list[np.ndarray]:
        """Those for validation, and as many that are as short as a word or a single character."""
        source = random_for(self.settings.seed, Stream.VALIDATION, 1)
        lines = self._validation[0][:EXAMPLES]
        short = (self._press.draw(source, source.uniform(0.6, 4))[0] for _ in lines)
        return [*lines, *map(self.preprocess, short)]

    def test(self, quick: bool) -> Iterator[Sample]:
        count = min(self.settings.test_size, 200) if quick else self.settings.test_size
        return line_samples(self._press, self.settings.seed, count)

    def _batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        source, rule = random_for(self.settings.seed, Stream.BATCH, number), self.preprocess
        width = WIDTH_STEP * max(1, round(source.choice(_ASPECTS) * rule.height / WIDTH_STEP))
        fixed, size = dataclasses.replace(rule, width=width), self.settings.batch_size or 0
        seeds = [source.getrandbits(64) for _ in range(size)]
        images, labels = np.zeros((size, rule.channels, rule.height, width), np.uint8), [""] * size
        for row in shard.rows(size):
            source.seed(seeds[row])
            aspect = width / rule.height / rule.stretch * source.uniform(0.82, 1.22)
            image, labels[row] = self._press.draw(source, aspect, width // STRIDE)
            images[row] = fixed(image)
        return images, self.charset.encode(labels, width // STRIDE)

    @functools.cached_property
    def _validation(self) -> tuple[list[np.ndarray], list[str]]:
        source = random_for(self.settings.seed, Stream.VALIDATION)
        lines = list(self._press.lines(source, self.settings.val_size or 0))
        return [self.preprocess(image) for image, _ in lines], [label for _, label in lines]


def _batch_in_a_worker(settings: TextSettings, number: int, shard: Shard = WHOLE) -> Batch:
    return _corpus_of_a_worker(settings).source.make(number, shard)


@functools.lru_cache(1)
def _corpus_of_a_worker(settings: TextSettings) -> LineCorpus:
    return LineCorpus(dataclasses.replace(settings, workers=0), 0, 1)


def line_samples(press: Press, seed: int, count: int) -> Iterator[Sample]:
    """Test lines: a stream of their own, apart from training's and validation's."""
    for number, (image, text) in enumerate(press.lines(random_for(seed, Stream.TEST), count)):
        yield Sample(f"line {number}", image, text)
