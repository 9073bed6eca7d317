"""Generated captchas as training data. Validation and test images are always genuine."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.store.folder import file_hash
from ocrzoo.text.captchas.fast import FastCaptchas
from ocrzoo.text.captchas.library import genuine_batch, genuine_captchas
from ocrzoo.text.captchas.style import HEIGHT, WIDTH, Style
from ocrzoo.text.charset import Charset
from ocrzoo.text.corpus import (
    EXAMPLES,
    MEDIUM,
    SMALL,
    Sample,
    check_validation_size,
    preprocess_for,
    stretch_to,
)
from ocrzoo.text.images import STRIDE
from ocrzoo.text.settings import DEFAULT_LENGTHS, DIGITS, TextSettings, parse_length
from ocrzoo.training.options import with_defaults
from ocrzoo.training.seeds import Stream, rng_for
from ocrzoo.training.task import WHOLE, Batch, Shard, Source

# A few large characters need few rows, and bear a high rate. What is left to learn after a hundred
# steps is faint ink and overlap, so those are drawn more often.
_QUICK_NET = {"stem": 4, "widths": (16, 48, 48), "hidden": 24, "hard": 1.0}
_QUICK_MUON = {"lr": 0.025, "momentum": 0.8, "wd": 0.15, "decay": 0.9}


class CaptchaCorpus:
    one_shape, right_to_left = True, False

    def __init__(self, settings: TextSettings, gpus: int, cores: int) -> None:
        length = DEFAULT_LENGTHS.get(settings.model, "4-10")
        settings = with_defaults(settings, charset=DIGITS, length=length, channels=1, height=32)
        self.charset = Charset.parse(settings.charset or "")
        self.style = Style(self.charset, *parse_length(settings.length or ""), settings.font)
        self.style.check()
        check_validation_size(settings)
        self.positions, self.lengths = self.style.longest, (self.style.shortest, self.style.longest)
        self.settings = settings = _with_defaults(settings, self.style, gpus, cores)
        assert settings.batch_size and settings.epoch_size and settings.glyphs
        self.preprocess = preprocess_for(settings, (WIDTH, HEIGHT))
        shape = (
            self.preprocess.channels,
            self.preprocess.height,
            self.preprocess.width_for((WIDTH, HEIGHT)),
        )
        if shape[2] // STRIDE < 2 * self.positions - 1:
            raise SettingsError(
                f"{shape[2]} pixels are too narrow for {self.positions} characters: raise stretch"
            )
        self.largest_batch = settings.batch_size, shape[2]
        self.epoch_steps = settings.epoch_size / settings.batch_size
        self.fingerprint = ",".join(file_hash(Path(font)) for font in self.style.font_files)
        self.origin = {"kind": "captchas", "length": settings.length, "fonts": list(settings.font)}
        self.scored_on = "genuine captchas that the run never saw"
        if settings.generator == "library":
            make = functools.partial(
                genuine_batch, self.style, self.preprocess, settings.seed, settings.batch_size
            )
            self.source = Source(make, True, "use --generator fast, or raise --workers")
        else:
            rng = rng_for(settings.seed, Stream.BANK)
            self._fast = FastCaptchas(self.style, shape, rng, settings.glyphs, settings.hard or 0.0)
            self.source = Source(self._fast_batch)

    def validation(self) -> tuple[list[np.ndarray], list[str]]:
        return self._validation

    def examples(self) -> Iterable[np.ndarray]:
        return self._validation[0][:EXAMPLES]

    def test(self, quick: bool) -> Iterator[Sample]:
        count = min(self.settings.test_size, 200) if quick else self.settings.test_size
        return genuine_samples(self.style, self.settings.seed, count)

    def _fast_batch(self, number: int, shard: Shard = WHOLE) -> Batch:
        rng = rng_for(self.settings.seed, Stream.BATCH, number)
        return self._fast.draw(rng, self.settings.batch_size or 0, shard)

    @functools.cached_property
    def _validation(self) -> tuple[list[np.ndarray], list[str]]:
        """Drawn at the first validation, so that training starts sooner."""
        rng = rng_for(self.settings.seed, Stream.VALIDATION)
        drawn = genuine_captchas(self.style, rng, self.settings.val_size or 0)
        pairs = [(self.preprocess(image), text) for image, text in drawn]
        return [pixels for pixels, _ in pairs], [text for _, text in pairs]


def genuine_samples(style: Style, seed: int, count: int) -> Iterator[Sample]:
    """Test images: a stream of their own, apart from training's and validation's."""
    for number, (image, text) in enumerate(
        genuine_captchas(style, rng_for(seed, Stream.TEST), count)
    ):
        yield Sample(f"captcha {number}", image, text)


def _is_easy(settings: TextSettings, style: Style) -> bool:
    own_net = not (settings.init or settings.backbone) and settings.model == "lstm_ctc"
    return own_net and len(style.charset) <= 16 and style.longest <= 4 and not style.fonts


def _with_defaults(settings: TextSettings, style: Style, gpus: int, cores: int) -> TextSettings:
    many = len(style.charset) > 16
    height = settings.height or 32
    width = max(80, (20 if many else 16) * style.longest) * height / 32
    spare = max(1, cores - 1)
    if _is_easy(settings, style):
        settings = with_defaults(settings, **_QUICK_NET)
        if settings.optimizer == "muon":
            settings = with_defaults(settings, **_QUICK_MUON)
    settings = with_defaults(
        dataclasses.replace(settings, charset=style.charset.chars),
        stretch=stretch_to(width, height, (WIDTH, HEIGHT)),
        batch_size=256 * gpus or 64,
        # A fast worker feeds some 40,000 images/s, a library worker some 400.
        workers=spare if settings.generator == "library" else min(spare, 4 * gpus or 1),
        glyphs=min(40_000, 1200 * len(style.charset)),
        hard=0.0,
        epoch_size=50_000,
        val_size=500,
        wd=0.05 if settings.optimizer in ("adamw", "muon") else 0.0,
        **(MEDIUM if many else SMALL),
    )
    steps = max(2000, 600 * style.longest) * (3 if many else 1)
    return settings if settings.has_budget else dataclasses.replace(settings, steps=steps)
